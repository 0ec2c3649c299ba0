/*
 * Lua seeds its hashes anew in each state, so its own order of keys would let one row give one
 * result in the copy and another in the stream. These visit the keys in sorted order.
 */
#include <stdlib.h>

#include "transform/lua/sandbox.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef enum KeyKind
{
	KEY_NONE, /* before all others */
	KEY_INTEGER,
	KEY_FLOAT,
	KEY_STRING,
	KEY_BOOLEAN,
} KeyKind;

typedef struct Key
{
	KeyKind kind;
	lua_Integer integer;
	lua_Number number;
	const char *text; /* borrowed from Lua */
	size_t length;
} Key;

static Key
read_key(lua_State *lua, int index)
{
	Key key = {.kind = KEY_NONE, .text = ""};

	switch (lua_type(lua, index))
	{
		case LUA_TNIL:
			break;
		case LUA_TBOOLEAN:
			key.kind = KEY_BOOLEAN;
			key.integer = lua_toboolean(lua, index);
			break;
		case LUA_TNUMBER:
			key.kind = lua_isinteger(lua, index) ? KEY_INTEGER : KEY_FLOAT;
			key.integer = key.kind == KEY_INTEGER ? lua_tointeger(lua, index) : 0;
			key.number = lua_tonumber(lua, index);
			break;
		case LUA_TSTRING:
			key.kind = KEY_STRING;
			key.text = lua_tolstring(lua, index, &key.length);
			break;
		default:
			luaL_error(lua, "a key that is a %s has no order", luaL_typename(lua, index));
	}
	return key;
}

static void
push_key(lua_State *lua, const Key *key)
{
	if (key->kind == KEY_INTEGER)
		lua_pushinteger(lua, key->integer);
	else if (key->kind == KEY_FLOAT)
		lua_pushnumber(lua, key->number);
	else if (key->kind == KEY_STRING)
		lua_pushlstring(lua, key->text, key->length);
	else if (key->kind == KEY_BOOLEAN)
		lua_pushboolean(lua, key->integer != 0);
	else
		lua_pushnil(lua);
}

static int
compare_keys(const void *first, const void *second)
{
	const Key *a = first;
	const Key *b = second;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->kind == KEY_FLOAT)
		return COMPARE(a->number, b->number);
	if (a->kind != KEY_STRING)
		return COMPARE(a->integer, b->integer);

	int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);

	return order ? order : COMPARE(a->length, b->length);
}

int
script_order_next(lua_State *lua)
{
	luaL_checktype(lua, 1, LUA_TTABLE);
	lua_settop(lua, 2);
	if (luaL_getmetafield(lua, 1, "__next") != LUA_TNIL)
	{
		lua_insert(lua, 1);
		lua_call(lua, 2, 2);
		return 2;
	}

	Key after = read_key(lua, 2);
	Key least = {.kind = KEY_NONE};

	for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
	{
		Key key = read_key(lua, -2);

		sandbox_spend(lua, 1);
		if (compare_keys(&key, &after) > 0 &&
			(least.kind == KEY_NONE || compare_keys(&key, &least) < 0))
			least = key;
	}
	push_key(lua, &least);
	if (least.kind == KEY_NONE)
		return 1;
	lua_pushvalue(lua, -1);
	lua_rawget(lua, 1);
	return 2;
}

/* Its upvalues are the table, its sorted keys, and how many of those are done. */
static int
visit_next_key(lua_State *lua)
{
	lua_Integer done = lua_tointeger(lua, lua_upvalueindex(3));

	while (lua_rawgeti(lua, lua_upvalueindex(2), ++done) != LUA_TNIL)
	{
		lua_pushinteger(lua, done);
		lua_replace(lua, lua_upvalueindex(3));
		lua_pushvalue(lua, -1);
		if (lua_rawget(lua, lua_upvalueindex(1)) != LUA_TNIL)
			return 2;
		lua_pop(lua, 2);
	}
	return 1;
}

static void
push_sorted_keys(lua_State *lua, int table)
{
	int count = 0;

	for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
		count++;
	sandbox_spend(lua, (lua_Unsigned) count);

	Key *keys = lua_newuserdatauv(lua, (size_t) count * sizeof(Key), 0);
	Key *key = keys;

	for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
		*key++ = read_key(lua, -2);
	qsort(keys, (size_t) count, sizeof(Key), compare_keys);
	lua_createtable(lua, count, 0);
	for (int i = 0; i < count; i++)
	{
		push_key(lua, &keys[i]);
		lua_rawseti(lua, -2, i + 1);
	}
	lua_remove(lua, -2);
}

int
script_order_pairs(lua_State *lua)
{
	luaL_checktype(lua, 1, LUA_TTABLE);
	lua_settop(lua, 1);
	if (luaL_getmetafield(lua, 1, "__next") == LUA_TNIL)
	{
		lua_pushvalue(lua, 1);
		push_sorted_keys(lua, 1);
		lua_pushinteger(lua, 0);
		lua_pushcclosure(lua, visit_next_key, 3);
	}
	lua_pushvalue(lua, 1);
	lua_pushnil(lua);
	return 3;
}
