/*
 * A script is stopped by a Lua error, raised from the hook that counts its instructions. But Lua's
 * pattern matcher can backtrack for ever and calls no hook, so the watchdog jumps out of it from a
 * signal handler. That is safe for two reasons:
 *
 * - The jump is allowed only inside a search, and there neither in the allocator nor in gsub's
 *   replacement. What is left is Lua's own C code, and the C library's functions for bytes and for
 *   printing a number. They take no lock, and write only to the stack and to the state's memory.
 * - The state may be half updated, so Lua never sees it again. The allocator has a list of its
 *   blocks, and closing the state is freeing those.
 */
#include "transform/lua/sandbox.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define MEGABYTE ((size_t) 1024 * 1024)
#define MEMORY_LIMIT (256 * MEGABYTE)
#define IDLE_MEMORY (8 * MEGABYTE)
#define STEP_LIMIT 50000000
#define STEPS_PER_CHECK 100

typedef struct Block
{
	LIST_ENTRY(Block) link;
	alignas(max_align_t) char data[];
} Block;

static const char limit_hint[] = "Look for a loop that does not end, or a pattern that backtracks.";

static void *
resize_block(Sandbox *sandbox, char *data, size_t size)
{
	Block *block = data ? (Block *) (data - offsetof(Block, data)) : NULL;

	if (block)
		LIST_REMOVE(block, link);
	if (size == 0)
	{
		free(block);
		return NULL;
	}
	block = memory_check(realloc(block, sizeof(Block) + size));
	LIST_INSERT_HEAD(&sandbox->blocks, block, link);
	return block->data;
}

static void *
allocate(void *owner, void *data, size_t old_size, size_t new_size)
{
	Sandbox *sandbox = owner;
	size_t others = sandbox->memory - (data ? old_size : 0);
	bool in_search = sandbox->escape.allowed;

	if (new_size > MEMORY_LIMIT - others)
		return NULL;
	watchdog_allow_escape(&sandbox->escape, false);
	sandbox->memory = others + new_size;
	data = resize_block(sandbox, data, new_size);
	watchdog_allow_escape(&sandbox->escape, in_search);
	return data;
}

int
sandbox_line(lua_State *lua)
{
	lua_Debug frame;

	for (int level = 0; lua_getstack(lua, level, &frame); level++)
		if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
			return frame.currentline;
	return 0;
}

int
sandbox_fail(lua_State *lua, const char *hint, const char *format, ...)
{
	Sandbox *sandbox = sandbox_of(lua);
	va_list args;

	va_start(args, format);
	vsnprintf(sandbox->cause, sizeof(sandbox->cause), format, args);
	va_end(args);
	sandbox->hint = hint;
	if (sandbox->line == 0)
		sandbox->line = sandbox_line(lua);
	lua_pushnil(lua);
	return lua_error(lua);
}

static void
note_memory_failure(Sandbox *sandbox)
{
	snprintf(sandbox->cause, sizeof(sandbox->cause), "the script needs more than %zu MB of memory",
			 MEMORY_LIMIT / MEGABYTE);
}

static void
note_time_failure(Sandbox *sandbox)
{
	snprintf(sandbox->cause, sizeof(sandbox->cause), "the script takes more than %g seconds",
			 watchdog_limit_ms / 1000.0);
	sandbox->hint = limit_hint;
}

void
sandbox_enter_search(lua_State *lua)
{
	Sandbox *sandbox = sandbox_of(lua);

	sandbox->search_line = sandbox_line(lua);
	watchdog_allow_escape(&sandbox->escape, true);
}

void
sandbox_leave_search(lua_State *lua)
{
	watchdog_allow_escape(&sandbox_of(lua)->escape, false);
}

void
sandbox_check_status(lua_State *lua, int status)
{
	Sandbox *sandbox = sandbox_of(lua);

	/* The error may have come out of a search. */
	sandbox_leave_search(lua);
	if (status == LUA_ERRMEM)
		note_memory_failure(sandbox);
	if (sandbox->cause[0])
		lua_error(lua);
}

