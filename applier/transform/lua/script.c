/*
 * The row that a script sees is an empty table whose metamethods reach the values. So no read of an
 * absent value goes unnoticed, and a value that is not read is never copied.
 *
 * The script's top level runs again for each row, in a new environment, so that no row can leave
 * anything behind for another.
 */
#include "transform/lua/script.h"

#include "base/text.h"
#include "transform/lua/sandbox.h"
#include "transform/lua/value.h"

/* Places in Lua's registry. */
enum
{
	KEPT_CHUNK = LUA_RIDX_LAST + 1,
	KEPT_LIBRARY,
	KEPT_ROW,
	KEPT_INDEXES, /* of the fields, by name */
	KEPT_VALUES,  /* the current row's, by index, once read or assigned */
};

typedef struct Cell
{
	bool in_lua;
	int assigned_line; /* 0 if the script has not set it */
	bool changed;
	size_t offset; /* of the new value in the output */
	int32_t length;
} Cell;

struct Script
{
	Sandbox sandbox; /* first, so that the one leads to the other */
	ScriptField *fields;
	int nfields;
	const char *padded_code;
	bool takes_change;

	/* The current row. */
	const Value *values;
	const ScriptChange *change;
	Cell *cells;
	char *time;
	bool keep;
	Buffer output;
};

static Script *
script_of(lua_State *lua)
{
	return (Script *) sandbox_of(lua);
}

/* The index of the field that the value at "name" names, or -1. */
static int
find_field(lua_State *lua, int name)
{
	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_INDEXES);
	lua_pushvalue(lua, name);

	int index = lua_rawget(lua, -2) == LUA_TNIL ? -1 : (int) lua_tointeger(lua, -1);

	lua_pop(lua, 2);
	return index;
}

static int
require_field(lua_State *lua, int name)
{
	static const char hint[] = "Declare a computed column under the transform's \"columns\".";
	int index = find_field(lua, name);

	if (index < 0 && lua_type(lua, name) == LUA_TSTRING)
	{
		sandbox_of(lua)->quotes_script = true;
		sandbox_fail(lua, hint, "the row has no column \"%.100s\"", lua_tostring(lua, name));
	}
	if (index < 0)
		sandbox_fail(lua, NULL, "the row's keys are column names, not a %s",
					 luaL_typename(lua, name));
	return index;
}

static void
push_field(lua_State *lua, int index)
{
	Script *script = script_of(lua);
	const ScriptField *field = &script->fields[index];
	Value value = script->values[index];

	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_VALUES);
	if (!script->cells[index].in_lua)
	{
		if (value.length < VALUE_NULL)
			sandbox_fail(lua, "Give the source table REPLICA IDENTITY FULL.",
						 "the script reads column \"%s\", whose value is not in the WAL",
						 field->name);
		script_value_push(lua, value, field->semantic);
		lua_rawseti(lua, -2, index + 1);
		script->cells[index].in_lua = true;
	}
	lua_rawgeti(lua, -1, index + 1);
	lua_remove(lua, -2);
}

static int
row_read(lua_State *lua)
{
	int index = find_field(lua, 2);

	if (index < 0)
		return 0;
	push_field(lua, index);
	return 1;
}

static int
row_assign(lua_State *lua)
{
	int index = require_field(lua, 2);

	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_VALUES);
	lua_pushvalue(lua, 3);
	lua_rawseti(lua, -2, index + 1);
	script_of(lua)->cells[index] = (Cell){.in_lua = true, .assigned_line = sandbox_line(lua)};
	return 0;
}

/* Visits the columns that are not NULL, in the table's order. */
static int
row_next(lua_State *lua)
{
	const Script *script = script_of(lua);
	int first = lua_isnoneornil(lua, 2) ? 0 : require_field(lua, 2) + 1;

	for (int index = first; index < script->nfields; index++)
	{
		lua_pushstring(lua, script->fields[index].name);
		push_field(lua, index);
		if (!lua_isnil(lua, -1))
			return 2;
		lua_pop(lua, 2);
	}
	return 0;
}

