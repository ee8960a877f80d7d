#include "space/core/ghost_codec.h"

#include "wire/body.h"
#include "wire/message.h"
#include "world/movement.h"

enum { GONE = 1, HAS_LOOK = 2, HIDDEN = 4, GUESSED_SHIFT = 3, RATE_MAX = 1 << 28 };

static void put_vector(buffer_t *out, vec3_t vector)
{
    buffer_put_signed(out, vector.x);
    buffer_put_signed(out, vector.y);
    buffer_put_signed(out, vector.z);
}

static void put_pose(buffer_t *out, const pose_t *pose)
{
    put_vector(out, pose->position_mm);
    put_vector(out, pose->velocity_mm_s);
    put_vector(out, pose->acceleration_mm_s2);
    put_vector(out, pose->angular_velocity_mrad_s);
    buffer_put_u64(out, (uint64_t)quat16_to_bits(pose->rotation));
    buffer_put_signed(out, pose->aim_pitch);
    buffer_put_varint(out, pose->motion | pose->animation << 8 | pose->teleports << 16);
}

void ghost_encode(buffer_t *out, const ghost_sample_t *sample)
{
    // The size is written afterwards, as a varint that is padded to two bytes.
    size_t start = out->size;
    buffer_extend(out, 2);
    buffer_put_u64(out, sample->id);
    buffer_put_varint(out, sample->epoch.term);
    buffer_put_varint(out, sample->epoch.hop);
    buffer_put_varint(out, sample->gone * GONE | sample->has_look * HAS_LOOK |
                               sample->hidden * HIDDEN | sample->guessed_steps << GUESSED_SHIFT);
    if (!sample->gone) {
        buffer_put_varint(out, sample->map);
        put_pose(out, &sample->pose);
    }
    if (sample->has_look) {
        buffer_put_varint(out, sample->look.kind);
        buffer_put_bytes(out, sample->look.name);
        buffer_put_bytes(out, sample->look.public_data);
        buffer_put_bytes(out, sample->look.status);
    }
    size_t size = out->size - start - 2;
    out->data[start] = (uint8_t)(size | 0x80);
    out->data[start + 1] = (uint8_t)(size >> 7);
}

static int32_t take_within(reader_t *reader, int64_t most)
{
    int64_t value = reader_signed(reader);
    if (value >= -most && value <= most) return (int32_t)value;
    reader->failed = true;
    return 0;
}

static vec3_t take_vector(reader_t *reader, int64_t most)
{
    vec3_t vector;
    vector.x = take_within(reader, most);
    vector.y = take_within(reader, most);
    vector.z = take_within(reader, most);
    return vector;
}

static void take_pose(reader_t *reader, pose_t *pose)
{
    pose->position_mm = take_vector(reader, MAP_COORDINATE_MAX_MM);
    pose->velocity_mm_s = take_vector(reader, 4 * MOVEMENT_SPEED_MAX_MM_S);
    pose->acceleration_mm_s2 = take_vector(reader, RATE_MAX);
    pose->angular_velocity_mrad_s = take_vector(reader, RATE_MAX);
    pose->rotation = quat16_from_bits((int64_t)reader_u64(reader));
    pose->aim_pitch = (int16_t)reader_signed(reader);
    uint64_t states = reader_varint(reader);
    pose->motion = (uint8_t)states;
    pose->animation = (uint8_t)(states >> 8);
    pose->teleports = (uint8_t)(states >> 16);
    reader->failed |= pose->motion > MOTION_FALLING;
}

bool ghost_decode(reader_t *samples, ghost_sample_t *sample)
{
    reader_t reader = {.rest = reader_bytes(samples)};
    *sample = (ghost_sample_t){.id = reader_u64(&reader)};
    sample->epoch.term = reader_varint(&reader);
    sample->epoch.hop = (uint32_t)reader_varint(&reader);
    uint64_t flags = reader_varint(&reader);
    sample->gone = flags & GONE;
    sample->has_look = flags & HAS_LOOK;
    sample->hidden = flags & HIDDEN;
    sample->guessed_steps = flags >> GUESSED_SHIFT & 3;
    if (!sample->gone) {
        sample->map = (uint32_t)reader_varint(&reader);
        take_pose(&reader, &sample->pose);
    }
    look_t *look = &sample->look;
    if (sample->has_look) {
        look->kind = (uint32_t)reader_varint(&reader);
        look->name = reader_bytes(&reader);
        look->public_data = reader_bytes(&reader);
        look->status = reader_bytes(&reader);
    }
    return !reader.failed && look->name.size <= NAME_SIZE_MAX &&
           look->public_data.size <= PUBLIC_DATA_MAX && look->status.size <= STATUS_SIZE_MAX;
}
