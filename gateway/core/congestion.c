// A snapshot that waits in a queue only gets older, so a small backlog is enough to have the space
// skip this client's snapshots. The next one then tells of the present, nearest entities first.
#include "gateway/core/congestion.h"

static refusal_t check_growth(const gateway_t *gateway, const connection_t *connection)
{
    const gateway_limits_t *limits = &gateway->config.limits;
    if (connection->backlog_bytes > limits->backlog_bytes)
        return REFUSAL(TOO_SLOW, "backlog", "too much output is waiting for this client");
    // Only those with more than an even share pay for the crowd's backlog.
    if (*gateway->figures.backlog_bytes > limits->all_backlogs_bytes &&
        connection->backlog_bytes > limits->all_backlogs_bytes / limits->connections)
        return REFUSAL(TOO_SLOW, "all_backlogs", "too much output is waiting for slow clients");
    return NO_REFUSAL;
}

void congestion_note_backlog(gateway_t *gateway, connection_t *connection, size_t bytes)
{
    const gateway_limits_t *limits = &gateway->config.limits;
    size_t before = connection->backlog_bytes;
    connection->backlog_bytes = bytes;
    *gateway->figures.backlog_bytes += bytes;
    *gateway->figures.backlog_bytes -= before;
    if (bytes < before || !connection->congested)
        connection->stall_deadline_us =
            gateway->member->awake_us + (uint64_t)limits->stall_ms * US_PER_MS;

    refusal_t refusal = bytes > before ? check_growth(gateway, connection) : NO_REFUSAL;
    if (refusal.cause) {
        connection_refuse(gateway, connection, refusal);
        return;
    }
    // Snapshots start again while there is still something to send, so the line never idles.
    bool congested = bytes > limits->congested_bytes / (connection->congested ? 2 : 1);
    if (congested == connection->congested) return;
    connection->congested = congested;
    *gateway->figures.congested += congested ? 1 : -1;
    if (congested) ++*figure(&gateway->member->figures, "congestions_total");
    if (connection->session) sessions_congest(gateway->sessions, connection->session, congested);
}
