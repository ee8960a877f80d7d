#include "gateway/core/session.h"

#include <stdlib.h>

session_t *session_new(sessions_t *sessions, void *client, const login_t *login)
{
    session_t *session = memory_new(1, sizeof *session);
    session->client = client;
    session->entity = login->entity;
    session->login = *login;
    session->login.claims.data = memory_copy(login->claims.data, login->claims.size);
    session->pending.began_us = sessions->member.awake_us;
    session->ack = login->first_input - 1;
    input_log_reset(&session->inputs, login->first_input);
    session->index = sessions->all.count;
    *ARRAY_ADD(sessions->all) = session;
    return session;
}

void session_dismiss(sessions_t *sessions, session_t *session, Roam__Reason reason,
                     const char *text)
{
    void *client = session->client;
    session->client = NULL;
    if (client) sessions->door.dismiss(sessions->door.self, client, reason, text);
}

void session_yield_entity(sessions_t *sessions, session_t *session)
{
    if (idmap_get(&sessions->by_entity, session->entity) == session)
        idmap_remove(&sessions->by_entity, session->entity);
}

void session_close(sessions_t *sessions, session_t *session, Roam__Reason reason, const char *text)
{
    session_dismiss(sessions, session, reason, text);
    session_yield_entity(sessions, session);
    if (session->state == SESSION_ASKING)
        idmap_remove(&sessions->by_request, session->pending.request);
    sessions->all.items[sessions->all.count - 1]->index = session->index;
    ARRAY_REMOVE(sessions->all, session->index);

    buffer_free(&session->record);
    input_log_free(&session->inputs);
    free(session->pending.unanswered.items);
    free((void *)session->login.claims.data);
    free(session);
}
