#include "tools/bots/trail.h"

#include <math.h>

#include "world/map.h"

// A space that repeats an input also repeats its acceleration, which a straight line leaves out.
static const double REPEAT_SLACK_MM = 120;
// Each repeated step may also go up or down a stair.
static const double STAIR_MM = 600;

// A margin beyond the steps that spaces guess.
enum { SPARE_STEPS = 3 };

static vec3_t position_after(const trail_t *trail, uint32_t number)
{
    return trail->steps[number % TRAIL_STEPS].position_mm;
}

void trail_start(trail_t *trail, uint32_t number, uint64_t tick, vec3_t position_mm)
{
    trail->oldest = trail->newest = number;
    trail->ack_count = 0;
    trail->steps[number % TRAIL_STEPS] = (trail_step_t){position_mm, (uint32_t)tick};
}

void trail_step(trail_t *trail, uint32_t number, uint64_t tick, vec3_t position_mm)
{
    if (number != trail->newest + 1) return;
    trail->newest = number;
    if (number - trail->oldest == TRAIL_STEPS) trail->oldest++;
    trail->steps[number % TRAIL_STEPS] = (trail_step_t){position_mm, (uint32_t)tick};
}

void trail_ack(trail_t *trail, uint64_t snapshot_tick, uint32_t number)
{
    trail->acks[trail->ack_count++ % TRAIL_ACKS] = (trail_ack_t){snapshot_tick, number};
}

uint64_t trail_acked_tick(const trail_t *trail)
{
    return trail->ack_count ? trail->acks[(trail->ack_count - 1) % TRAIL_ACKS].tick : 0;
}

bool trail_is_punctual(const trail_t *trail)
{
    trail_ack_t ack = trail->acks[(trail->ack_count - 1) % TRAIL_ACKS];
    int32_t lag = (int32_t)((uint32_t)ack.tick - trail->steps[ack.number % TRAIL_STEPS].tick);
    return trail->ack_count > 0 && ack.number >= trail->oldest && lag <= QUIET_STEPS_MAX;
}

bool trail_stretch(const trail_t *trail, uint64_t from_tick, uint64_t to_tick, stretch_t *stretch)
{
    *stretch = (stretch_t){.trail = trail, .last = trail->newest};
    for (uint32_t age = 1; age <= min_u64(trail->ack_count, TRAIL_ACKS); age++) {
        trail_ack_t ack = trail->acks[(trail->ack_count - age) % TRAIL_ACKS];
        if (ack.tick >= to_tick && ack.number < stretch->last) stretch->last = ack.number;
        if (ack.tick > from_tick) continue;
        stretch->first = ack.number;
        return ack.number >= trail->oldest && ack.number <= stretch->last;
    }
    return false;
}

uint64_t trail_snapshot_by(const trail_t *trail, uint64_t tick)
{
    for (uint32_t age = 1; age <= min_u64(trail->ack_count, TRAIL_ACKS); age++) {
        uint64_t acked_tick = trail->acks[(trail->ack_count - age) % TRAIL_ACKS].tick;
        if (acked_tick <= tick) return acked_tick;
    }
    return 0;
}

const trail_step_t *trail_nearest(const trail_t *trail, vec3_t point_mm)
{
    const trail_step_t *nearest = &trail->steps[trail->newest % TRAIL_STEPS];
    for (uint32_t number = trail->newest; number-- > trail->oldest;) {
        const trail_step_t *step = &trail->steps[number % TRAIL_STEPS];
        if (distance_mm(step->position_mm, point_mm) < distance_mm(nearest->position_mm, point_mm))
            nearest = step;
    }
    return nearest;
}

static double square(double x, double y, double z)
{
    return x * x + y * y + z * z;
}

double distance_mm(vec3_t a, vec3_t b)
{
    return sqrt(square((double)a.x - b.x, (double)a.y - b.y, (double)a.z - b.z));
}

// While it waits for an input, a space shows the bot as if the last one had been repeated.
static bool step_explains(const trail_t *trail, uint32_t number, vec3_t seen, double tolerance_mm,
                          int repeats)
{
    vec3_t at = position_after(trail, number);
    vec3_t before = number > trail->oldest ? position_after(trail, number - 1) : at;
    double x = (double)at.x + repeats * ((double)at.x - before.x) - seen.x;
    double y = (double)at.y + repeats * ((double)at.y - before.y) - seen.y;
    y = fmin(fabs(y), fmax(fabs((double)at.y - seen.y) - repeats * STAIR_MM, 0));
    double z = (double)at.z + repeats * ((double)at.z - before.z) - seen.z;
    double allowed_mm = tolerance_mm + fmin(repeats, TRAIL_REPEATS_MAX) * REPEAT_SLACK_MM;
    return square(x, y, z) <= allowed_mm * allowed_mm;
}

static bool match_repeated(stretch_t *stretch, vec3_t seen_mm, double tolerance_mm, int repeats)
{
    uint32_t first = stretch->first, last = stretch->last;
    while (first <= last && !step_explains(stretch->trail, first, seen_mm, tolerance_mm, repeats))
        first++;
    if (first > last) return false;
    while (!step_explains(stretch->trail, last, seen_mm, tolerance_mm, repeats)) last--;
    *stretch = (stretch_t){stretch->trail, first, last + (uint32_t)repeats};
    return true;
}

bool stretch_match(stretch_t *stretch, vec3_t seen_mm, double tolerance_mm)
{
    // A right guess is simply a later step.
    stretch->last = (uint32_t)min_u64(stretch->last + TRAIL_REPEATS_MAX, stretch->trail->newest);
    for (int repeats = 0; repeats <= TRAIL_REPEATS_MAX + SPARE_STEPS; repeats++)
        if (match_repeated(stretch, seen_mm, tolerance_mm, repeats)) return true;
    return false;
}

bool stretch_at_tick(stretch_t stretch, uint64_t tick, vec3_t *position_mm)
{
    for (uint32_t number = stretch.first; number <= stretch.last; number++) {
        if (stretch.trail->steps[number % TRAIL_STEPS].tick != (uint32_t)tick) continue;
        *position_mm = position_after(stretch.trail, number);
        return true;
    }
    return false;
}

static rect_t bounds_of(stretch_t stretch)
{
    rect_t bounds = {INT32_MAX, INT32_MAX, INT32_MIN, INT32_MIN};
    for (uint32_t number = stretch.first; number <= stretch.last; number++) {
        vec3_t at = position_after(stretch.trail, number);
        bounds =
            (rect_t){(int32_t)min_i64(bounds.min_x, at.x), (int32_t)min_i64(bounds.min_z, at.z),
                     (int32_t)max_i64(bounds.max_x, at.x), (int32_t)max_i64(bounds.max_z, at.z)};
    }
    return bounds;
}

double stretch_farthest_mm(stretch_t first, stretch_t second)
{
    rect_t a = bounds_of(first), b = bounds_of(second);
    return hypot(fmax((double)a.max_x - b.min_x, (double)b.max_x - a.min_x),
                 fmax((double)a.max_z - b.min_z, (double)b.max_z - a.min_z));
}
