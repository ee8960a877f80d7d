#include "directory/orders.h"

#include "directory/connection.h"
#include "wire/message.h"

bool directory_push_command(directory_t *directory, node_id_t process, const Roam__Command *command,
                            failure_t *failure)
{
    if (!scripts_ready(directory, failure)) return false;
    buffer_t packed = {0};
    message_pack(&packed, command);
    command_begin_script(directory, SCRIPT_COMMAND);
    command_id(directory, process);
    command_bytes(directory, buffer_bytes(&packed));
    command_queue(directory);
    buffer_free(&packed);

    redisReply *id = connection_read(directory, failure);
    if (!id) return false;
    bool queued = reply_number(id) != 0;
    freeReplyObject(id);
    return queued ||
           failure_set(failure, NODE_ID_FORMAT " has too many commands waiting; try later",
                       process);
}

bool directory_set_pin(directory_t *directory, const char *target, const char *label,
                       failure_t *failure)
{
    if (!connection_ready(directory, failure)) return false;
    command_begin(directory, label ? "HSET" : "HDEL");
    command_key(directory, "pins", "");
    command_text(directory, target);
    if (label) command_text(directory, label);
    command_queue(directory);
    return connection_confirm(directory, failure);
}
