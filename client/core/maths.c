#include "client/core/maths.h"

#include "world/map.h"

enum { ANGLE_TURN = 1 << 16 };

static int32_t to_mm(double value)
{
    return (int32_t)lround(
        clamp_double(value * MM_PER_M, -MAP_COORDINATE_MAX_MM, MAP_COORDINATE_MAX_MM));
}

vec3_t vec_to_mm(roam_vec3_t vector)
{
    return (vec3_t){to_mm(vector.x), to_mm(vector.y), to_mm(vector.z)};
}

uint16_t angle_from_radians(double radians)
{
    return (uint16_t)lround(fmod(radians / TURN_RADIANS, 1) * ANGLE_TURN);
}

float angle_to_radians(int32_t angle)
{
    return (float)(angle * TURN_RADIANS / ANGLE_TURN);
}

static double quat_dot(roam_quat_t a, roam_quat_t b)
{
    return (double)a.x * b.x + (double)a.y * b.y + (double)a.z * b.z + (double)a.w * b.w;
}

roam_quat_t quat_normalize(roam_quat_t rotation)
{
    double length = sqrt(quat_dot(rotation, rotation));
    if (length == 0) return QUAT_IDENTITY;
    return (roam_quat_t){rotation.x / length, rotation.y / length, rotation.z / length,
                         rotation.w / length};
}

roam_quat_t quat_from_16(quat16_t rotation)
{
    return quat_normalize((roam_quat_t){rotation.x, rotation.y, rotation.z, rotation.w});
}

quat16_t quat_to_16(roam_quat_t rotation)
{
    roam_quat_t unit = quat_normalize(rotation);
    return (quat16_t){(int16_t)lroundf(unit.x * QUAT_ONE), (int16_t)lroundf(unit.y * QUAT_ONE),
                      (int16_t)lroundf(unit.z * QUAT_ONE), (int16_t)lroundf(unit.w * QUAT_ONE)};
}

roam_quat_t quat_from_yaw(double yaw)
{
    return (roam_quat_t){0, sin(yaw / 2), 0, cos(yaw / 2)};
}

float quat_yaw(roam_quat_t q)
{
    float yaw = atan2f(2 * (q.x * q.z + q.w * q.y), 1 - 2 * (q.x * q.x + q.y * q.y));
    return yaw < 0 ? yaw + (float)TURN_RADIANS : yaw;
}

roam_quat_t quat_multiply(roam_quat_t second, roam_quat_t first)
{
    roam_quat_t a = second, b = first;
    return (roam_quat_t){a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                         a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                         a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
                         a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

roam_quat_t quat_inverse(roam_quat_t rotation)
{
    return (roam_quat_t){-rotation.x, -rotation.y, -rotation.z, rotation.w};
}

roam_quat_t quat_slerp(roam_quat_t from, roam_quat_t to, double share)
{
    double cosine = quat_dot(from, to);
    double a = 1 - share, b = share;
    // Between rotations that nearly agree, the sines below lose their precision; a line will do.
    if (fabs(cosine) < 0.9999) {
        double angle = acos(fabs(cosine));
        a = sin(a * angle);
        b = sin(b * angle);
    }
    if (cosine < 0) b = -b;
    return quat_normalize((roam_quat_t){a * from.x + b * to.x, a * from.y + b * to.y,
                                        a * from.z + b * to.z, a * from.w + b * to.w});
}

roam_quat_t quat_turned(roam_quat_t rotation, roam_vec3_t turn)
{
    double angle = vec_length(turn);
    if (angle == 0) return rotation;
    roam_vec3_t axis = vec_scale(turn, sin(angle / 2) / angle);
    return quat_multiply((roam_quat_t){axis.x, axis.y, axis.z, cos(angle / 2)}, rotation);
}

roam_pose_t pose_from_wire(const pose_t *pose)
{
    roam_quat_t rotation = quat_from_16(pose->rotation);
    return (roam_pose_t){
        .position = vec_from_mm(pose->position_mm),
        .velocity = vec_from_mm(pose->velocity_mm_s),
        .rotation = rotation,
        .yaw = quat_yaw(rotation),
        .pitch = angle_to_radians(pose->aim_pitch),
        .motion = pose->motion,
        .animation = pose->animation,
    };
}
