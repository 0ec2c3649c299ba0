/* A Lua state with limits, for the files of this folder. */
#ifndef TRANSFORM_LUA_SANDBOX_H
#define TRANSFORM_LUA_SANDBOX_H

#include <lauxlib.h>
#include <lua.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/config.h"
#include "transform/lua/watchdog.h"

/* Lua shortens long chunk names, so messages get the script's real name afterwards. */
#define SANDBOX_CHUNK "script"

typedef struct Sandbox
{
	const Transform *transform;
	lua_State *state;		   /* NULL before the first call, and after a failure */
	lua_State *thread;		   /* calls run here, because a thread that fails keeps its stack */
	LIST_HEAD(, Block) blocks; /* all the memory that the state has */
	size_t memory;
	Buffer text; /* for the library, which a Lua error may leave at any time */

	/* The current call. */
	int64_t steps;
	Escape escape;
	int search_line; /* of the latest pattern search */

	/* A failure that pcall cannot catch, if the cause is not empty. */
	char cause[512];
	const char *hint;
	bool quotes_script; /* the cause has text that the script chose */
	int line;			/* to blame, if the script itself is no longer running */
} Sandbox;

/* Runs the body in a state that it creates if need be. A failure closes the state. */
MUST_CHECK bool sandbox_call(Sandbox *sandbox, lua_CFunction body, Error *error);
void sandbox_close(Sandbox *sandbox);

static inline Sandbox *
sandbox_of(lua_State *lua)
{
	return *(Sandbox **) lua_getextraspace(lua);
}

/* Counts work that the library does for the script. Raises an error when too much is done. */
void sandbox_spend(lua_State *lua, lua_Unsigned steps);

/* These enclose the work of Lua's pattern matcher, which the watchdog may cut short. */
void sandbox_enter_search(lua_State *lua);
void sandbox_leave_search(lua_State *lua);

/* Raises an error that the script cannot catch. The hint may be NULL. */
int sandbox_fail(lua_State *lua, const char *hint, const char *format, ...) PRINTF_LIKE(3);

/* After a protected call: raises again what the script must not catch. */
void sandbox_check_status(lua_State *lua, int status);

/* The line of the script that is running, or 0. */
int sandbox_line(lua_State *lua);

/* Pushes a metatable that gives an empty environment the library, which is read-only. */
void script_library_open(lua_State *lua);

int script_json_open(lua_State *lua);

/* next and pairs, in an order that is the same in every process. They honour "__next". */
int script_order_next(lua_State *lua);
int script_order_pairs(lua_State *lua);

#endif
