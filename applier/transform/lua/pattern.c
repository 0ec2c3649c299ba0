/*
 * Bounds Lua's string patterns. Its matcher backtracks and cannot be interrupted, and a bound from
 * the lengths alone would refuse everyday patterns. So the search is simulated here, counting
 * steps, and Lua's own function runs only if the simulation ends. Results never come from here.
 *
 * A malformed pattern counts as matching where it goes wrong, since Lua raises its error there.
 */
#include <ctype.h>

#include "transform/lua/sandbox.h"

/* Lua's own limits. */
#define MOST_CAPTURES 32
#define DEEPEST_MATCH 200

#define BYTES_PER_STEP 16

typedef struct Capture
{
	const char *start;
	const char *end; /* NULL while it is open */
	bool is_position;
} Capture;

typedef struct Simulation
{
	lua_State *lua;
	const char *start; /* of the subject, which like the pattern is followed by a NUL */
	const char *end;
	const char *pattern_end;
	Capture captures[MOST_CAPTURES];
	int ncaptures;
	int depth;
} Simulation;

/* Where the rest of the pattern, from "item", stops matching the subject from "at"; or NULL. */
static const char *simulate(Simulation *run, const char *at, const char *item);

static bool
in_class(unsigned char byte, unsigned char class)
{
	static const char names[] = "acdglpsuwx";
	static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph, islower,
										ispunct, isspace, isupper, isalnum, isxdigit};
	const char *name = class ? strchr(names, tolower(class)) : NULL;

	if (tolower(class) == 'z')
		return (byte == 0) == (class == 'z');
	if (name == NULL)
		return byte == class;
	return (tests[name - names](byte) != 0) == (class == (unsigned char) *name);
}

/* The end of an item that stands for one byte, or NULL if it is malformed. */
static const char *
end_of_item(const Simulation *run, const char *item)
{
	const char *at = item + 1;

	if (*item == '%')
		return at < run->pattern_end ? at + 1 : NULL;
	if (*item != '[')
		return at;
	at += *at == '^';
	for (const char *first = at; at < run->pattern_end; at += *at == '%' ? 2 : 1)
		if (*at == ']' && at > first)
			return at + 1;
	return NULL;
}

static bool
in_set(unsigned char byte, const unsigned char *at, const unsigned char *close)
{
	bool wanted = *at != '^';

	for (at += !wanted; at < close; at++)
	{
		unsigned char low = *at;

		if (low != '%' && at[1] == '-' && at + 2 < close)
			at += 2;
		if (low == '%' ? in_class(byte, *++at) : low <= byte && byte <= *at)
			return wanted;
	}
	return !wanted;
}

static bool
accepts(const Simulation *run, char byte, const char *item, const char *item_end)
{
	sandbox_spend(run->lua, 1 + (size_t) (item_end - item) / BYTES_PER_STEP);
	if (*item == '[')
		return in_set(byte, (const unsigned char *) item + 1, (const unsigned char *) item_end - 1);
	return *item == '%' ? in_class(byte, item[1]) : *item == '.' || *item == byte;
}

static bool
accepts_at(const Simulation *run, const char *at, const char *item, const char *item_end)
{
	return accepts(run, *at, item, item_end) && at < run->end;
}

/* An item with * + or -, which accepts the byte at "at". */
static const char *
simulate_repeat(Simulation *run, const char *at, const char *item, const char *item_end)
{
	const char *least = at + (*item_end == '+');
	const char *found = NULL;

	if (*item_end == '-')
	{
		while (!(found = simulate(run, at, item_end + 1)) && accepts_at(run, at, item, item_end))
			at++;
		return found;
	}
	while (accepts_at(run, at, item, item_end))
		at++;
	while (!(found = simulate(run, at, item_end + 1)) && at > least)
		at--;
	return found;
}

static const char *
simulate_capture(Simulation *run, const char *at, const char *item)
{
	const char *found;

	if (*item == '(')
	{
		bool is_position = item[1] == ')';

		if (run->ncaptures == MOST_CAPTURES)
			return at;
		run->captures[run->ncaptures++] = (Capture){at, is_position ? at : NULL, is_position};
		found = simulate(run, at, item + 1 + is_position);
		run->ncaptures--;
		return found;
	}
	for (int i = run->ncaptures - 1; i >= 0; i--)
		if (run->captures[i].end == NULL)
		{
			run->captures[i].end = at;
			found = simulate(run, at, item + 1);
			run->captures[i].end = NULL;
			return found;
		}
	return at;
}

static const char *
skip_text(const Simulation *run, const char *at, const char *text, size_t length)
{
	size_t same = 0;

	if (length > (size_t) (run->end - at))
		return NULL;
	while (same < length && at[same] == text[same])
		same++;
	sandbox_spend(run->lua, same / BYTES_PER_STEP);
	return same == length ? at + length : NULL;
}

