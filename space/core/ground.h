// Which regions this space owns, and around which it needs ghosts: its cover. That is its own
// regions, and any others in which it still holds entities. Neighbours exchange their covers, and
// a space is ready for a region once all of them send ghosts for it.
#pragma once

#include "space/core/scene.h"

// Another space.
typedef struct {
    peer_t *peer;
    uint64_t cover_version; // Of its cover, which this space sends ghosts for.
    uint64_t serving;       // The version of our cover that it sends ghosts for.
    uint8_t *flags;         // By region: REGION_WATCHED and REGION_READY, as it last said.
    uint32_t generation;    // Rises when it may have missed ghosts.
    buffer_t samples;       // This tick's ghosts for it.
    uint64_t ghosts_tick;   // Of the newest that it sent.
    bool wants_table;
    bool adjacent; // Its cover touches ours.
} neighbour_t;

typedef struct {
    uint64_t stray_until_tick; // Entities of ours are in it, though it is not ours.
    uint64_t watched_since;    // The version of our cover that added it, or zero.
    bool ready;
    ARRAY(neighbour_t *) watchers;
} region_t;

typedef struct {
    scene_t *scene;
    uint64_t table_version;
    region_t *regions;
    ARRAY(neighbour_t *) neighbours;
    uint64_t cover_version;
    bool stale, announce, wants_table;
    node_id_t *owners; // By region.
    ARRAY(uint32_t) watched, ready;
} ground_t;

void ground_init(ground_t *ground, scene_t *scene);
void ground_free(ground_t *ground);

// It borrows the owners.
Roam__Table ground_table(const ground_t *ground);
// A table that is older, or of another world, is ignored.
void ground_take_table(ground_t *ground, const Roam__Table *table);
void ground_take_cover(ground_t *ground, peer_t *space, const Roam__Cover *cover);
// The space's link has changed, or lost something.
void ground_note_peer(ground_t *ground, peer_t *space);
void ground_forget_peer(ground_t *ground, peer_t *space);
// Once a tick: recomputes the cover and tells the neighbours, if anything has changed.
void ground_advance(ground_t *ground);

// Keeps ghosts coming for a region that is not ours, for a while.
void ground_note_stray(ground_t *ground, uint32_t region);
// Whether any ground within `margin_mm` of the position, along each axis, is ours.
bool ground_is_ours(const ground_t *ground, uint32_t map, vec3_t position_mm, int32_t margin_mm);
// Whether that space has said that it owns the region and has its ghosts.
bool ground_neighbour_is_ready(const peer_t *space, uint32_t region);
