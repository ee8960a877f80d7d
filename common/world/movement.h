// The movement step: one pure fixed-point function, linked into the space and the client.
#pragma once

#include "base/vec3.h"

// Changes whenever the same inputs would give another result.
enum { MOVEMENT_STEP_VERSION = 1 };

typedef struct map map_t;

typedef enum { MOVEMENT_MODE_INPUT, MOVEMENT_MODE_REPORTED } movement_mode_t;

enum {
    BUTTON_JUMP = 1 << 0,
    BUTTON_WALK = 1 << 1,
    BUTTON_GAME_FIRST = 1 << 8, // This bit and those above it are the game's.
};

enum { MOVE_AXIS_MAX = 127, SPEED_NORMAL_PERMILLE = 1000 };

// Angles are in 65,536ths of a turn. Yaw 0 faces +z and a quarter turn faces +x.
typedef struct {
    int8_t strafe, forward; // Relative to yaw, within MOVE_AXIS_MAX.
    uint16_t yaw;
    int16_t pitch; // Of the aim; positive is up.
    uint8_t animation;
    uint32_t buttons;
} move_input_t;

enum { BODY_GROUNDED = 1 << 0, BODY_JUMP_HELD = 1 << 1 };

// Everything that a step reads or writes. The position is that of the feet.
typedef struct {
    vec3_t position_mm;
    vec3_t velocity_mm_s;
    int32_t push_x_mm_s, push_z_mm_s; // What is left of impulses.
    uint16_t yaw;
    int16_t pitch;
    uint8_t animation;
    uint8_t flags;
} body_t;
