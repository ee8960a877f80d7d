// This section moves into roam.h, unchanged.
#ifndef ROAM_COMBAT_H
#define ROAM_COMBAT_H

#include "roam.h"

// Attributes and abilities -------------------------------------------------------------------
//
// docs/abilities.md is the guide. Both are numbered from 0 in the order of the world file, so look
// them up again after RULES_CHANGED.

enum { ROAM_NONE = -1 }; // In place of an index.

typedef struct {
    const char *name;
    double min, max, regen; // Regeneration is per second.
    double value;           // The own player's, with modifiers and with what is predicted.
    double authority;       // The same after the acknowledged input.
    uint32_t is_public;     // 1 if everyone sees it.
} roam_attribute_t;

typedef enum { ROAM_ABILITY_SELF, ROAM_ABILITY_RAY, ROAM_ABILITY_PROJECTILE } roam_ability_kind_t;

typedef enum {
    ROAM_CAUSE_NONE,
    // Why a key is rejected.
    ROAM_CAUSE_UNKNOWN_ABILITY,
    ROAM_CAUSE_DEAD,
    ROAM_CAUSE_BUSY, // Another ability is winding up.
    ROAM_CAUSE_COOLDOWN,
    ROAM_CAUSE_COST,
    ROAM_CAUSE_DEPENDENCY, // The key that it depends on was rejected.
    ROAM_CAUSE_REFUSED,    // By the world's script.
    ROAM_CAUSE_LOST,       // With the session or in a rollback, or the player is not in the world.
    ROAM_CAUSE_LIMIT,      // Too many keys, projectiles or hits are under way.
    // Why a hit that the shooter saw is not confirmed.
    ROAM_CAUSE_WIDE,
    ROAM_CAUSE_WALL,
    ROAM_CAUSE_RANGE,
    ROAM_CAUSE_TOO_OLD,
    ROAM_CAUSE_NOT_THERE,   // The target was not where the shooter says that it drew it.
    ROAM_CAUSE_TARGET_GONE, // It has died, teleported or left since.
} roam_cause_t;

// Such as "cooldown".
ROAM_API const char *roam_cause_name(uint32_t cause);

typedef struct {
    const char *name;
    const double *costs; // One for each attribute.
    double cooldown, wind_up, range;
    double speed, gravity, blast_radius; // Of a projectile.
    double damage;
    double cooldown_left; // The own player's, predicted.
    uint32_t kind;        // A roam_ability_kind_t.
    uint32_t refusal;     // The roam_cause_t that a cast would meet now.
} roam_ability_t;

// The own player as a fighter.
typedef struct {
    double speed;        // What walking and running are multiplied by. Apply it in reported mode.
    double eye_height;   // Rays and projectiles start this far above the feet.
    double wind_up_left; // Of `winding`.
    double respawn_left; // While dead.
    uint32_t attribute_count, ability_count;
    int32_t winding; // The ability that is winding up, or ROAM_NONE.
    uint32_t dead;
    uint32_t keys_pending;
    uint32_t reserved;
    uint64_t hits_seen, hits_confirmed; // Of its rays.
} roam_fighter_t;

// NULL until the first login.
ROAM_API const roam_fighter_t *roam_client_fighter(roam_client_t *client);
// NULL if there is none with that index.
ROAM_API const roam_attribute_t *roam_client_attribute(roam_client_t *client, int32_t index);
ROAM_API const roam_ability_t *roam_client_ability(roam_client_t *client, int32_t index);
// The index, or ROAM_NONE.
ROAM_API int32_t roam_client_find_attribute(const roam_client_t *client, const char *name);
ROAM_API int32_t roam_client_find_ability(const roam_client_t *client, const char *name);

// Gives a public attribute of an entity in view. Returns 0 if there is none.
ROAM_API int roam_client_entity_value(const roam_client_t *client, uint64_t entity,
                                      int32_t attribute, double *value);
// Returns 1 if the entity is in view, and dead.
ROAM_API int roam_client_entity_is_dead(const roam_client_t *client, uint64_t entity);

enum { ROAM_CAST_AT = 1 << 0 }; // Aims at `point`, in place of the input's yaw and pitch.

typedef struct {
    int32_t ability;
    uint32_t depends_on; // A key, or 0. If that is rejected, so is this.
    uint32_t flags;
    uint32_t reserved[5];
    roam_vec3_t point;
} roam_cast_t;

// Acts at once, and returns a new key, which is never 0. Each key ends in one CAUGHT_UP or one
// REJECTED; a cast that cannot succeed is rejected without being sent. The aim is taken when the
// ability fires, from the player and at the entities as they are drawn.
ROAM_API uint32_t roam_client_cast(roam_client_t *client, const roam_cast_t *cast);

// The own player's WIND_UP, FIRE and IMPACT are predicted, carry a key, and are never repeated by
// the server. The others come when the drawn timeline reaches them, once.
typedef enum {
    // The server has run `key`. For a ray that was seen to hit, `target` is set if the server
    // agrees, and `cause` says why if it does not.
    ROAM_COMBAT_CAUGHT_UP,
    ROAM_COMBAT_REJECTED, // `key` is undone, for `cause`. Stop its animation and its effect.
    ROAM_COMBAT_WIND_UP,  // `source` fires in `duration`: fit the animation to that.
    // `source` fires from `origin` towards `point`. A ray ends there, on `target` if that is not 0.
    // In reported mode, add `impulse` to the own character's velocity.
    ROAM_COMBAT_FIRE,
    // A ray or a projectile ends at `point`, on `target` if that is not 0. For sparks, not numbers.
    ROAM_COMBAT_IMPACT,
    // `source` took `amount` of health from `target`, at `point`. Healing is negative.
    ROAM_COMBAT_HIT,
    ROAM_COMBAT_DEATH,     // `source`, which may be 0, killed `target`.
    ROAM_COMBAT_RESPAWN,   // `target` is alive again, at `point`.
    ROAM_COMBAT_CANCELLED, // The wind-up of `source`, who is someone else, came to nothing.
} roam_combat_event_type_t;

typedef struct {
    uint32_t type;   // A roam_combat_event_type_t.
    int32_t ability; // Or ROAM_NONE.
    uint32_t key;    // 0 unless it is the own player's cast.
    uint32_t cause;  // A roam_cause_t.
    uint64_t source, target;
    uint64_t time_us; // The server time at which it happened.
    roam_vec3_t origin, point, impulse;
    double amount, duration;
} roam_combat_event_t;

// The events of the last update and of the casts since, one a call and in order; then NULL. Those
// of a cast that are not read at once are kept for the next update.
ROAM_API const roam_combat_event_t *roam_client_next_combat_event(roam_client_t *client);

// Projectiles are entities on the server, but are listed here and not in the view. The own player's
// is there as soon as it is thrown, and keeps its `number` as it merges into the real one.
typedef struct {
    uint64_t entity; // 0 while it is only predicted.
    uint64_t source;
    roam_vec3_t position, velocity;
    int32_t ability;
    uint32_t number; // The same throughout its flight.
    uint32_t key;    // 0 unless it is the own player's.
} roam_projectile_t;

// The projectile with that index in this update's list; NULL past the last.
ROAM_API const roam_projectile_t *roam_client_projectile(roam_client_t *client, uint32_t index);

#endif
