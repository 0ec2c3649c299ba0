/* Between PostgreSQL's text form and Lua's values. */
#ifndef TRANSFORM_LUA_VALUE_H
#define TRANSFORM_LUA_VALUE_H

#include <lua.h>

#include "base/buffer.h"
#include "model/value/type.h"
#include "model/value/value.h"

/* The value is present or NULL. */
void script_value_push(lua_State *lua, Value value, Semantic semantic);

/* Whether the top of the stack is what script_value_push gives for this value. */
bool script_value_is(lua_State *lua, Value value, Semantic semantic);

/*
 * Adds the text of the top of the stack, which is not nil. If a column of that kind cannot hold it,
 * returns what the value is instead, as a phrase that does not give the value away.
 */
const char *script_value_format(lua_State *lua, Semantic semantic, Buffer *out);

#endif
