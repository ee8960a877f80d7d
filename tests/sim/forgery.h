// Makes a client send what libroam never would, to test the space's checks.
#pragma once

#include "client/include/roam.h"

// Has the newest cast, which must not have left yet, claim a hit on the target: as it is drawn, but
// moved by `shift`, and `older_ms` earlier.
void forge_claim(roam_client_t *client, uint64_t target, roam_vec3_t shift, uint32_t older_ms);
// Has the newest cast start from another place, with the same direction.
void forge_origin(roam_client_t *client, roam_vec3_t origin);
// Sends a cast without checking or predicting it. With a `key` of zero it takes a new one.
void forge_cast(roam_client_t *client, const char *ability, uint32_t key);
