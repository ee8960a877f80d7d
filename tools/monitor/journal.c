#include "tools/monitor/journal.h"

#include "base/text.h"

#include <string.h>

void journal_free(journal_t *journal)
{
    json_decref(journal->notable);
    json_decref(journal->routine);
    *journal = (journal_t){0};
}

static bool is_routine(const survey_event_t *event)
{
    static const char *const KINDS[] = {"handover", "login", "logout", "resume", "recovery"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcmp(event->kind, KINDS[i]) == 0) return true;
    }
    return false;
}

static json_t *event_json(const survey_event_t *event)
{
    json_t *fields = json_object();
    for (size_t i = 0; i < event->field_count; i++) {
        json_object_set_new(fields, event->fields[i].name, json_string(event->fields[i].value));
    }
    json_t *process = event->process ? json_sprintf(NODE_ID_FORMAT, event->process) : json_null();
    return json_pack("{sb sI ss so so}", "routine", is_routine(event), "time_ms",
                     (json_int_t)event->time_ms, "kind", event->kind, "process", process, "fields",
                     fields);
}

static void add_sort(json_t **list, const survey_t *survey, bool routine)
{
    if (!*list) *list = json_array();
    size_t added = 0;
    for (size_t i = 0; i < survey->events.count && added < JOURNAL_EVENTS_MAX; i++) {
        const survey_event_t *event = &survey->events.items[i];
        if (is_routine(event) != routine) continue;
        added += json_array_insert_new(*list, added, event_json(event)) == 0;
    }
    while (json_array_size(*list) > JOURNAL_EVENTS_MAX)
        json_array_remove(*list, JOURNAL_EVENTS_MAX);
}

void journal_add(journal_t *journal, const survey_t *survey)
{
    if (survey->events.count == 0) return;
    add_sort(&journal->notable, survey, false);
    add_sort(&journal->routine, survey, true);
    text_copy(journal->newest_id, sizeof journal->newest_id, survey->events.items[0].id);
}

json_t *journal_json(const journal_t *journal)
{
    json_t *all = json_array();
    if (journal->notable) json_array_extend(all, journal->notable);
    if (journal->routine) json_array_extend(all, journal->routine);
    return all;
}
