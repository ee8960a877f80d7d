// Finds what one viewer may have to be told. Most listings have no news and most marks nearby are
// listed already, so both loops pick out the exceptions without branching.
#include "base/numbers.h"
#include "space/sight/scene.h"

#define SQUARED(mm) ((uint64_t)(mm) * (uint64_t)(mm))

// A tier's tolerance is promised up to 15 m and 30 m. It starts a little further out, because a
// client is ahead of where its space has it.
static const uint64_t TIER_START2[TIERS] = {0, SQUARED(15500), SQUARED(30500)};
static const uint64_t TIER_KEPT2[TIERS] = {SQUARED(17000), SQUARED(32500), UINT64_MAX};

static uint64_t distance2(int32_t x_mm, int32_t z_mm, vec3_t from)
{
    return (uint64_t)vec3_ground_distance2((vec3_t){x_mm, 0, z_mm}, from);
}

static uint8_t tier_at(uint64_t distance2_mm2)
{
    return (distance2_mm2 >= TIER_START2[1]) + (distance2_mm2 >= TIER_START2[2]);
}

void listing_release(sight_t *sight, listing_t *listing)
{
    if (listing->version != VERSION_STALE)
        shared_track(sight, listing->phase, listing->index, listing->tier)->holders--;
    listing->version = VERSION_STALE;
}

void listing_take(sight_t *sight, listing_t *listing, unsigned tier)
{
    if (listing->version == VERSION_STALE || listing->tier != tier || listing->phase != sight->phase) {
        listing_release(sight, listing);
        listing->tier = (uint8_t)tier;
        listing->phase = (uint16_t)sight->phase;
        shared_track(sight, sight->phase, listing->index, tier)->holders++;
    }
    listing->version = sight->beacons.items[listing->index].versions[tier];
}

static void next_stamp(sight_t *sight)
{
    if (++sight->stamp != 0) return;
    memset(sight->stamps.items, 0, sight->stamps.capacity * sizeof *sight->stamps.items);
    sight->stamp = 1;
}

// Stamps every listed subject, and picks the places of those that may have news.
static void pick_listings(sight_t *sight, const viewer_t *viewer, vec3_t here)
{
    const listing_t *listings = viewer->listings.items;
    const beacon_t *beacons = sight->beacons.items;
    uint16_t *stamps = sight->stamps.items, stamp = sight->stamp;
    uint64_t leave2 = SQUARED(viewer->leave_mm);
    uint32_t *picked = sight->picked.items;
    size_t count = 0;
    for (size_t place = 0, end = viewer->listings.count; place < end; place++) {
        listing_t listing = listings[place];
        const beacon_t *beacon = &beacons[listing.index];
        uint64_t away2 = distance2(beacon->x_mm, beacon->z_mm, here);
        stamps[listing.index] = stamp;
        picked[count] = (uint32_t)place;
        count += (away2 > leave2) | (away2 < TIER_START2[listing.tier]) |
                 (((beacon->versions[listing.tier] ^ listing.version) |
                   (beacon->look_version ^ listing.look_version)) != 0);
    }
    sight->picked.count = count;
}

// Leaves in `order` the subjects within the radius that are not stamped.
static void pick_newcomers(sight_t *sight, uint32_t map, vec3_t here, int64_t radius_mm)
{
    const uint16_t *stamps = sight->stamps.items, stamp = sight->stamp;
    uint64_t radius2 = SQUARED(radius_mm);
    uint32_t *found = sight->order.items;
    size_t count = 0;
    grid_search_t search = grid_search(&sight->grid, map, here, radius_mm);
    while (grid_next(&sight->grid, &search)) {
        for (const mark_t *mark = search.begin; mark < search.end; mark++) {
            found[count] = mark->index;
            count += (distance2(mark->x_mm, mark->z_mm, here) <= radius2) &
                     (stamps[mark->index] != stamp);
        }
    }
    sight->order.count = count;
}

