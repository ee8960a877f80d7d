#include "tests/unit/rig.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { GATEWAY, SPACE };

rig_t *rig_new(void)
{
    rig_t *rig = memory_new(1, sizeof *rig);
    rig->now_us = US_PER_S;
    rig->world = world_new();
    snprintf(rig->world->rules.name, sizeof rig->world->rules.name, RIG_WORLD);
    map_t *map = map_new_flat((rect_t){0, 0, 256000, 256000});
    world_add_spawn(rig->world,
                    spawn_at(world_add_map(rig->world, "plain", map, 256000), 10000, 10000));

    rig->config = gateway_config_default();
    rig->config.guests = true;
    rig->config.member.id = GATEWAY + 1;
    rig->config.member.address = "gateway";
    failure_t failure;
    if (!token_keys_add(&rig->config.token_keys, bytes_of_text(RIG_KEY), &failure)) abort();
    return rig;
}

void rig_start(rig_t *rig)
{
    failure_t failure;
    if (!world_finish(rig->world, &failure)) abort();
    space_config_t config = space_config_default();
    config.member.id = SPACE + 1;
    config.member.address = "space";
    rig->directory = directory_model_new();
    rig->gateway = gateway_new(&rig->config, rig->world, rig->now_us);
    rig->space = space_new(&config, rig->world, rig->now_us);
    rig->cores[GATEWAY] = gateway_core(rig->gateway);
    rig->cores[SPACE] = space_core(rig->space);
    rig->host = (tutorial_host_t){
        .world = rig->world, .figures = rig->cores[GATEWAY].figures, .limits = rig->config.limits};
    while (!rig->cores[GATEWAY].status->ready || !rig->cores[SPACE].status->ready) {
        assert(rig->now_us < UINT64_C(60) * US_PER_S);
        rig_run_ms(rig, 100);
    }
}

void rig_destroy(rig_t **rig)
{
    rig_t *self = *rig;
    for (size_t i = self->clients.count; i-- > 0;) rig_disconnect(self, self->clients.items[i]);
    free(self->clients.items);
    tutorial_host_free(&self->host);
    gateway_destroy(&self->gateway);
    space_destroy(&self->space);
    directory_model_destroy(&self->directory);
    world_destroy(&self->world);
    buffer_free(&self->log);
    free(self);
    *rig = NULL;
}

uint64_t rig_figure(rig_t *rig, const char *name)
{
    return *figure(rig->cores[GATEWAY].figures, name);
}

static void open_connection(rig_t *rig, rig_client_t *client)
{
    client->id = ++rig->last_id;
    gateway_client_opened(rig->gateway, client->id, client->address, rig->now_us);
    if (client->interpreter) gateway_client_await(rig->gateway, client->id, TUTORIAL_PATIENCE_MS);
}

static rig_client_t *add_client(rig_t *rig, const char *address, tutorial_t *interpreter)
{
    rig_client_t *client = memory_new(1, sizeof *client);
    if (!ip_parse(address, &client->address)) abort();
    client->interpreter = interpreter;
    open_connection(rig, client);
    return *ARRAY_ADD(rig->clients) = client;
}

rig_client_t *rig_connect(rig_t *rig, const char *address)
{
    return add_client(rig, address, NULL);
}

rig_client_t *rig_connect_tutorial(rig_t *rig)
{
    return add_client(rig, "127.0.0.1", tutorial_new(&rig->host, rig->now_us));
}

static void interpret(rig_t *rig, rig_client_t *client)
{
    if (client->unity.out.size)
        tutorial_from_client(client->interpreter, buffer_bytes(&client->unity.out), rig->now_us);
    client->unity.out.size = 0;
    tutorial_output_t output = tutorial_advance(client->interpreter, false, rig->now_us);
    if (output.reopen) open_connection(rig, client);
    gateway_client_received(rig->gateway, client->id, output.to_gateway, rig->now_us);
    unity_receive(&client->unity, output.to_client);
    assert(client->unity.in.size == 0); // Each write is whole frames.
    buffer_append(&client->heard, output.to_client.data, output.to_client.size);
    client->write_max = max_u64(client->write_max, output.to_client.size);
    client->closed |= output.close;
}

void rig_disconnect(rig_t *rig, rig_client_t *client)
{
    if (client->interpreter) {
        tutorial_hang_up(client->interpreter);
        interpret(rig, client);
    }
    gateway_client_closed(rig->gateway, client->id, rig->now_us);
    for (size_t i = rig->clients.count; i-- > 0;)
        if (rig->clients.items[i] == client) ARRAY_REMOVE(rig->clients, i);
    tutorial_destroy(&client->interpreter);
    probe_free(&client->probe);
    unity_free(&client->unity);
    buffer_free(&client->heard);
    free(client);
}

static void deliver(rig_t *rig, out_t out)
{
    for (size_t i = 0; i < rig->clients.count; i++) {
        rig_client_t *client = rig->clients.items[i];
        if (client->id != out.to) continue;
        if (client->interpreter) {
            tutorial_from_gateway(client->interpreter, out.bytes, rig->now_us);
        } else {
            assert(!client->closed);
            probe_receive(&client->probe, out.bytes);
            client->closed = out.kind == OUT_CLIENT_CLOSE;
        }
    }
}

static void ask_directory(rig_t *rig, const core_t *core, bytes_t request)
{
    buffer_t reply = {0};
    directory_model_serve(rig->directory, request,
                          (uint64_t)RIG_START_UNIX_S * US_PER_S + rig->now_us, &reply);
    core->directory_replied(core->self, buffer_bytes(&reply), rig->now_us);
    buffer_free(&reply);
}

static void run_core(rig_t *rig, const core_t *core, const core_t *other)
{
    core->advance(core->self, rig->now_us);
    for (size_t i = 0; i < core->outbox->entries.count; i++) {
        out_t out = outbox_get(core->outbox, i);
        if (out.kind == OUT_LINK_SEND) other->link_received(other->self, out.bytes, rig->now_us);
        if (out.kind == OUT_DIRECTORY) ask_directory(rig, core, out.bytes);
        if (out.kind == OUT_CLIENT_SEND || out.kind == OUT_CLIENT_CLOSE) deliver(rig, out);
        if (out.kind == OUT_LOG && core == &rig->cores[GATEWAY]) {
            buffer_append(&rig->log, out.bytes.data, out.bytes.size);
            buffer_append(&rig->log, "\n", 1);
        }
    }
    outbox_clear(core->outbox);
}

static void carry_up(rig_t *rig, rig_client_t *client)
{
    if (client->interpreter && !client->closed) interpret(rig, client);
    if (!client->probe.out.size) return;
    gateway_client_received(rig->gateway, client->id, buffer_bytes(&client->probe.out),
                            rig->now_us);
    client->probe.out.size = 0;
}

void rig_run_ms(rig_t *rig, uint32_t ms)
{
    for (uint32_t passed = 0; passed < ms; passed += RIG_STEP_MS) {
        rig->now_us += RIG_STEP_MS * US_PER_MS;
        for (size_t i = 0; i < rig->clients.count; i++) carry_up(rig, rig->clients.items[i]);
        run_core(rig, &rig->cores[GATEWAY], &rig->cores[SPACE]);
        run_core(rig, &rig->cores[SPACE], &rig->cores[GATEWAY]);
    }
}