static const char *
skip_balanced(const Simulation *run, const char *at, char open, char close)
{
	size_t depth = 1;

	if (at == run->end || *at != open)
		return NULL;
	while (depth > 0 && ++at < run->end)
	{
		sandbox_spend(run->lua, 1);
		depth = *at == close ? depth - 1 : depth + (*at == open);
	}
	return depth == 0 ? at + 1 : NULL;
}

/* %b, %f or a back reference. Moves *item past it, or to the pattern's end if it is malformed. */
static const char *
skip_special(const Simulation *run, const char *at, const char **item)
{
	char kind = (*item)[1];
	const char *rest = *item + 2;
	const char *set_end = kind == 'f' && *rest == '[' ? end_of_item(run, rest) : NULL;
	int index = kind - '1';

	if (kind == 'b' && run->pattern_end - rest >= 2)
	{
		*item = rest + 2;
		return skip_balanced(run, at, rest[0], rest[1]);
	}
	if (set_end)
	{
		bool inside_before = accepts(run, *(at == run->start ? "" : at - 1), rest, set_end);

		*item = set_end;
		return !inside_before && accepts(run, *at, rest, set_end) ? at : NULL;
	}
	if (isdigit((unsigned char) kind) && index >= 0 && index < run->ncaptures &&
		run->captures[index].end)
	{
		const Capture *capture = &run->captures[index];
		size_t length = (size_t) (capture->end - capture->start);

		*item = rest;
		return capture->is_position ? NULL : skip_text(run, at, capture->start, length);
	}
	*item = run->pattern_end;
	return at;
}

static const char *
simulate_items(Simulation *run, const char *at, const char *item)
{
	while (at && item < run->pattern_end)
	{
		const char *item_end = end_of_item(run, item);
		const char *found;

		if (*item == '(' || *item == ')')
			return simulate_capture(run, at, item);
		if (*item == '$' && item_end == run->pattern_end)
			return at == run->end ? at : NULL;
		if (item_end == NULL)
			return at;
		if (*item == '%' && item[1] && strchr("bf0123456789", item[1]))
		{
			sandbox_spend(run->lua, 1);
			at = skip_special(run, at, &item);
			continue;
		}

		bool accepted = accepts_at(run, at, item, item_end);
		bool optional = *item_end == '*' || *item_end == '-' || *item_end == '?';

		if (accepted && (*item_end == '*' || *item_end == '-' || *item_end == '+'))
			return simulate_repeat(run, at, item, item_end);
		found = accepted && optional ? simulate(run, at + 1, item_end + 1) : NULL;
		if (found)
			return found;
		if (!optional)
			at = accepted ? at + 1 : NULL;
		item = item_end + optional;
	}
	return at;
}

static const char *
simulate(Simulation *run, const char *at, const char *item)
{
	if (++run->depth > DEEPEST_MATCH)
		luaL_error(run->lua, "pattern too complex");
	sandbox_spend(run->lua, 1);
	at = simulate_items(run, at, item);
	run->depth--;
	return at;
}

/* Where the argument "init" starts the search; past the subject if that is out of range. */
static size_t
first_offset(lua_State *lua, size_t length)
{
	lua_Integer init = luaL_optinteger(lua, 3, 1);

	if (init > 0)
		return (size_t) init - 1;
	return init == 0 || init < -(lua_Integer) length ? 0 : length + (size_t) init;
}

/* find takes a pattern with no special characters as plain text, even if it has a ")". */
static bool
is_plain(lua_State *lua, const char *pattern, size_t length)
{
	size_t ordinary = 0;

	while (ordinary < length && !(pattern[ordinary] && strchr("^$*+?.([%-", pattern[ordinary])))
		ordinary++;
	return ordinary == length || lua_toboolean(lua, 4);
}

void
script_pattern_spend(lua_State *lua, Search search)
{
	size_t length;
	size_t pattern_length;
	const char *subject = luaL_checklstring(lua, 1, &length);
	const char *pattern = luaL_checklstring(lua, 2, &pattern_length);
	Simulation run = {lua, subject, subject + length, .pattern_end = pattern + pattern_length};
	bool plain = search == SEARCH_FIND && is_plain(lua, pattern, pattern_length);
	bool anchored = !plain && search != SEARCH_GMATCH && *pattern == '^';
	bool replaces = search == SEARCH_GSUB;
	size_t at = replaces ? 0 : first_offset(lua, length);
	lua_Integer wanted = search == SEARCH_GMATCH ? LUA_MAXINTEGER : 1;
	const char *previous = NULL;

	if (replaces)
		wanted = luaL_optinteger(lua, 4, LUA_MAXINTEGER);
	while (at <= length && wanted > 0)
	{
		const char *found = plain ? skip_text(&run, subject + at, pattern, pattern_length)
								  : simulate(&run, subject + at, pattern + anchored);

		if (found && found != previous)
		{
			if (replaces && lua_type(lua, 3) == LUA_TSTRING)
				sandbox_spend(lua, lua_rawlen(lua, 3) / BYTES_PER_STEP);
			at = (size_t) (found - subject);
			previous = found;
			wanted--;
		}
		else
			at++;
		if (anchored)
			break;
	}
}