static void
prepare_state(lua_State *lua)
{
	static const luaL_Reg row_methods[] = {
		{"__index", row_read}, {"__newindex", row_assign}, {"__next", row_next}, {NULL, NULL}};
	const Script *script = script_of(lua);
	const char *code = script->padded_code;

	if (luaL_loadbufferx(lua, code, strlen(code), "=" SANDBOX_CHUNK, "t") != LUA_OK)
		lua_error(lua);
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_CHUNK);

	script_library_open(lua);
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_LIBRARY);

	lua_newtable(lua);
	lua_newtable(lua);
	luaL_setfuncs(lua, row_methods, 0);
	lua_setmetatable(lua, -2);
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_ROW);

	lua_newtable(lua);
	for (int i = 0; i < script->nfields; i++)
	{
		lua_pushinteger(lua, i);
		lua_setfield(lua, -2, script->fields[i].name);
	}
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_INDEXES);
}

/* Runs the top level, and leaves the function "transform" on the stack. */
static int
run_top_level(lua_State *lua)
{
	if (lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_CHUNK) == LUA_TNIL)
	{
		lua_pop(lua, 1);
		prepare_state(lua);
		lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_CHUNK);
	}
	lua_newtable(lua);
	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_LIBRARY);
	lua_setmetatable(lua, -2);
	lua_insert(lua, -2);
	lua_pushvalue(lua, -2);
	lua_setupvalue(lua, -2, 1);
	lua_call(lua, 0, 0);
	if (lua_getfield(lua, -1, "transform") != LUA_TFUNCTION)
		return sandbox_fail(lua, "Write \"function transform(row) ... end\", without \"local\".",
							"the script defines no function \"transform\"");
	lua_remove(lua, -2);
	return 1;
}

/* Takes the field's final value off the stack. */
static void
collect_value(lua_State *lua, int index)
{
	Script *script = script_of(lua);
	const ScriptField *field = &script->fields[index];
	Value old = script->values[index];
	Cell *cell = &script->cells[index];
	Buffer *output = &script->output;

	/* That is json.null. */
	if (lua_islightuserdata(lua, -1))
	{
		lua_pop(lua, 1);
		lua_pushnil(lua);
	}
	cell->changed = !script_value_is(lua, old, field->semantic);
	cell->offset = output->length;
	cell->length = VALUE_NULL;
	if (cell->changed && !lua_isnil(lua, -1))
	{
		const char *misfit = script_value_format(lua, field->semantic, output);

		if (misfit)
			sandbox_fail(lua, NULL, "column \"%s\" (%s) cannot hold %s", field->name,
						 semantic_name(field->semantic), misfit);
		cell->length = (int32_t) (output->length - cell->offset);
		cell->changed =
			!value_equal(old, (Value){buffer_text(output) + cell->offset, cell->length});
	}
	if (cell->changed && field->is_key)
		sandbox_fail(lua, "Put the new value in a computed column.",
					 "the script changes column \"%s\", which is part of the key", field->name);
	lua_pop(lua, 1);
}

static void
collect_assignments(lua_State *lua)
{
	Script *script = script_of(lua);

	for (int i = 0; i < script->nfields; i++)
		if (script->cells[i].assigned_line)
		{
			script->sandbox.line = script->cells[i].assigned_line;
			push_field(lua, i);
			collect_value(lua, i);
		}
}

/* A table of the script's own is the whole row: what it leaves out is NULL. */
static void
collect_table(lua_State *lua, int table)
{
	const Script *script = script_of(lua);

	for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
		require_field(lua, lua_absindex(lua, -2));
	for (int i = 0; i < script->nfields; i++)
	{
		lua_getfield(lua, table, script->fields[i].name);
		collect_value(lua, i);
	}
}

