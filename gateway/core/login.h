// Login and resume: take a term from the directory, fence the player in every process, and go on
// from the newest copy that any of them had.
#pragma once

#include "gateway/core/session.h"

// Asks for a term or repeats a fence, if that is due, and gives up on a login that takes too long.
void login_advance(sessions_t *sessions, session_t *session);
void login_take_reply(sessions_t *sessions, const Roam__DirectoryReply *reply);
void login_take_fenced(sessions_t *sessions, const peer_t *peer, const Roam__Fenced *fenced);
// Another gateway is logging this player in.
void login_take_fence(sessions_t *sessions, peer_t *gateway, const Roam__Fence *fence);
