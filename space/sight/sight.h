// Who sees whom, and the bytes that tell them. A subject is anything that can be seen, whether it
// is the space's own or a ghost; a viewer is a client's window from one subject.
#pragma once

#include "wire/pose.h"
#include "world/world.h"

typedef struct sight sight_t;
typedef struct subject subject_t;
typedef struct viewer viewer_t;

// How much of a subject, from its start, a tick touches. For prefetching.
enum { SIGHT_MOVE_BYTES = 200 };

typedef struct {
    uint64_t records, enters, leaves, restarts;
    uint64_t deferred; // Updates put off for a budget or for overload.
    uint64_t capped;   // Snapshots whose view was at its cap.
} sight_counters_t;

// The world must outlive it, and so must not change its rates. Close every viewer before the end.
sight_t *sight_new(const world_t *world);
void sight_destroy(sight_t **sight);
const sight_counters_t *sight_counters(const sight_t *sight);

// A subject is nowhere until it is first moved. `owner` is what sight_nearby() gives back.
subject_t *sight_add(sight_t *sight, uint64_t entity, void *owner);
void sight_remove(sight_t *sight, subject_t *subject);
// Copies the look. Viewers are told of the parts that changed.
void sight_describe(sight_t *sight, subject_t *subject, const look_t *look, bool hidden);
// The subject's exact pose for the coming sight_advance(). Without a call, the last one stands.
void sight_move(sight_t *sight, subject_t *subject, uint32_t map, const pose_t *pose);

// Starts a tick's snapshots, after the moves and before the writes. Ticks rise, but may skip.
// `overload` is 0 when the space keeps up; from 1 to 3, far tracks may drift ever further.
void sight_advance(sight_t *sight, uint64_t tick, uint32_t overload);

// A restart names everyone within the leave radius, since the client may hold them already.
// A viewer does not see its own subject, and must be closed before that is removed. Its first
// write is a view restart. With `linger`, the client keeps for a while what that leaves out,
// because this space may not have all of its ghosts yet. A range of zero is the world's.
viewer_t *sight_open(sight_t *sight, subject_t *self, uint32_t range_mm, bool linger);
void sight_close(sight_t *sight, viewer_t *viewer);
// Appends Snapshot.view, within the world's byte budget less the `other_bytes` of this snapshot.
void sight_write(sight_t *sight, viewer_t *viewer, size_t other_bytes, buffer_t *out);
size_t sight_view_size(const viewer_t *viewer);
bool sight_sees(const viewer_t *viewer, const subject_t *subject);
// How far the position in a snapshot may be from the pose, for a viewer at most this far away.
int32_t sight_tolerance_mm(const sight_t *sight, uint32_t distance_mm);

// The owners of up to `capacity` subjects within `radius_mm` over the ground, hidden ones too.
size_t sight_nearby(const sight_t *sight, uint32_t map, vec3_t centre_mm, uint32_t radius_mm,
                    void **owners, size_t capacity);
