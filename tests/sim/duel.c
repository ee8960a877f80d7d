#include "tests/sim/duel.h"

#include <math.h>

#include "tests/sim/forgery.h"

enum { SHOT_PAUSE_MS = 140, STRAFE_REACH_M = 5 };

static const double RADIUS = 0.4, WIDE = 0.5, TURN_RAD_S = 2.5;

static void strafe(sim_client_t *client)
{
    player_log_t *log = client->user;
    sim_t *sim = client->sim;
    roam_client_view(client->roam); // As a game that draws each frame.
    double off = roam_client_player(client->roam)->logic.position.x - (double)log->target;
    if (sim->now_us < log->until_us && off * client->input.strafe < STRAFE_REACH_M) return;
    client->input.strafe = client->input.strafe > 0 ? -1 : 1;
    log->until_us = sim->now_us + (uint64_t)random_between(&sim->random, 300, 1200) * US_PER_MS;
}

static void weave(sim_client_t *client)
{
    player_log_t *log = client->user;
    sim_t *sim = client->sim;
    client->input.forward = 1;
    client->input.yaw += (float)(TURN_RAD_S * client->frame_us / US_PER_S);
    client->input.buttons = sim->now_us >= log->until_us ? ROAM_BUTTON_JUMP : 0;
    if (client->input.buttons)
        log->until_us = sim->now_us + (uint64_t)random_between(&sim->random, 800, 2000) * US_PER_MS;
}

static sim_client_t *add_strafer(sim_t *sim, const char *name, const duel_t *duel, double z)
{
    uint64_t x = duel->place == DUEL_CORNER ? 128 : 70;
    sim_client_t *client = arena_join(sim, name, duel->rtt_ms, duel->smoothing, (double)x, z);
    ((player_log_t *)client->user)->target = x;
    client->before_frame = strafe;
    return client;
}

// Shoots past the middle of the drawn target by `aside`, and returns that as a vector.
static roam_vec3_t shoot(sim_client_t *shooter, const sim_client_t *target, double aside,
                         uint32_t *key)
{
    roam_vec3_t from = roam_client_player(shooter->roam)->pose.position;
    roam_vec3_t at = arena_drawn(shooter, target);
    double distance = hypot(at.x - from.x, at.z - from.z);
    roam_vec3_t shift = {(at.z - from.z) / distance * aside, 0, (from.x - at.x) / distance * aside};
    *key = arena_cast_at(shooter, "zap", (roam_vec3_t){at.x + shift.x, at.y, at.z + shift.z});
    return shift;
}

static uint32_t take_turn(sim_client_t *shooter, const sim_client_t *target, uint32_t turn)
{
    sim_t *sim = shooter->sim;
    sim_run_ms(sim, (uint64_t)random_between(&sim->random, SHOT_PAUSE_MS, 2 * SHOT_PAUSE_MS));
    double side = 2 * random_unit(&sim->random) - 1;
    uint32_t key;
    if (turn % 3 == 0) {
        shoot(shooter, target, side * (RADIUS - 0.01), &key);
        return key;
    }
    roam_vec3_t shift = shoot(shooter, target, copysign(RADIUS + WIDE, side), &key);
    // Just enough to be grazed.
    double share = turn % 3 == 1 ? 0 : (WIDE + 0.01) / (RADIUS + WIDE);
    forge_claim(shooter->roam, target->entity, (roam_vec3_t){shift.x * share, 0, shift.z * share},
                0);
    return key;
}

duel_score_t duel_run(duel_t duel)
{
    world_t *world = arena_world(MOVEMENT_MODE_INPUT);
    if (duel.without_rewind) world->rules.combat.rewind_max_ms = 0;
    sim_t *sim = arena_new(duel.seed, world);
    double z = duel.place == DUEL_INSIDE ? 100 : 133;
    sim_client_t *target = add_strafer(sim, "target", &duel, z);
    sim_client_t *shooter = add_strafer(sim, "shooter", &duel, z - duel.distance_m);
    if (duel.weaves) target->before_frame = weave;
    sim_run_ms(sim, 2000);

    uint64_t handovers = sim_figures(shooter)->handovers + sim_figures(target)->handovers;
    uint32_t last_key = 0;
    for (uint32_t turn = 0; turn < 3 * duel.shots; turn++)
        last_key = take_turn(shooter, target, turn);
    arena_verdict(shooter, last_key);

    duel_score_t score = {.handovers = sim_figures(shooter)->handovers +
                                       sim_figures(target)->handovers - handovers};
    const player_log_t *log = shooter->user;
    for (size_t i = 0; i < log->heard.count; i++) {
        const roam_combat_event_t *event = &log->heard.items[i].event;
        if (event->type > ROAM_COMBAT_REJECTED) continue;
        shots_t *shots =
            (shots_t *[]){&score.seen, &score.wide, &score.shifted}[(event->key - 1) % 3];
        shots->sent++;
        shots->confirmed += event->target != 0;
    }
    assert_int_equal(roam_client_fighter(shooter->roam)->hits_seen, duel.shots);
    arena_destroy(&sim);
    return score;
}

void duel_add(duel_score_t *sum, duel_score_t score)
{
    shots_t *to[] = {&sum->seen, &sum->wide, &sum->shifted};
    const shots_t from[] = {score.seen, score.wide, score.shifted};
    for (size_t i = 0; i < COUNT_OF(to); i++) {
        to[i]->sent += from[i].sent;
        to[i]->confirmed += from[i].confirmed;
    }
    sum->handovers += score.handovers;
}
