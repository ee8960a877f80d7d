// One player's session, and the table of them. Private to sessions.c, login.c and attach.c.
#pragma once

#include "cluster/epoch.h"
#include "cluster/input_log.h"
#include "gateway/core/sessions.h"

typedef enum {
    SESSION_QUEUED, // For its turn to ask the directory for a term.
    SESSION_ASKING,
    SESSION_FENCING, // It has a term, and is collecting the player's copies.
    SESSION_WAITING, // For a space to be reachable.
    SESSION_ATTACHED,
    SESSION_REPLACED, // By a higher term. It stays for a while, to answer that term's fence.
} session_state_t;

// What a login needs until the player is attached.
typedef struct {
    uint64_t request, above_term;
    uint64_t began_us, retry_us; // Awake time.
    uint32_t attempts;
    ARRAY(node_id_t) unanswered;
    epoch_t live_epoch; // The highest of any copy that came from a process.
    bool unsettled;     // The newest copy is the directory's, and play went on after it.
    bool looked_twice;
} pending_login_t;

struct session {
    void *client; // NULL once the connection is gone.
    size_t index;
    session_state_t state;
    uint64_t entity;
    epoch_t epoch;
    node_id_t space;
    bool confirmed;           // The space has answered the attach.
    node_id_t previous_space; // It may still have a frozen copy.
    Roam__Attach__Cause cause;
    Roam__Presence presence;
    bool welcomed;

    buffer_t record;
    epoch_t record_epoch;
    uint64_t record_version;
    uint64_t last_tick;
    uint32_t ack;
    input_log_t inputs;

    uint64_t heard_us; // Awake time of the last news from its space.
    uint64_t recovery_due_us;
    uint64_t since_us; // Grace time at which it was detached or replaced.
    pending_login_t pending;
    login_t login;
};

struct sessions {
    member_t member;
    door_t door;
    owners_t owners;
    ARRAY(session_t *) all;
    idmap_t by_entity;  // Those with a term.
    idmap_t by_request; // Those that are asking.
    arena_t arena;
    bool logins_queued, reach_changed;
    uint64_t sweep_due_us, flush_tick;
};

session_t *session_new(sessions_t *sessions, void *client, const login_t *login);
// Dismisses the client, if it is still there.
void session_dismiss(sessions_t *sessions, session_t *session, Roam__Reason reason,
                     const char *text);
// Dismisses the client and frees the session.
void session_close(sessions_t *sessions, session_t *session, Roam__Reason reason, const char *text);
// Stops being the session that by_entity finds.
void session_yield_entity(sessions_t *sessions, session_t *session);
