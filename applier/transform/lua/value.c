#include "transform/lua/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* Enough for any double without an exponent. */
#define NUMBER_BYTES 400

static bool
push_number(lua_State *lua, Value value, Semantic semantic)
{
	char text[NUMBER_BYTES];
	char *end;

	if (value.length == 0 || value.length >= NUMBER_BYTES)
		return false;
	memcpy(text, value.data, (size_t) value.length);
	text[value.length] = '\0';
	if (semantic_is_integer(semantic))
		lua_pushinteger(lua, strtoll(text, &end, 10));
	else
		lua_pushnumber(lua, strtod(text, &end));
	if (*end)
		lua_pop(lua, 1);
	return *end == '\0';
}

void
script_value_push(lua_State *lua, Value value, Semantic semantic)
{
	bool is_number = semantic_is_integer(semantic) || semantic_is_float(semantic);

	if (value.length < 0)
		lua_pushnil(lua);
	else if (semantic == SEMANTIC_BOOLEAN)
		lua_pushboolean(lua, value_is_true(value));
	else if (!is_number || !push_number(lua, value, semantic))
		lua_pushlstring(lua, value.data, (size_t) value.length);
}

bool
script_value_is(lua_State *lua, Value value, Semantic semantic)
{
	if (value.length < 0)
		return value.length == VALUE_NULL && lua_isnil(lua, -1);
	script_value_push(lua, value, semantic);

	bool same = lua_rawequal(lua, -1, -2);

	/* Lua holds that NaN differs from itself, and that the two zeros are one. */
	if (lua_type(lua, -1) == LUA_TNUMBER && lua_type(lua, -2) == LUA_TNUMBER)
	{
		double a = lua_tonumber(lua, -1);
		double b = lua_tonumber(lua, -2);

		same = same ? !signbit(a) == !signbit(b) : isnan(a) && isnan(b);
	}
	lua_pop(lua, 1);
	return same;
}

/* With the fewest digits that read back as the same number. A decimal gets no exponent. */
static void
add_float(Buffer *out, double number, Semantic semantic)
{
	bool is_real = semantic == SEMANTIC_REAL;
	char text[NUMBER_BYTES];
	int digits = is_real ? FLT_DIG : DBL_DIG;

	if (!isfinite(number))
	{
		buffer_add_text(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
		return;
	}
	for (;; digits++)
	{
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (digits == DBL_DECIMAL_DIG ||
			(is_real ? strtof(text, NULL) == (float) number : strtod(text, NULL) == number))
			break;
	}

	const char *exponent = strchr(text, 'e');

	if (exponent && semantic == SEMANTIC_DECIMAL)
	{
		const char *point = strchr(text, '.');
		int scale = (int) ((point ? exponent - point - 1 : 0) - strtol(exponent + 1, NULL, 10));

		snprintf(text, sizeof(text), "%.*f", scale > 0 ? scale : 0, number);
	}
	buffer_add_text(out, text);
}

static void
add_integer(Buffer *out, lua_Integer integer)
{
	char text[32];

	snprintf(text, sizeof(text), LUA_INTEGER_FMT, integer);
	buffer_add_text(out, text);
}

static const char *
format_integer(lua_State *lua, Semantic semantic, Buffer *out)
{
	int is_whole;
	lua_Integer integer = lua_tointegerx(lua, -1, &is_whole);
	lua_Integer most = semantic == SEMANTIC_SMALLINT  ? INT16_MAX
					   : semantic == SEMANTIC_INTEGER ? INT32_MAX
													  : INT64_MAX;

	if (!is_whole)
		return "a value that is not a whole number";
	if (integer > most || integer < -most - 1)
		return "a number that is out of its range";
	add_integer(out, integer);
	return NULL;
}

static const char *
format_number(lua_State *lua, Semantic semantic, Buffer *out)
{
	double number = lua_tonumber(lua, -1);

	if (semantic == SEMANTIC_REAL && isfinite(number) && isinf((float) number))
		return "a number that is out of its range";
	if (lua_isinteger(lua, -1) && !semantic_is_float(semantic))
		add_integer(out, lua_tointeger(lua, -1));
	else
		add_float(out, number, semantic);
	return NULL;
}

static bool
is_special_number(const char *text)
{
	return text_equal(text, "NaN") || text_equal(text + (*text == '-'), "Infinity");
}

static bool
is_decimal(const char *text)
{
	const char *digits = text + (*text == '-');
	const char *end = digits + strspn(digits, DIGITS);

	if (end > digits && *end == '.' && end[1])
		end += 1 + strspn(end + 1, DIGITS);
	return (end > digits && *end == '\0') || is_special_number(text);
}

static const char *
format_string(lua_State *lua, Semantic semantic, Buffer *out)
{
	size_t length;
	const char *text = lua_tolstring(lua, -1, &length);

	if (strlen(text) != length)
		return "a string with a NUL byte";
	if (text_valid_length(text, length) != length)
		return "a string that is not valid UTF-8";
	if (semantic_is_float(semantic) && !is_special_number(text))
		return lua_isnumber(lua, -1) ? format_number(lua, semantic, out)
									 : "a string that is not a number";
	if (semantic == SEMANTIC_DECIMAL && !is_decimal(text))
		return "a string that is not a decimal number";
	buffer_add(out, text, length);
	return NULL;
}

const char *
script_value_format(lua_State *lua, Semantic semantic, Buffer *out)
{
	int type = lua_type(lua, -1);

	if (type == LUA_TUSERDATA)
		return "a JSON number that Lua would round, but for its tostring()";
	if (type != LUA_TBOOLEAN && type != LUA_TNUMBER && type != LUA_TSTRING)
		return type == LUA_TTABLE ? "a table" : "a function";
	if (semantic == SEMANTIC_BOOLEAN)
	{
		buffer_add_byte(out, lua_toboolean(lua, -1) ? 't' : 'f');
		return type == LUA_TBOOLEAN ? NULL : "a value that is not a boolean";
	}
	if (semantic == SEMANTIC_BINARY &&
		(type != LUA_TSTRING ||
		 !value_is_bytes((Value){lua_tostring(lua, -1), (int32_t) lua_rawlen(lua, -1)})))
		return "a value that is not \\x and pairs of hex digits";
	if (type == LUA_TBOOLEAN)
	{
		buffer_add_text(out, lua_toboolean(lua, -1) ? "true" : "false");
		return semantic_is_number(semantic) ? "a boolean" : NULL;
	}
	if (semantic_is_integer(semantic))
		return format_integer(lua, semantic, out);
	return type == LUA_TNUMBER ? format_number(lua, semantic, out)
							   : format_string(lua, semantic, out);
}
