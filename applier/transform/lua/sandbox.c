#include "transform/lua/sandbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

#define MEGABYTE ((size_t) 1024 * 1024)
#define MEMORY_LIMIT (256 * MEGABYTE)
#define IDLE_MEMORY (8 * MEGABYTE)
#define STEP_LIMIT 50000000
#define STEPS_PER_CHECK 100

/* For the steps that are slow, such as comparing two huge strings. */
#define CPU_LIMIT_MS 5000

static const char limit_hint[] = "Look for a loop that does not end, or a pattern that backtracks.";

static void *
allocate(void *data, void *block, size_t old_size, size_t new_size)
{
	Sandbox *sandbox = data;
	size_t others = sandbox->memory - (block ? old_size : 0);

	if (new_size > MEMORY_LIMIT - others)
		return NULL;
	sandbox->memory = others + new_size;
	if (new_size > 0)
		return memory_check(realloc(block, new_size));
	free(block);
	return NULL;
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

void
sandbox_check_status(lua_State *lua, int status)
{
	Sandbox *sandbox = sandbox_of(lua);

	if (status == LUA_ERRMEM)
		note_memory_failure(sandbox);
	if (sandbox->cause[0])
		lua_error(lua);
}

/* The thread's own clock is a system call, so the cheap one says when to look at it. */
static void
check_time(lua_State *lua, Sandbox *sandbox)
{
	int64_t now = clock_ms();
	struct timespec used;

	if (now < sandbox->next_look_ms || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) != 0)
		return;
	sandbox->next_look_ms = now + CLOCK_TICK_MS;

	int64_t used_ms = (int64_t) used.tv_sec * 1000 + used.tv_nsec / 1000000;

	if (sandbox->cpu_start_ms < 0)
		sandbox->cpu_start_ms = used_ms;
	if (used_ms - sandbox->cpu_start_ms > CPU_LIMIT_MS)
		sandbox_fail(lua, limit_hint, "the script takes more than %d seconds", CPU_LIMIT_MS / 1000);
}

void
sandbox_spend(lua_State *lua, lua_Unsigned steps)
{
	Sandbox *sandbox = sandbox_of(lua);

	if (steps > (lua_Unsigned) (STEP_LIMIT - sandbox->steps))
		sandbox_fail(lua, limit_hint, "the script takes more than %d million steps",
					 STEP_LIMIT / 1000000);
	sandbox->steps += (int64_t) steps;
	if (sandbox->steps >= sandbox->next_check)
	{
		sandbox->next_check = sandbox->steps + STEPS_PER_CHECK;
		check_time(lua, sandbox);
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
describe_failure(Sandbox *sandbox, int status, Error *error)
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
	error_format(error, ERROR_REJECTED, "%s:%d: %s", sandbox->transform->origin,
				 line ? line : sandbox->transform->lines_before + 1, cause);
	if (sandbox->hint)
		error_format_part(error->hint, sizeof(error->hint), "%s", sandbox->hint);
}

bool
sandbox_call(Sandbox *sandbox, lua_CFunction body, Error *error)
{
	int nresults;

	if (sandbox->state == NULL)
	{
		sandbox->state = memory_check(lua_newstate(allocate, sandbox));
		*(Sandbox **) lua_getextraspace(sandbox->state) = sandbox;
		sandbox->thread = lua_newthread(sandbox->state);
	}
	sandbox->steps = sandbox->line = 0;
	sandbox->next_check = STEPS_PER_CHECK;
	sandbox->cpu_start_ms = -1;
	sandbox->cause[0] = '\0';
	sandbox->hint = NULL;
	sandbox->quotes_script = false;
	lua_sethook(sandbox->thread, count_instructions, LUA_MASKCOUNT, STEPS_PER_CHECK);
	lua_pushcfunction(sandbox->thread, body);

	int status = lua_resume(sandbox->thread, NULL, 0, &nresults);

	if (status != LUA_OK)
	{
		describe_failure(sandbox, status, error);
		sandbox_close(sandbox);
		return false;
	}
	lua_settop(sandbox->thread, 0);
	/* What one large row leaves behind must not count against the next. */
	if (sandbox->memory > IDLE_MEMORY)
		lua_gc(sandbox->state, LUA_GCCOLLECT);
	return true;
}

void
sandbox_close(Sandbox *sandbox)
{
	if (sandbox->state)
		lua_close(sandbox->state);
	sandbox->state = sandbox->thread = NULL;
}
