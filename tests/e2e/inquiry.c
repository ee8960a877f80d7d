// What a test reads from its cluster's Redis.
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "client/include/roam.h"
#include "tests/e2e/cluster.h"

enum { SURVEY_AGE_MAX_US = 50 * US_PER_MS, SURVEY_PLAYERS_MAX = 1000 };

static void learn_ids(cluster_t *cluster)
{
    for (size_t i = 0; i < cluster->survey.processes.count; i++) {
        const survey_process_t *listing = &cluster->survey.processes.items[i];
        for (size_t j = 0; j < cluster->process_count; j++)
            if ((uint32_t)cluster->processes[j].pid == listing->pid)
                cluster->processes[j].id = listing->id;
    }
}

const survey_t *cluster_survey(cluster_t *cluster)
{
    if (roam_time_us() < cluster->surveyed_us + SURVEY_AGE_MAX_US) return &cluster->survey;
    failure_t failure;
    if (!cluster->directory)
        cluster->directory =
            directory_open(&(directory_config_t){.url = cluster->redis_url}, &failure);
    assert_non_null(cluster->directory);
    survey_limits_t limits = {.players = SURVEY_PLAYERS_MAX};
    if (survey_take(&cluster->survey, cluster->directory, limits, &failure)) learn_ids(cluster);
    cluster->surveyed_us = roam_time_us();
    return &cluster->survey;
}

const survey_process_t *cluster_listing(cluster_t *cluster, const process_t *process)
{
    const survey_t *survey = cluster_survey(cluster);
    return survey_find_process(survey, process->id);
}

uint64_t cluster_figure(cluster_t *cluster, const process_t *process, const char *name)
{
    const survey_process_t *listing = cluster_listing(cluster, process);
    return listing ? survey_figure(listing, name) : 0;
}

process_t *cluster_find(cluster_t *cluster, node_id_t id)
{
    for (size_t i = 0; id && i < cluster->process_count; i++) {
        process_t *process = &cluster->processes[i];
        if (process->id == id && process_is_running(process)) return process;
    }
    return NULL;
}

process_t *cluster_owner(cluster_t *cluster, const char *region)
{
    const survey_t *survey = cluster_survey(cluster);
    for (size_t i = 0; i < survey->regions.count; i++)
        if (strcmp(survey->regions.items[i].name, region) == 0)
            return cluster_find(cluster, survey->regions.items[i].owner);
    return NULL;
}

process_t *cluster_planner(cluster_t *cluster)
{
    const survey_t *survey = cluster_survey(cluster);
    for (size_t i = 0; i < survey->processes.count; i++)
        if (survey->processes.items[i].planner)
            return cluster_find(cluster, survey->processes.items[i].id);
    return NULL;
}

const char *cluster_redis(cluster_t *cluster, const char *const *command)
{
    static char text[1024];
    int count = 0;
    while (command[count]) count++;
    redisContext *redis = redisConnect("127.0.0.1", cluster->redis_port);
    redisReply *reply =
        redis->err ? NULL : redisCommandArgv(redis, count, (const char **)command, NULL);
    bool failed = !reply || reply->type == REDIS_REPLY_ERROR;
    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        snprintf(text, sizeof text, "%lld", reply->integer);
    } else {
        snprintf(text, sizeof text, "%s", !reply ? redis->errstr : reply->str ? reply->str : "");
    }
    freeReplyObject(reply);
    redisFree(redis);
    if (failed) fail_msg("Redis did not run %s: %s", command[0], text);
    return text;
}

const char *cluster_guest_field(cluster_t *cluster, const char *name, const char *field)
{
    char key[128];
    snprintf(key, sizeof key, "roam:player:guest:%s", name);
    return cluster_redis(cluster, ARGS("HGET", key, field));
}
