// What the model of the directory holds. Messages are stored packed, which makes a clone a matter
// of copying buffers.
#pragma once

#include "base/idmap.h"
#include "base/memory.h"
#include "directory_model.h"

// Kept after its lease has gone, for `answered_us`.
typedef struct {
    node_id_t id;
    uint64_t answered_us, until_ms, world_hash;
    bool leased;
    buffer_t member, report; // A Member, and the last Beat that had figures.
} process_t;

typedef struct {
    Roam__Registration saved; // Owns its texts and its record.
    bool was_saved;
    node_id_t space;
    uint64_t time_out_ms, issued, claim, claim_until_ms;
} player_t;

typedef struct {
    node_id_t process;
    uint64_t id;
    buffer_t packed;
} command_t;

typedef struct {
    uint64_t incarnation, heard_ms, resumed_us, settle_until_ms, spare_until_ms, online_ms;
    uint64_t table_version, command_id;
    node_id_t planner;
} cluster_t;

struct directory_model {
    cluster_t cluster;
    buffer_t table;
    ARRAY(process_t) processes; // By id.
    ARRAY(player_t *) players;
    idmap_t player_of;
    ARRAY(command_t) commands;
    ARRAY(Roam__Pin) pins; // By target.
    uint64_t now_us, now_ms;
};

void model_store(buffer_t *buffer, const void *message);
// Adds the player if it is new.
player_t *model_player_named(directory_model_t *model, const char *id);
Roam__Registration model_copy_registration(Roam__Registration saved);
void model_free_registration(Roam__Registration *saved);
