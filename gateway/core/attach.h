// Keeps each session attached to one space. A crossing, a crash, a drain and a gap on a link all
// get the same answer: add a hop, and attach a space with the newest record and the inputs after
// it.
#pragma once

#include "gateway/core/session.h"

// To `wanted` if that can take it, otherwise to any other. With no space, the session waits.
void attach_session(sessions_t *sessions, session_t *session, node_id_t wanted,
                    Roam__Attach__Cause cause);
// Attaches again everyone who is on that space.
void attach_all_again(sessions_t *sessions, node_id_t space);
// Attaches again if the session has been waiting, or its space has stopped speaking of it.
void attach_watch(sessions_t *sessions, session_t *session);

void attach_set_presence(sessions_t *sessions, session_t *session, Roam__Presence presence);
void attach_take_update(sessions_t *sessions, peer_t *space, const Roam__Update *update);
void attach_take_ended(sessions_t *sessions, const Roam__Ended *ended);
