// Surveys the cluster once a second, on libuv's thread pool, and keeps the result. Redis sees the
// same load however many pages are open, and a Redis that hangs never holds up a request.
#pragma once

#include "tools/monitor/history.h"
#include "tools/monitor/journal.h"

#include <uv.h>

typedef struct {
    survey_t survey; // The last that succeeded.
    history_t history;
    journal_t journal;
    bool away;
    failure_t trouble;      // Why, if it is away.
    uint64_t away_since_ms; // On the loop's clock.
    uint64_t attempts;

    directory_t *directory;
    uv_timer_t timer;
    uv_work_t work;
    bool working;
    uint64_t ticks;
    // The pool's thread has these while `working`.
    survey_t next;
    failure_t next_trouble;
    bool next_taken;
} watch_t;

// Takes the first survey before it returns. The directory must outlive the watch.
void watch_start(watch_t *watch, uv_loop_t *loop, directory_t *directory);
// Runs the loop until a survey under way has ended.
void watch_stop(watch_t *watch);
// NULL while Redis is away.
const survey_t *watch_current(const watch_t *watch);
