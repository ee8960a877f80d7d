#include "gateway/tutorial/movement.h"

#include <math.h>

#include "base/numbers.h"

#define RAD_PER_DEGREE (M_PI / 180)
#define MRAD_PER_DEGREE (1000 * RAD_PER_DEGREE)

// Far outside any map, and small enough for differences not to overflow.
enum { COORDINATE_MAX = (1 << 30) - 1 };

static Tutorial__Vector vector_of(double x, double y, double z)
{
    Tutorial__Vector vector = TUTORIAL__VECTOR__INIT;
    vector.x = (float)x;
    vector.y = (float)y;
    vector.z = (float)z;
    return vector;
}

static Tutorial__Vector scaled_down(vec3_t value, double by)
{
    return vector_of(value.x / by, value.y / by, value.z / by);
}

static int32_t whole(double value)
{
    return (int32_t)lround(fmax(-COORDINATE_MAX, fmin(value, COORDINATE_MAX)));
}

static vec3_t scaled_up(const Tutorial__Vector *vector, double by)
{
    if (!vector) return (vec3_t){0};
    return (vec3_t){whole(vector->x * by), whole(vector->y * by), whole(vector->z * by)};
}

static double degrees_of(double radians)
{
    return radians / RAD_PER_DEGREE + (radians < 0 ? 360 : 0);
}

// Unity rolls about z, then pitches about x, then yaws about y.
static Tutorial__Vector euler_of(quat16_t rotation)
{
    double x = rotation.x, y = rotation.y, z = rotation.z, w = rotation.w;
    double norm = x * x + y * y + z * z + w * w;
    if (norm == 0) return vector_of(0, 0, 0);
    double sine = 2 * (w * x - y * z) / norm;
    // Looking straight up or down, yaw and roll turn about the same axis.
    if (fabs(sine) > 0.99999)
        return vector_of(sine > 0 ? 90 : 270,
                         degrees_of(atan2(2 * (w * y - x * z), norm - 2 * (y * y + z * z))), 0);
    return vector_of(degrees_of(asin(sine)),
                     degrees_of(atan2(2 * (x * z + w * y), norm - 2 * (x * x + y * y))),
                     degrees_of(atan2(2 * (x * y + w * z), norm - 2 * (x * x + z * z))));
}

static quat16_t rotation_of(const Tutorial__Vector *euler)
{
    if (!euler) return (quat16_t){.w = QUAT_ONE};
    double half = RAD_PER_DEGREE / 2;
    double sx = sin(euler->x * half), cx = cos(euler->x * half);
    double sy = sin(euler->y * half), cy = cos(euler->y * half);
    double sz = sin(euler->z * half), cz = cos(euler->z * half);
    return (quat16_t){
        .x = (int16_t)whole(QUAT_ONE * (cy * sx * cz + sy * cx * sz)),
        .y = (int16_t)whole(QUAT_ONE * (sy * cx * cz - cy * sx * sz)),
        .z = (int16_t)whole(QUAT_ONE * (cy * cx * sz - sy * sx * cz)),
        .w = (int16_t)whole(QUAT_ONE * (cy * cx * cz + sy * sx * sz)),
    };
}

Tutorial__Movement *movement_of_pose(const pose_t *pose, movement_message_t *storage)
{
    *storage = (movement_message_t){
        .movement = TUTORIAL__MOVEMENT__INIT,
        .position = scaled_down(pose->position_mm, MM_PER_M),
        .rotation = euler_of(pose->rotation),
        .velocity = scaled_down(pose->velocity_mm_s, MM_PER_M),
        .acceleration = scaled_down(pose->acceleration_mm_s2, MM_PER_M),
        .angular_velocity = scaled_down(pose->angular_velocity_mrad_s, MRAD_PER_DEGREE),
    };
    // The client never sends vertical speed, and would carry a falling player through the floor.
    storage->velocity.y = storage->acceleration.y = 0;

    Tutorial__Movement *movement = &storage->movement;
    movement->position = &storage->position;
    movement->rotation = &storage->rotation;
    movement->velocity = &storage->velocity;
    movement->acceleration = &storage->acceleration;
    movement->angular_velocity = &storage->angular_velocity;
    return movement;
}

static bool is_finite(const Tutorial__Vector *vector)
{
    return !vector || (isfinite(vector->x) && isfinite(vector->y) && isfinite(vector->z));
}

bool movement_to_pose(const Tutorial__Movement *movement, pose_t *pose)
{
    if (!is_finite(movement->position) || !is_finite(movement->rotation) ||
        !is_finite(movement->velocity) || !is_finite(movement->acceleration) ||
        !is_finite(movement->angular_velocity))
        return false;
    *pose = (pose_t){
        .position_mm = scaled_up(movement->position, MM_PER_M),
        .velocity_mm_s = scaled_up(movement->velocity, MM_PER_M),
        .acceleration_mm_s2 = scaled_up(movement->acceleration, MM_PER_M),
        .angular_velocity_mrad_s = scaled_up(movement->angular_velocity, MRAD_PER_DEGREE),
        .rotation = rotation_of(movement->rotation),
    };
    return true;
}