static uint8_t look_needs(const subject_t *subject, listing_t *listing, uint32_t look_version)
{
    uint8_t needs = 0;
    if (sequence_after(subject->look_changed, listing->look_version)) needs |= NEED_LOOK;
    if (sequence_after(subject->status_changed, listing->look_version)) needs |= NEED_STATUS;
    if (!needs) listing->look_version = look_version;
    return needs;
}

static task_t examine(sight_t *sight, viewer_t *viewer, uint32_t place, vec3_t here)
{
    listing_t *listing = &viewer->listings.items[place];
    const beacon_t *beacon = &sight->beacons.items[listing->index];
    uint64_t away2 = distance2(beacon->x_mm, beacon->z_mm, here);
    task_t task = {.index = listing->index, .place = place, .distance2 = (float)(int64_t)away2,
                   .tier = listing->tier, .waited = listing->waited};
    if (away2 > SQUARED(viewer->leave_mm) || beacon->realm != viewer->realm) {
        task.needs = NEED_LEAVE;
        return task;
    }
    if (beacon->look_version != listing->look_version)
        task.needs = look_needs(sight->subjects.items[task.index], listing, beacon->look_version);

    // A finer track than the distance calls for costs nothing until it changes.
    bool changed = beacon->versions[task.tier] != listing->version;
    if (away2 < TIER_START2[task.tier] || (changed && away2 > TIER_KEPT2[task.tier]))
        task.tier = tier_at(away2);
    else if (!changed)
        return task;

    if (beacon->versions[task.tier] == VERSION_NONE && listing->version != VERSION_STALE)
        tracks_current(sight, task.index, task.tier);
    if (beacon->versions[task.tier] == listing->version)
        listing_take(sight, listing, task.tier);
    else
        task.needs |= NEED_TRACK;
    return task;
}

static void add_newcomers(sight_t *sight, const viewer_t *viewer, vec3_t here)
{
    for (size_t i = 0; i < sight->order.count; i++) {
        uint32_t index = sight->order.items[i];
        const beacon_t *beacon = &sight->beacons.items[index];
        if (beacon->realm != viewer->realm) continue;
        uint64_t away2 = distance2(beacon->x_mm, beacon->z_mm, here);
        sight->tasks.items[sight->tasks.count++] = (task_t){
            .index = index, .distance2 = (float)(int64_t)away2, .needs = NEED_ENTER, .tier = tier_at(away2)};
    }
}

size_t survey(sight_t *sight, viewer_t *viewer)
{
    const subject_t *self = viewer->self;
    vec3_t here = self->fit.pose.position_mm;
    uint32_t realm = self->placed ? self->map + 1 : UINT32_MAX;
    bool other_map = realm != viewer->realm;
    viewer->realm = realm;

    // A subject is a listing, a newcomer or neither, so this much room is enough for any viewer.
    size_t room = sight->subjects.count + 1;
    ARRAY_RESERVE(sight->picked, room);
    ARRAY_RESERVE(sight->order, room);
    ARRAY_RESERVE(sight->sorting, room);
    ARRAY_RESERVE(sight->tasks, room);

    next_stamp(sight);
    sight->stamps.items[self->index] = sight->stamp;
    pick_listings(sight, viewer, here);
    // A restart cannot know who was in view between the two radii, so it names them all.
    int64_t radius_mm = viewer->filling ? viewer->leave_mm : viewer->enter_mm;
    pick_newcomers(sight, self->map, here, min_i64(radius_mm, viewer->horizon_mm));

    // At the cap, any listing may have to make way for a newcomer.
    size_t staying = viewer->listings.count;
    bool all = other_map || staying + sight->order.count > sight->world->view_cap;
    sight->tasks.count = all ? staying : sight->picked.count;
    for (uint32_t i = 0; i < sight->tasks.count; i++) {
        task_t task = examine(sight, viewer, all ? i : sight->picked.items[i], here);
        staying -= task.needs == NEED_LEAVE;
        sight->tasks.items[i] = task;
    }
    add_newcomers(sight, viewer, here);
    return staying;
}
