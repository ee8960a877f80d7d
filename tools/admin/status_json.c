#include <jansson.h>

#include "base/numbers.h"
#include "tools/admin/status.h"

static json_int_t whole(uint64_t number)
{
    return (json_int_t)min_u64(number, INT64_MAX);
}

static json_t *process_id(node_id_t id)
{
    return id == 0 ? json_null() : json_sprintf(NODE_ID_FORMAT, id);
}

static json_t *describe_process(const survey_process_t *process)
{
    json_t *figures = json_object();
    for (const figure_t *at = process->figures.items;
         at < process->figures.items + process->figures.count; at++)
        json_object_set_new(figures, at->name, json_integer(whole(at->value)));
    json_t *object =
        json_pack("{so sI ss ss sI sb sI so}", "id", process_id(process->id), "pid",
                  whole(process->pid), "address", process->address, "labels", process->labels,
                  "started_ms", whole(process->started_ms), "draining", process->draining,
                  "players", whole(survey_figure(process, "players")), "figures", figures);
    if (process->is_space)
        json_object_update_new(object, json_pack("{sb sI sI}", "planner", process->planner,
                                                 "regions", whole(process->region_count), "load",
                                                 whole(process->load)));
    return object;
}

static json_t *describe_processes(const survey_t *survey, bool spaces)
{
    json_t *list = json_array();
    for (size_t i = 0; i < survey->processes.count; i++)
        if (survey->processes.items[i].is_space == spaces)
            json_array_append_new(list, describe_process(&survey->processes.items[i]));
    return list;
}

static json_t *describe_regions(const survey_t *survey)
{
    json_t *list = json_array();
    for (size_t i = 0; i < survey->regions.count; i++) {
        const survey_region_t *region = &survey->regions.items[i];
        json_array_append_new(list,
                              json_pack("{ss so sI sI}", "name", region->name, "owner",
                                        process_id(region->owner), "load", whole(region->load),
                                        "players", whole(region->players)));
    }
    return list;
}

static json_t *describe_pins(const survey_t *survey)
{
    json_t *pins = json_object();
    for (size_t i = 0; i < survey->pins.count; i++)
        json_object_set_new(pins, survey->pins.items[i].target,
                            json_string(survey->pins.items[i].label));
    return pins;
}

static json_t *describe_events(const survey_t *survey)
{
    json_t *list = json_array();
    for (size_t i = 0; i < survey->events.count; i++) {
        const survey_event_t *event = &survey->events.items[i];
        json_t *fields = json_object();
        for (size_t j = 0; j < event->field_count; j++)
            json_object_set_new(fields, event->fields[j].name, json_string(event->fields[j].value));
        json_array_append_new(list, json_pack("{ss sI ss so so}", "id", event->id, "time_ms",
                                              whole(event->time_ms), "kind", event->kind, "process",
                                              process_id(event->process), "fields", fields));
    }
    return list;
}

void status_print_json(const survey_t *survey)
{
    json_t *status = json_pack(
        "{ss sI sb sI sI so so so so so}", "world", survey->world_name, "time_ms",
        whole(survey->time_ms), "settling", survey->settling, "players",
        whole(survey->players_online), "table_version", whole(survey->table_version), "gateways",
        describe_processes(survey, false), "spaces", describe_processes(survey, true), "regions",
        describe_regions(survey), "pins", describe_pins(survey), "events", describe_events(survey));
    json_dumpf(status, stdout, 0);
    putchar('\n');
    json_decref(status);
}
