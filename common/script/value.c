#include "script/value.h"

#include <math.h>
#include <string.h>

enum { SLOTS_PER_LEVEL = 4 };

typedef struct {
    lua_State *lua;
    buffer_t *out;
    size_t size_max;
    failure_t *failure;
} encoder_t;

void value_put_float(buffer_t *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    value_put_tag(out, VALUE_FLOAT);
    buffer_put_u64(out, bits);
}

double value_read_float(reader_t *reader)
{
    uint64_t bits = reader_u64(reader);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

value_tag_t value_read_tag(reader_t *reader)
{
    bytes_t tag = reader_take(reader, 1);
    return reader->failed ? VALUE_END : (value_tag_t)tag.data[0];
}

static bool encode(encoder_t *encoder, int index, int depth);

// The length if the keys are 1 to that, and otherwise zero.
static lua_Integer list_length(const encoder_t *encoder, int table)
{
    lua_State *lua = encoder->lua;
    lua_Integer length = (lua_Integer)lua_rawlen(lua, table), count = 0;
    if (!length || (size_t)length > encoder->size_max) return 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1), count++) {
        lua_Integer key = lua_isinteger(lua, -2) ? lua_tointeger(lua, -2) : 0;
        if (key >= 1 && key <= length) continue;
        lua_pop(lua, 2);
        return 0;
    }
    return count == length ? length : 0;
}

static bool encode_table(encoder_t *encoder, int table, int depth)
{
    lua_State *lua = encoder->lua;
    if (depth == VALUE_DEPTH_MAX || !lua_checkstack(lua, SLOTS_PER_LEVEL))
        return failure_set(encoder->failure, "has tables more than %d deep, or inside themselves",
                           VALUE_DEPTH_MAX);
    int top = lua_gettop(lua);
    lua_Integer length = list_length(encoder, table);
    value_put_tag(encoder->out, length ? VALUE_LIST : VALUE_TABLE);
    for (lua_Integer i = 1; i <= length; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, table, i);
        if (!encode(encoder, top + 1, depth + 1)) return false;
    }
    for (lua_pushnil(lua); !length && lua_next(lua, table); lua_pop(lua, 1)) {
        if (lua_istable(lua, top + 1)) return failure_set(encoder->failure, "has a table as a key");
        if (!encode(encoder, top + 1, depth + 1) || !encode(encoder, top + 2, depth + 1))
            return false;
    }
    lua_settop(lua, top);
    value_put_tag(encoder->out, VALUE_END);
    return true;
}

static void encode_number(lua_State *lua, int index, buffer_t *out)
{
    if (!lua_isinteger(lua, index)) {
        value_put_float(out, lua_tonumber(lua, index));
        return;
    }
    value_put_tag(out, VALUE_INTEGER);
    buffer_put_signed(out, lua_tointeger(lua, index));
}

static bool encode(encoder_t *encoder, int index, int depth)
{
    lua_State *lua = encoder->lua;
    buffer_t *out = encoder->out;
    switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL: value_put_tag(out, VALUE_NIL); break;
    case LUA_TBOOLEAN:
        value_put_tag(out, lua_toboolean(lua, index) ? VALUE_TRUE : VALUE_FALSE);
        break;
    case LUA_TNUMBER: encode_number(lua, index, out); break;
    case LUA_TSTRING:
        value_put_tag(out, VALUE_STRING);
        buffer_put_bytes(
            out, (bytes_t){(const uint8_t *)lua_tostring(lua, index), lua_rawlen(lua, index)});
        break;
    case LUA_TLIGHTUSERDATA:
        value_put_tag(out, VALUE_ENTITY);
        buffer_put_u64(out, value_to_entity(lua, index));
        break;
    case LUA_TTABLE:
        if (!encode_table(encoder, index, depth)) return false;
        break;
    default:
        return failure_set(encoder->failure, "holds a %s, which is not plain data",
                           lua_typename(lua, lua_type(lua, index)));
    }
    return out->size <= encoder->size_max ||
           failure_set(encoder->failure, "is larger than %zu bytes", encoder->size_max);
}

bool value_encode(lua_State *lua, int index, size_t size_max, buffer_t *out, failure_t *failure)
{
    int top = lua_gettop(lua);
    out->size = 0;
    bool good = encode(&(encoder_t){lua, out, size_max, failure}, lua_absindex(lua, index), 0);
    lua_settop(lua, top);
    return good;
}

static bool decode(lua_State *lua, reader_t *reader, value_tag_t tag, int depth);

static bool is_good_key(lua_State *lua)
{
    int type = lua_type(lua, -1);
    return type != LUA_TNIL && type != LUA_TTABLE &&
           (type != LUA_TNUMBER || !isnan(lua_tonumber(lua, -1)));
}

static bool decode_table(lua_State *lua, reader_t *reader, bool is_list, int depth)
{
    if (depth == VALUE_DEPTH_MAX || !lua_checkstack(lua, SLOTS_PER_LEVEL)) return false;
    lua_newtable(lua);
    lua_Integer count = 0;
    for (value_tag_t tag; (tag = value_read_tag(reader)) != VALUE_END; lua_rawset(lua, -3)) {
        if (is_list)
            lua_pushinteger(lua, ++count);
        else if (decode(lua, reader, tag, depth + 1) && is_good_key(lua))
            tag = value_read_tag(reader);
        else
            return false;
        if (!decode(lua, reader, tag, depth + 1)) return false;
    }
    return !reader->failed;
}

static bool decode(lua_State *lua, reader_t *reader, value_tag_t tag, int depth)
{
    switch (tag) {
    case VALUE_NIL: lua_pushnil(lua); break;
    case VALUE_FALSE:
    case VALUE_TRUE: lua_pushboolean(lua, tag == VALUE_TRUE); break;
    case VALUE_INTEGER: lua_pushinteger(lua, reader_signed(reader)); break;
    case VALUE_FLOAT: lua_pushnumber(lua, value_read_float(reader)); break;
    case VALUE_ENTITY: value_push_entity(lua, reader_u64(reader)); break;
    case VALUE_STRING: {
        bytes_t text = reader_bytes(reader);
        lua_pushlstring(lua, (const char *)text.data, text.size);
        break;
    }
    case VALUE_LIST:
    case VALUE_TABLE: return decode_table(lua, reader, tag == VALUE_LIST, depth);
    default: return false;
    }
    return !reader->failed;
}

bool value_decode(lua_State *lua, bytes_t bytes)
{
    int top = lua_gettop(lua);
    reader_t reader = {.rest = bytes};
    if (decode(lua, &reader, value_read_tag(&reader), 0) && !reader.rest.size) return true;
    lua_settop(lua, top);
    return false;
}
