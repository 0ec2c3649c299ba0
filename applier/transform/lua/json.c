/* The library "json". What it decodes, it encodes again with the same meaning. */
#include <math.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/format/json_scan.h"
#include "model/value/number.h"
#include "transform/lua/sandbox.h"
#include "transform/lua/value.h"

#define MAX_DEPTH 32

/* The metatables of a decoded array, which may be empty, and of a number that Lua would round. */
#define ARRAY "json.array"
#define EXACT "json.number"

static Buffer *
clear_text(lua_State *lua)
{
	buffer_clear(&sandbox_of(lua)->text);
	return &sandbox_of(lua)->text;
}

static void
push_string(lua_State *lua, JsonSpan string)
{
	Buffer *text = clear_text(lua);

	json_scan_decode(string, text);
	lua_pushlstring(lua, buffer_text(text), text->length);
}

static int
print_exact(lua_State *lua)
{
	lua_pushlstring(lua, lua_touserdata(lua, 1), lua_rawlen(lua, 1));
	return 1;
}

static void
push_number(lua_State *lua, Value digits)
{
	Buffer *text = clear_text(lua);
	Number given;
	Number held;

	buffer_add(text, digits.data, (size_t) digits.length);
	if (lua_stringtonumber(lua, buffer_text(text)) == 0)
		lua_pushnumber(lua, NAN);
	script_value_format(lua, SEMANTIC_OTHER, clear_text(lua));
	if (number_parse(digits, &given) && number_parse(value_of_text(buffer_text(text)), &held) &&
		number_compare(&given, &held) == 0)
		return;
	lua_pop(lua, 1);
	memcpy(lua_newuserdatauv(lua, (size_t) digits.length, 0), digits.data, (size_t) digits.length);
	luaL_setmetatable(lua, EXACT);
}

static void
push_value(lua_State *lua, JsonSpan value)
{
	bool is_array = *value.at == '[';
	JsonSpan key;
	JsonSpan item;

	luaL_checkstack(lua, 4, NULL);
	if (*value.at == '"')
		push_string(lua, value);
	else if (*value.at == 'n')
		lua_pushlightuserdata(lua, NULL);
	else if (*value.at == 't' || *value.at == 'f')
		lua_pushboolean(lua, *value.at == 't');
	else if (!is_array && *value.at != '{')
		push_number(lua, (Value){value.at, (int32_t) (value.end - value.at)});
	else
	{
		lua_newtable(lua);
		for (lua_Integer i = 1; json_scan_next(&value, is_array ? NULL : &key, &item); i++)
		{
			sandbox_spend(lua, 1);
			if (is_array)
				lua_pushinteger(lua, i);
			else
				push_string(lua, key);
			push_value(lua, item);
			lua_rawset(lua, -3);
		}
		if (is_array)
			luaL_setmetatable(lua, ARRAY);
	}
}

static int
decode(lua_State *lua)
{
	size_t length;
	const char *text = luaL_optlstring(lua, 1, NULL, &length);
	JsonSpan whole = {text, text ? text + length : NULL};

	if (text && !json_scan_whole(&whole))
		return luaL_error(lua, "the text is not JSON, has a NUL, or is more than %d levels deep",
						  MAX_DEPTH);
	if (text)
		push_value(lua, whole);
	else
		lua_pushnil(lua);
	return 1;
}

static int
add_bytes(const char *data, size_t length, void *out)
{
	buffer_add(out, data, length);
	return 0;
}

static void
add_string(lua_State *lua, Buffer *out)
{
	size_t length;
	const char *text = lua_tolstring(lua, -1, &length);

	sandbox_spend(lua, length);

	json_t *string = json_stringn(text, length);

	if (string == NULL)
		luaL_error(lua, "JSON cannot hold a string that is not valid UTF-8");
	json_dump_callback(string, add_bytes, out, JSON_ENCODE_ANY);
	json_decref(string);
}

static bool
is_list(lua_State *lua)
{
	lua_Unsigned count = 0;
	bool is_marked = luaL_getmetafield(lua, -1, "__array") != LUA_TNIL;

	lua_pop(lua, is_marked);
	for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
		count++;
	return count == lua_rawlen(lua, -1) && (count > 0 || is_marked);
}

static void add_value(lua_State *lua, Buffer *out, int depth);

static void
add_table(lua_State *lua, Buffer *out, int depth)
{
	bool is_array = is_list(lua);
	int table = lua_gettop(lua);

	if (depth > MAX_DEPTH)
		luaL_error(lua, "the value is more than %d levels deep, or contains itself", MAX_DEPTH);
	buffer_add_byte(out, is_array ? '[' : '{');
	lua_pushcfunction(lua, script_order_pairs);
	lua_pushvalue(lua, table);
	lua_call(lua, 1, 3);
	for (lua_Integer i = 1;; i++)
	{
		for (int at = 1; at <= 3; at++)
			lua_pushvalue(lua, table + at);
		lua_call(lua, 2, 2);
		if (lua_isnil(lua, -2))
			break;
		buffer_add_text(out, i > 1 ? "," : "");
		lua_copy(lua, -2, table + 3);
		lua_insert(lua, -2);
		if (is_array ? !lua_isinteger(lua, -1) || lua_tointeger(lua, -1) != i
					 : lua_type(lua, -1) != LUA_TSTRING)
			luaL_error(lua, "a table for JSON needs the keys 1 to n, or only strings");
		if (!is_array)
			add_string(lua, out);
		buffer_add_text(out, is_array ? "" : ":");
		lua_pop(lua, 1);
		add_value(lua, out, depth + 1);
	}
	lua_settop(lua, table);
	buffer_add_byte(out, is_array ? ']' : '}');
}

/* Takes it off the stack. */
static void
add_value(lua_State *lua, Buffer *out, int depth)
{
	int type = lua_type(lua, -1);

	luaL_checkstack(lua, 10, NULL);
	sandbox_spend(lua, 1);
	if (type == LUA_TTABLE)
		add_table(lua, out, depth);
	else if (type == LUA_TSTRING)
		add_string(lua, out);
	else if (type == LUA_TLIGHTUSERDATA)
		buffer_add_text(out, "null");
	else if (type == LUA_TUSERDATA)
	{
		sandbox_spend(lua, lua_rawlen(lua, -1));
		buffer_add(out, lua_touserdata(lua, -1), lua_rawlen(lua, -1));
	}
	else if ((type == LUA_TNUMBER && !isfinite(lua_tonumber(lua, -1))) ||
			 script_value_format(lua, SEMANTIC_OTHER, out))
		luaL_error(lua, "JSON cannot hold a function, NaN or an infinity");
	lua_pop(lua, 1);
}

static int
encode(lua_State *lua)
{
	Buffer *text = clear_text(lua);

	lua_settop(lua, 1);
	if (lua_isnil(lua, 1))
		return 1;
	add_value(lua, text, 0);
	lua_pushlstring(lua, buffer_text(text), text->length);
	return 1;
}

int
script_json_open(lua_State *lua)
{
	static const luaL_Reg functions[] = {{"decode", decode}, {"encode", encode}, {NULL, NULL}};

	luaL_newmetatable(lua, ARRAY);
	lua_pushboolean(lua, true);
	lua_setfield(lua, -2, "__array");
	luaL_newmetatable(lua, EXACT);
	lua_pushcfunction(lua, print_exact);
	lua_setfield(lua, -2, "__tostring");
	lua_newtable(lua);
	luaL_setfuncs(lua, functions, 0);
	lua_pushlightuserdata(lua, NULL);
	lua_setfield(lua, -2, "null");
	return 1;
}
