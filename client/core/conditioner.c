#include "client/core/conditioner.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { PACKET_SIZE_MAX = 1400, RETRANSMIT_MIN_MS = 200 };

void conditioner_free(conditioner_t *conditioner)
{
    buffer_free(&conditioner->bytes);
    free(conditioner->packets.items);
    *conditioner = (conditioner_t){0};
}

static bool is_off(const roam_conditions_t *conditions)
{
    return !conditions->rtt_ms && !conditions->jitter_ms && !conditions->kbit_per_s &&
           !(conditions->loss_percent > 0);
}

static int64_t travel_us(const roam_conditions_t *conditions, random_t *random)
{
    int64_t rtt_us = (int64_t)conditions->rtt_ms * US_PER_MS;
    int64_t time_us =
        rtt_us / 2 + random_between(random, 0, (int64_t)conditions->jitter_ms * US_PER_MS);
    if (!(random_unit(random) * 100 < conditions->loss_percent)) return time_us;
    if (conditions->stall_ms) return time_us + (int64_t)conditions->stall_ms * US_PER_MS;
    return time_us + rtt_us + RETRANSMIT_MIN_MS * US_PER_MS;
}

static void send_packet(conditioner_t *conditioner, const roam_conditions_t *conditions,
                        random_t *random, int64_t now_us, size_t size)
{
    conditioner->busy_until_us = max_i64(conditioner->busy_until_us, now_us);
    if (conditions->kbit_per_s)
        conditioner->busy_until_us += (int64_t)size * 8 * US_PER_MS / conditions->kbit_per_s;
    int64_t due_us = conditioner->busy_until_us + travel_us(conditions, random);
    *ARRAY_ADD(conditioner->packets) = (packet_t){due_us, size};
}

// Only from the front, so that a late packet holds up those behind it.
static void deliver(conditioner_t *conditioner, int64_t now_us, buffer_t *to)
{
    size_t count = 0, size = 0;
    packet_t *packets = conditioner->packets.items;
    while (count < conditioner->packets.count && packets[count].due_us <= now_us)
        size += packets[count++].size;
    if (count == 0) return;

    buffer_append(to, conditioner->bytes.data, size);
    buffer_remove_front(&conditioner->bytes, size);
    conditioner->packets.count -= count;
    memmove(packets, packets + count, conditioner->packets.count * sizeof *packets);
}

void conditioner_pass(conditioner_t *conditioner, const roam_conditions_t *conditions,
                      random_t *random, int64_t now_us, buffer_t *from, buffer_t *to)
{
    if (from->size > 0 && conditioner->packets.count == 0 && is_off(conditions)) {
        buffer_append(to, from->data, from->size);
    } else if (from->size > 0) {
        buffer_append(&conditioner->bytes, from->data, from->size);
        for (size_t sent = 0; sent < from->size; sent += PACKET_SIZE_MAX)
            send_packet(conditioner, conditions, random, now_us,
                        (size_t)min_u64(from->size - sent, PACKET_SIZE_MAX));
    }
    from->size = 0;
    deliver(conditioner, now_us, to);
}

int64_t conditioner_deadline_us(const conditioner_t *conditioner)
{
    return conditioner->packets.count ? conditioner->packets.items[0].due_us : INT64_MAX;
}
