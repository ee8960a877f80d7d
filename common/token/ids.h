// Ids that come from hashes which nobody can steer. Records and clients hold them, so they cannot
// change.
#pragma once

#include "base/bytes.h"

// Neither is ever zero.
uint64_t ids_session(bytes_t resume_secret);
// Its highest bit is clear.
uint64_t ids_player_entity(bytes_t player);
