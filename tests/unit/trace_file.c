#include "tests/unit/trace_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/core/maths.h"

static trace_path_t *path_of(trace_t *trace, long id)
{
    for (size_t i = trace->paths.count; i-- > 0;)
        if (trace->paths.items[i].id == id) return &trace->paths.items[i];
    trace_path_t *path = ARRAY_ADD(trace->paths);
    *path = (trace_path_t){.id = id};
    return path;
}

static bool add_row(trace_t *trace, const char *line)
{
    long id;
    trace_point_t point = {0};
    roam_vec3_t *at = &point.position;
    if (sscanf(line, "%ld ,%lf ,%lf ,%lf ,%lf", &id, &point.time_s, &at->x, &at->y, &at->z) != 5 ||
        !isfinite(point.time_s) || !vec_is_finite(*at))
        return false;

    trace_path_t *path = path_of(trace, id);
    if (path->points.count > 0) {
        const trace_point_t *last = &path->points.items[path->points.count - 1];
        if (point.time_s <= last->time_s) return false;
        point.teleports =
            last->teleports + (vec_length(vec_sub(*at, last->position)) > TRACE_TELEPORT_M);
    }
    *ARRAY_ADD(path->points) = point;
    return true;
}

static void centre(trace_t *trace)
{
    roam_vec3_t sum = {0};
    double count = 0, lowest = INFINITY, start_s = INFINITY;
    for (size_t i = 0; i < trace->paths.count; i++) {
        const trace_path_t *path = &trace->paths.items[i];
        for (size_t j = 0; j < path->points.count; j++) {
            const trace_point_t *point = &path->points.items[j];
            sum = vec_add_scaled(sum, point->position, 1);
            lowest = fmin(lowest, point->position.y);
            start_s = fmin(start_s, point->time_s);
            count++;
        }
    }
    roam_vec3_t origin = {sum.x / count, lowest, sum.z / count};
    for (size_t i = 0; i < trace->paths.count; i++) {
        const trace_path_t *path = &trace->paths.items[i];
        for (size_t j = 0; j < path->points.count; j++) {
            trace_point_t *point = &path->points.items[j];
            point->position = vec_sub(point->position, origin);
            point->time_s -= start_s;
            trace->duration_s = fmax(trace->duration_s, point->time_s);
        }
    }
}

bool trace_load(trace_t *trace, const char *file_name, failure_t *failure)
{
    *trace = (trace_t){0};
    FILE *file = fopen(file_name, "r");
    if (!file) return failure_set(failure, "%s: %s", file_name, strerror(errno));

    char line[256];
    size_t number = 0;
    bool good = true;
    while (good && fgets(line, sizeof line, file)) {
        bool is_first = ++number == 1, is_blank = !line[strspn(line, " \r\n")];
        good = add_row(trace, line) || is_first || is_blank;
    }
    fclose(file);
    if (good && trace->paths.count > 0) {
        centre(trace);
        return true;
    }
    trace_free(trace);
    return failure_set(failure, "%s:%zu: expected id,time,x,y,z, with each id's times rising",
                       file_name, number);
}

void trace_free(trace_t *trace)
{
    for (size_t i = 0; i < trace->paths.count; i++) free(trace->paths.items[i].points.items);
    free(trace->paths.items);
    *trace = (trace_t){0};
}

bool trace_point_at(const trace_path_t *path, double time_s, trace_point_t *point)
{
    const trace_point_t *points = path->points.items;
    size_t low = 0, high = path->points.count - 1;
    if (time_s < points[low].time_s || time_s >= points[high].time_s) {
        *point = points[time_s < points[low].time_s ? low : high];
        return false;
    }
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(points[middle].time_s <= time_s ? &low : &high) = middle;
    }
    *point = points[low];
    point->time_s = time_s;
    double share = (time_s - points[low].time_s) / (points[high].time_s - points[low].time_s);
    if (points[high].teleports == points[low].teleports)
        point->position = vec_lerp(points[low].position, points[high].position, share);
    return true;
}
