#include "gateway/core/admission.h"

#include <stdlib.h>

// A subscriber is remembered for a while after its last connection, so there can be more of them.
enum { SUBSCRIBERS_PER_CONNECTION = 4 };

struct subscriber {
    uint64_t key;
    uint32_t connections;
    bucket_t connects;
};

void admission_free(admission_t *admission)
{
    for (size_t i = 0; i < admission->subscribers.count; i++) free(admission->subscribers.items[i]);
    free(admission->subscribers.items);
    idmap_free(&admission->by_key);
}

static subscriber_t *find_or_add(admission_t *admission, ip_t address)
{
    uint64_t key = max_u64(hash_u64(ip_subscriber(address) ^ admission->salt), 1);
    subscriber_t *subscriber = idmap_get(&admission->by_key, key);
    size_t most = (size_t)admission->config->limits.connections * SUBSCRIBERS_PER_CONNECTION;
    if (subscriber || admission->subscribers.count >= most) return subscriber;

    subscriber = memory_new(1, sizeof *subscriber);
    subscriber->key = key;
    idmap_put(&admission->by_key, key, subscriber);
    *ARRAY_ADD(admission->subscribers) = subscriber;
    return subscriber;
}

refusal_t admission_enter(admission_t *admission, ip_t address, uint64_t now_us,
                          subscriber_t **subscriber)
{
    const gateway_config_t *config = admission->config;
    *subscriber = NULL;
    if (ip_is_loopback(address) || networks_contain(&config->exempt, address)) return NO_REFUSAL;

    subscriber_t *found = find_or_add(admission, address);
    if (!found) return REFUSAL(FULL, "addresses", "too many addresses are connecting");
    if (found->connections >= config->limits.connections_per_address)
        return REFUSAL(FULL, "address_connections", "too many connections from your address");
    if (!bucket_take(&found->connects, config->limits.connects_per_address, 1, now_us))
        return REFUSAL(FULL, "address_rate", "your address is connecting too often");
    found->connections++;
    *subscriber = found;
    return NO_REFUSAL;
}

void admission_leave(subscriber_t *subscriber)
{
    if (subscriber) subscriber->connections--;
}

void admission_sweep(admission_t *admission, uint64_t now_us)
{
    for (size_t i = admission->subscribers.count; i-- > 0;) {
        subscriber_t *subscriber = admission->subscribers.items[i];
        if (subscriber->connections || !bucket_is_full(&subscriber->connects, now_us)) continue;
        idmap_remove(&admission->by_key, subscriber->key);
        ARRAY_REMOVE(admission->subscribers, i);
        free(subscriber);
    }
}
