#include "tools/up/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void layout_address(const layout_t *layout, uint32_t port, char text[ADDRESS_TEXT_SIZE])
{
    address_t address = layout->local;
    address.port = (uint16_t)port;
    address_format(&address, "", text);
}

static char *join_path(const char *folder, const char *name)
{
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = memory_new(size, 1);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

static child_t *add_sibling(const layout_t *layout, family_t *family, kind_t kind, unsigned number,
                            const char *name)
{
    char *program = join_path(layout->programs, name);
    child_t *child = family_add(family, kind, number, program);
    free(program);
    return child;
}

static void add_redis(const layout_t *layout, family_t *family)
{
    child_t *child = family_add(family, KIND_REDIS, 0, layout->redis_program);
    child->log_file = join_path(layout->data, "redis.log");
    words_add_flag(&child->command, "--bind", "127.0.0.1");
    words_add_flag(&child->command, "--port", "%u", layout->redis_port);
    words_add_flag(&child->command, "--dir", "%s", layout->data);
    words_add_flag(&child->command, "--appendonly", "yes");
    words_add_flag(&child->command, "--save", "%s", "");
}

static void add_gateway(const layout_t *layout, family_t *family, unsigned index)
{
    words_t *command =
        &add_sibling(layout, family, KIND_GATEWAY, index + 1, "roam-gateway")->command;
    words_add(command, "--guests");
    words_add_flag(command, "--bind", "%s", layout->bound.host);
    words_add_flag(command, "--port", "%u", layout->port + index);
    words_add_flag(command, "--http-port", "%u", layout->http_port ? layout->http_port + index : 0);
    words_add_flag(command, "--tutorial-port", "%u",
                   layout->tutorial_port ? layout->tutorial_port + index : 0);
}

static void add_monitor(const layout_t *layout, family_t *family)
{
    words_t *command = &add_sibling(layout, family, KIND_MONITOR, 0, "roam")->command;
    words_add(command, "monitor");
    words_add_flag(command, "--bind", "127.0.0.1");
    words_add_flag(command, "--port", "%u", layout->monitor_port);
}

static void add_bots(const layout_t *layout, family_t *family)
{
    buffer_t addresses = {0};
    for (uint32_t i = 0; i < layout->gateways; i++) {
        char address[ADDRESS_TEXT_SIZE];
        layout_address(layout, layout->port + i, address);
        buffer_append(&addresses, address, strlen(address));
        buffer_append(&addresses, i + 1 < layout->gateways ? "," : "", 1);
    }
    child_t *child = add_sibling(layout, family, KIND_BOTS, 0, "roam");
    if (layout->own_redis) child->log_file = join_path(layout->data, "bots.log");
    words_add(&child->command, "bots");
    words_add_flag(&child->command, "--connect", "%s", (const char *)addresses.data);
    words_add_flag(&child->command, "--count", "%u", layout->bots);
    words_add_flag(&child->command, "--seconds", "0");
    // Not the default, so that `roam bots` can run beside them.
    words_add_flag(&child->command, "--name-prefix", "wanderer");
    buffer_free(&addresses);
}

void layout_add_children(const layout_t *layout, family_t *family)
{
    // What all children share goes by variables, which also keeps a password out of `ps`.
    setenv("ROAM_WORLD", layout->world, 1);
    setenv("ROAM_PREFIX", layout->prefix, 1);
    setenv("ROAM_LOG_LEVEL", layout->log_level, 1);
    setenv("ROAM_REDIS", layout->redis, 1);
    unsetenv("ROAM_REDIS_FILE");

    if (layout->own_redis) add_redis(layout, family);
    for (uint32_t i = 0; i < layout->spaces; i++)
        add_sibling(layout, family, KIND_SPACE, i + 1, "roam-space");
    for (uint32_t i = 0; i < layout->gateways; i++) add_gateway(layout, family, i);
    if (layout->monitor_port) add_monitor(layout, family);
    if (layout->bots) add_bots(layout, family);
}
