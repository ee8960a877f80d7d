#include "client/core/predictor.h"

#include "client/core/maths.h"

// The server ignores a report from before the newest relocation, so the prediction does too.
static body_t follow_report(const predictor_t *predictor, body_t body, const step_t *step)
{
    const step_report_t *report = &step->report;
    if (!report->flags || report->relocations != predictor->base.relocations) return body;
    return (body_t){
        .position_mm = report->position_mm,
        .velocity_mm_s = report->velocity_mm_s,
        .yaw = angle_from_radians(quat_yaw(quat_from_16(report->rotation))),
        .pitch = step->input.pitch,
        .animation = step->input.animation,
        .flags = report->flags & ROAM_REPORT_AIRBORNE ? 0 : BODY_GROUNDED,
    };
}

body_t predictor_run(const predictor_t *predictor, const atlas_t *atlas, body_t body,
                     const step_t *step)
{
    if (predictor->base.reported) return follow_report(predictor, body, step);
    if (!vec3_equal(step->push_mm_s, (vec3_t){0})) movement_push(&body, step->push_mm_s);
    movement_step(&atlas_rules(atlas)->movement, atlas_map(atlas), &body, &step->steered,
                  step->speed_permille);
    return body;
}

void predictor_step(predictor_t *predictor, const atlas_t *atlas, step_t step)
{
    step.after = predictor->body = predictor_run(predictor, atlas, predictor->body, &step);
    steps_add(&predictor->steps, &step);
}

static void drop_acknowledged(predictor_t *predictor)
{
    uint32_t count = steps_settled(&predictor->steps);
    if (count > 0) predictor->base.body = predictor->steps.kept.items[count - 1].after;
    steps_trim(&predictor->steps);
}

static own_verdict_t judge(const predictor_t *predictor, const own_state_t *state)
{
    const own_state_t *base = &predictor->base;
    if (state->teleports != base->teleports || state->map != base->map) return OWN_TELEPORTED;
    if (state->relocations != base->relocations || state->reported != base->reported)
        return OWN_RELOCATED;
    // In reported mode the space derives much of the body, and only a refusal overrules the game.
    if (predictor->stale || state->reported) return OWN_AS_PREDICTED;
    return body_equal(&state->body, &base->body) ? OWN_AS_PREDICTED : OWN_MISPREDICTED;
}

own_verdict_t predictor_reset(predictor_t *predictor, const own_state_t *state)
{
    drop_acknowledged(predictor);
    own_verdict_t verdict = judge(predictor, state);
    predictor->base = *state;
    predictor->stale |= verdict != OWN_AS_PREDICTED;
    if (predictor->stale) predictor->body = state->body;
    return verdict;
}

void predictor_settle(predictor_t *predictor, const atlas_t *atlas)
{
    if (predictor->stale) {
        if (!atlas_map(atlas)) return;
        predictor->body = predictor->base.body;
        for (size_t i = 0; i < predictor->steps.kept.count; i++) {
            step_t *step = &predictor->steps.kept.items[i];
            step->after = predictor->body = predictor_run(predictor, atlas, predictor->body, step);
        }
        predictor->stale = false;
    }
    drop_acknowledged(predictor);
}
