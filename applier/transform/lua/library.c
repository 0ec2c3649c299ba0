/*
 * What a script can call. Lua counts no instructions inside a library function, so each one that
 * can run long without allocating is charged for its work first. The work of a pattern search
 * cannot be told beforehand, so that is left to the watchdog.
 *
 * Scripts get no metatables and no xpcall: Lua runs finalizers and message handlers with the
 * instruction count switched off.
 */
#include <lualib.h>

#include "transform/lua/sandbox.h"

#define ORIGINAL lua_upvalueindex(1)

/* Runs in the wrapper's own frame, so that an error names the function and the script's line. */
static int
call_original(lua_State *lua)
{
	return lua_tocfunction(lua, ORIGINAL)(lua);
}

static int
guard_pcall(lua_State *lua)
{
	luaL_checkany(lua, 1);

	int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);

	sandbox_check_status(lua, status);
	luaL_checkstack(lua, 1, NULL);
	lua_pushboolean(lua, status == LUA_OK);
	lua_insert(lua, 1);
	return lua_gettop(lua);
}

static int
guard_search(lua_State *lua)
{
	sandbox_enter_search(lua);

	int nresults = call_original(lua);

	sandbox_leave_search(lua);
	return nresults;
}

/* Lua's iterator has upvalues, so it needs a frame of its own. */
static int
guard_iterator(lua_State *lua)
{
	lua_settop(lua, 0);
	lua_pushvalue(lua, ORIGINAL);
	sandbox_enter_search(lua);
	lua_call(lua, 0, LUA_MULTRET);
	sandbox_leave_search(lua);
	return lua_gettop(lua);
}

static int
guard_gmatch(lua_State *lua)
{
	call_original(lua);
	lua_pushcclosure(lua, guard_iterator, 1);
	return 1;
}

/* A function can run any code, and so can a table if it is the row. */
static int
guard_replacement(lua_State *lua)
{
	sandbox_leave_search(lua);
	if (lua_istable(lua, ORIGINAL))
	{
		lua_settop(lua, 1);
		lua_gettable(lua, ORIGINAL);
	}
	else
	{
		lua_pushvalue(lua, ORIGINAL);
		lua_insert(lua, 1);
		lua_call(lua, lua_gettop(lua) - 1, 1);
	}
	sandbox_enter_search(lua);
	return 1;
}

static int
guard_gsub(lua_State *lua)
{
	if (lua_isfunction(lua, 3) || lua_istable(lua, 3))
	{
		lua_pushvalue(lua, 3);
		lua_pushcclosure(lua, guard_replacement, 1);
		lua_replace(lua, 3);
	}
	return guard_search(lua);
}

static void
spend_range(lua_State *lua, lua_Integer first, lua_Integer last)
{
	if (last > first)
		sandbox_spend(lua, (lua_Unsigned) last - (lua_Unsigned) first);
}

static int
guard_rep(lua_State *lua)
{
	spend_range(lua, 0, luaL_checkinteger(lua, 2));
	return call_original(lua);
}

static int
guard_move(lua_State *lua)
{
	spend_range(lua, luaL_checkinteger(lua, 2), luaL_checkinteger(lua, 3));
	return call_original(lua);
}

/* With a position, insert and remove shift all that follows it. */
static int
guard_shift(lua_State *lua, bool has_position)
{
	luaL_checktype(lua, 1, LUA_TTABLE);
	if (has_position)
		spend_range(lua, luaL_checkinteger(lua, 2), luaL_len(lua, 1));
	return call_original(lua);
}

static int
guard_insert(lua_State *lua)
{
	return guard_shift(lua, lua_gettop(lua) == 3);
}

static int
guard_remove(lua_State *lua)
{
	return guard_shift(lua, !lua_isnoneornil(lua, 2));
}

static int
compare_counted(lua_State *lua)
{
	sandbox_spend(lua, 1);
	if (lua_isnil(lua, ORIGINAL))
		lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
	else
	{
		lua_pushvalue(lua, ORIGINAL);
		lua_insert(lua, 1);
		lua_call(lua, 2, 1);
	}
	return 1;
}

static int
guard_sort(lua_State *lua)
{
	lua_settop(lua, 2);
	lua_pushcclosure(lua, compare_counted, 1);
	return call_original(lua);
}

typedef struct Library
{
	const char *name;
	lua_CFunction open;
	luaL_Reg changes[7]; /* a guard to put around the function, or NULL to remove it */
} Library;

/* clang-format off */
static const Library libraries[] = {
	{"json", script_json_open, {{NULL, NULL}}},
	{"math", luaopen_math, {{"random", NULL}, {"randomseed", NULL}}},
	{"string", luaopen_string, {
		{"dump", NULL}, {"find", guard_search}, {"match", guard_search}, {"gmatch", guard_gmatch},
		{"gsub", guard_gsub}, {"rep", guard_rep}}},
	{"table", luaopen_table, {
		{"insert", guard_insert}, {"remove", guard_remove}, {"move", guard_move},
		{"sort", guard_sort}}},
	{"utf8", luaopen_utf8, {{NULL, NULL}}},
};
/* clang-format on */

static const char *const basic_functions[] = {
	"assert", "error", "ipairs", "select", "tonumber", "tostring", "type",
};

static const luaL_Reg own_functions[] = {
	{"next", script_order_next},
	{"pairs", script_order_pairs},
	{"pcall", guard_pcall},
	{NULL, NULL},
};

static int
refuse_change(lua_State *lua)
{
	return luaL_error(lua, "the standard library cannot be changed");
}

/* Replaces the table on top of the stack with a metatable that reads from it. */
static void
make_reading_metatable(lua_State *lua)
{
	lua_newtable(lua);
	lua_insert(lua, -2);
	lua_setfield(lua, -2, "__index");
}

/* The library outlives a row, so a script that could write to it could keep state there. */
static void
push_library(lua_State *lua, const Library *library)
{
	lua_newtable(lua);
	luaL_requiref(lua, library->name, library->open, false);
	for (const luaL_Reg *change = library->changes; change->name; change++)
	{
		if (change->func)
		{
			lua_getfield(lua, -1, change->name);
			lua_pushcclosure(lua, change->func, 1);
		}
		else
			lua_pushnil(lua);
		lua_setfield(lua, -2, change->name);
	}
	make_reading_metatable(lua);
	lua_pushcfunction(lua, refuse_change);
	lua_setfield(lua, -2, "__newindex");
	lua_setmetatable(lua, -2);
}

void
script_library_open(lua_State *lua)
{
	lua_newtable(lua);
	luaL_requiref(lua, LUA_GNAME, luaopen_base, false);
	for (size_t i = 0; i < LENGTH_OF(basic_functions); i++)
	{
		lua_getfield(lua, -1, basic_functions[i]);
		lua_setfield(lua, -3, basic_functions[i]);
	}
	lua_pop(lua, 1);
	luaL_setfuncs(lua, own_functions, 0);
	for (size_t i = 0; i < LENGTH_OF(libraries); i++)
	{
		push_library(lua, &libraries[i]);
		lua_setfield(lua, -2, libraries[i].name);
	}
	make_reading_metatable(lua);
}
