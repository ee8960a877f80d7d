#include "tools/up/outlook.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"

static bool is_ready(const survey_t *survey, const child_t *child)
{
    for (size_t i = 0; i < survey->processes.count; i++) {
        const survey_process_t *process = &survey->processes.items[i];
        if (process->pid == (uint32_t)child->pid && survey_figure(process, "ready")) return true;
    }
    return false;
}

// A private Redis serves this machine alone, so a pid says whether its process lives.
static bool is_stale(const survey_process_t *process)
{
    return kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
}

static bool is_listening(uint32_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0) return false;
    bool connected = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return connected;
}

const char *outlook_obstacle(const survey_t *survey, const layout_t *layout, const family_t *family)
{
    if (survey->settling) return "Redis is waiting for processes of an earlier run";
    for (size_t i = 0; i < survey->processes.count; i++)
        if (layout->own_redis && is_stale(&survey->processes.items[i]))
            return "Redis still lists processes of an earlier run";
    if (survey->regions.count < layout->region_count) return "the regions have no owners";
    for (size_t i = 0; i < survey->regions.count; i++)
        if (!survey_find_process(survey, survey->regions.items[i].owner))
            return "a region has no live owner";
    for (size_t i = 0; i < family->children.count; i++) {
        const child_t *child = &family->children.items[i];
        if (child->kind == KIND_SPACE && !is_ready(survey, child)) return "a space is not ready";
        if (child->kind == KIND_GATEWAY && !is_ready(survey, child))
            return "a gateway is not ready";
    }
    if (layout->monitor_port && !is_listening(layout->monitor_port))
        return "the monitor is not listening";
    return NULL;
}

bool outlook_is_spread(const survey_t *survey)
{
    size_t spaces = 0, owners = 0;
    for (size_t i = 0; i < survey->processes.count; i++) {
        spaces += survey->processes.items[i].is_space;
        owners += survey->processes.items[i].region_count > 0;
    }
    return owners >= min_u64(spaces, survey->regions.count);
}

void outlook_describe(const survey_t *survey, char text[CONSOLE_STATUS_SIZE])
{
    enum { MIB = 1024 * 1024 };
    size_t spaces = 0;
    uint64_t players = 0, handovers = 0, tick_us = 0, memory = 0;
    for (size_t i = 0; i < survey->processes.count; i++) {
        const survey_process_t *process = &survey->processes.items[i];
        memory += survey_figure(process, "rss_bytes");
        spaces += process->is_space;
        if (process->is_space) {
            players += survey_figure(process, "players");
            tick_us = max_u64(tick_us, survey_figure(process, "tick_p99_us"));
        } else {
            handovers += survey_figure(process, "handovers_total");
        }
    }
    snprintf(text, CONSOLE_STATUS_SIZE,
             "players %" PRIu64 "  handovers %" PRIu64 "  spaces %zu  gateways %zu  "
             "tick p99 %.1f ms  memory %" PRIu64 " MiB",
             players, handovers, spaces, survey->processes.count - spaces, tick_us / 1e3,
             memory / MIB);
}