void
sandbox_spend(lua_State *lua, lua_Unsigned steps)
{
	Sandbox *sandbox = sandbox_of(lua);

	if (steps > (lua_Unsigned) (STEP_LIMIT - sandbox->steps))
		sandbox_fail(lua, limit_hint, "the script takes more than %d million steps",
					 STEP_LIMIT / 1000000);
	sandbox->steps += (int64_t) steps;

	/* Some steps are slow, such as comparing two huge strings. */
	if (watchdog_is_overdue())
	{
		note_time_failure(sandbox);
		sandbox->line = sandbox_line(lua);
		lua_pushnil(lua);
		lua_error(lua);
	}
}

static void
count_instructions(lua_State *lua, lua_Debug *frame)
{
	(void) frame;
	sandbox_spend(lua, STEPS_PER_CHECK);
}

/* Takes "script:LINE: " off the start of a message of Lua's. */
static const char *
strip_position(const char *message, int *line)
{
	char *end;

	if (!text_starts_with(message, SANDBOX_CHUNK ":"))
		return message;

	long number = strtol(message + strlen(SANDBOX_CHUNK ":"), &end, 10);

	if (!text_starts_with(end, ": "))
		return message;
	*line = (int) number;
	return end + strlen(": ");
}

static void
report_failure(const Sandbox *sandbox, int line, const char *cause, Error *error)
{
	error_format(error, ERROR_REJECTED, "%s:%d: %s", sandbox->transform->origin,
				 line ? line : sandbox->transform->lines_before + 1, cause);
	if (sandbox->hint)
		error_format_part(error->hint, sizeof(error->hint), "%s", sandbox->hint);
}

static void
report_lua_error(Sandbox *sandbox, int status, Error *error)
{
	lua_State *lua = sandbox->thread;
	int line = sandbox->line ? sandbox->line : sandbox_line(lua);
	const char *cause = "the script raised an error that is not a string";

	if (status == LUA_ERRMEM)
		note_memory_failure(sandbox);
	if (sandbox->cause[0])
		cause = sandbox->cause;
	else if (lua_type(lua, -1) == LUA_TSTRING)
		cause = strip_position(lua_tostring(lua, -1), &line);
	report_failure(sandbox, line, cause, error);
}

/* Runs the function on the thread's stack. After a failure, the state is fit only for closing. */
static bool
run_watched(Sandbox *sandbox, Error *error)
{
	int nresults;

	if (!watchdog_begin(&sandbox->escape, error))
		return false;
	if (sigsetjmp(sandbox->escape.target, false) != 0)
	{
		watchdog_end();
		note_time_failure(sandbox);
		report_failure(sandbox, sandbox->search_line, sandbox->cause, error);
		return false;
	}

	int status = lua_resume(sandbox->thread, NULL, 0, &nresults);

	watchdog_end();
	if (status != LUA_OK)
		report_lua_error(sandbox, status, error);
	return status == LUA_OK;
}

bool
sandbox_call(Sandbox *sandbox, lua_CFunction body, Error *error)
{
	if (sandbox->state == NULL)
	{
		sandbox->state = memory_check(lua_newstate(allocate, sandbox));
		*(Sandbox **) lua_getextraspace(sandbox->state) = sandbox;
		sandbox->thread = lua_newthread(sandbox->state);
	}
	sandbox->steps = sandbox->line = 0;
	sandbox->cause[0] = '\0';
	sandbox->hint = NULL;
	sandbox->quotes_script = false;
	lua_sethook(sandbox->thread, count_instructions, LUA_MASKCOUNT, STEPS_PER_CHECK);
	lua_pushcfunction(sandbox->thread, body);
	if (!run_watched(sandbox, error))
	{
		sandbox_close(sandbox);
		return false;
	}
	lua_settop(sandbox->thread, 0);
	/* What one large row leaves behind must not count against the next. */
	if (sandbox->memory > IDLE_MEMORY)
		lua_gc(sandbox->state, LUA_GCCOLLECT);
	return true;
}

/* A script can hold nothing but memory, so lua_close would do no more than this. */
void
sandbox_close(Sandbox *sandbox)
{
	for (Block *block = LIST_FIRST(&sandbox->blocks), *next; block; block = next)
	{
		next = LIST_NEXT(block, link);
		free(block);
	}
	LIST_INIT(&sandbox->blocks);
	sandbox->memory = 0;
	sandbox->state = sandbox->thread = NULL;
}