static void
push_change(lua_State *lua)
{
	Script *script = script_of(lua);
	const ScriptChange *change = script->change;

	talloc_free(script->time);
	script->time = mode_print_stamp(script, change->stamp, ORIGIN_BEGAN);
	lua_createtable(lua, 0, 3);
	lua_pushstring(lua, change->table);
	lua_setfield(lua, -2, "table");
	lua_pushstring(lua, change->operation);
	lua_setfield(lua, -2, "operation");
	lua_pushstring(lua, script->time);
	lua_setfield(lua, -2, "commit_time");
}

static int
look_at_function(lua_State *lua)
{
	lua_Debug function;

	run_top_level(lua);
	lua_getinfo(lua, ">u", &function);
	script_of(lua)->takes_change = function.nparams > 1;
	return 0;
}

static int
run_row(lua_State *lua)
{
	Script *script = script_of(lua);
	lua_Debug function;

	run_top_level(lua);
	lua_pushvalue(lua, 1);
	lua_getinfo(lua, ">S", &function);
	lua_createtable(lua, script->nfields, 0);
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_VALUES);
	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_ROW);
	if (script->takes_change)
		push_change(lua);
	lua_call(lua, 1 + script->takes_change, 1);

	script->sandbox.line = function.linedefined > 0 ? function.linedefined : 0;
	script->keep = lua_toboolean(lua, 1);
	lua_rawgeti(lua, LUA_REGISTRYINDEX, KEPT_ROW);
	if (lua_rawequal(lua, 1, 2))
		collect_assignments(lua);
	else if (lua_istable(lua, 1))
		collect_table(lua, 1);
	else if (script->keep)
		sandbox_fail(lua, "Return the row to keep it, or nil to drop it.",
					 "\"transform\" returns a %s", luaL_typename(lua, 1));
	lua_pushnil(lua);
	lua_rawseti(lua, LUA_REGISTRYINDEX, KEPT_VALUES);
	return 0;
}

bool
script_run(Script *script, const ScriptChange *change, Value *values, bool *keep, Error *error)
{
	script->change = change;
	script->values = values;
	memset(script->cells, 0, (size_t) script->nfields * sizeof(Cell));
	buffer_clear(&script->output);
	if (!sandbox_call(&script->sandbox, run_row, error))
		return false;
	*keep = script->keep;
	for (int i = 0; i < script->nfields; i++)
	{
		const Cell *cell = &script->cells[i];

		if (cell->changed)
			values[i] =
				(Value){cell->length < 0 ? NULL : script->output.data + cell->offset, cell->length};
	}
	return true;
}

bool
script_takes_change(const Script *script)
{
	return script->takes_change;
}

bool
script_may_have_told(const Script *script)
{
	return !script->sandbox.cause[0] || script->sandbox.quotes_script;
}

static int
script_free(Script *script)
{
	sandbox_close(&script->sandbox);
	return 0;
}

Script *
script_open(const void *ctx, const Transform *transform, const ScriptField *fields, int nfields,
			Error *error)
{
	Script *script = NEW(ctx, Script);
	Buffer code = buffer_make(script);

	/* With these, Lua counts the lines of the file that holds the code. */
	for (int i = 0; i < transform->lines_before; i++)
		buffer_add_byte(&code, '\n');
	buffer_add_text(&code, transform->code);
	script->padded_code = buffer_text(&code);
	script->sandbox.transform = transform;
	script->output = script->sandbox.text = buffer_make(script);
	script->cells = NEW_ARRAY(script, Cell, nfields);
	script->fields = NEW_ARRAY(script, ScriptField, nfields);
	script->nfields = nfields;
	for (int i = 0; i < nfields; i++)
	{
		script->fields[i] = fields[i];
		script->fields[i].name = text_copy(script, fields[i].name);
	}
	talloc_set_destructor(script, script_free);
	if (sandbox_call(&script->sandbox, look_at_function, error))
		return script;
	talloc_free(script);
	return NULL;
}
