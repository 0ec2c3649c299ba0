/* The MySQL family's driver: types, and values as literals. */
#include <strings.h>

#include "drivers/mysql/mysql.h"
#include "target/type_map.h"

#define MAX_KEY_BYTES 3072
#define CHARACTER_BYTES 4

/* In strict mode the server itself refuses what is out of range or too long for these. */
static const VendorType types[] = {
	{"tinyint", "smallint"},
	{"mediumint", "integer"},
	{"numeric", "numeric(10)"},
	{"time", "time(0)"},
	{"timestamp", "timestamp(0)"},
	{"datetime", "timestamp(0)"},
	{"tinytext", "text"},
	{"mediumtext", "text"},
	{"longtext", "text"},
	{"tinyblob", "bytea"},
	{"blob", "bytea"},
	{"mediumblob", "bytea"},
	{"longblob", "bytea"},
	{"varbinary", "bytea"},
	{0},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"DECIMAL($precision,$scale)", 65, .most_scale = 30},
	[SEMANTIC_TEXT] = {"VARCHAR($length)", 16383, 1},
	[SEMANTIC_CHAR] = {"VARCHAR($length)", 16383, 1},
};

Type
mydb_parse_type(const char *sql)
{
	Type type = type_map_parse(types, sql).type;

	if (strcmp(type.name, "tinyint") == 0 && type.precision == 1)
		return type_parse("boolean");
	if (strncasecmp(sql, "float", strlen("float")) == 0)
		type = type_parse("real");
	else if (strcmp(type.name, "real") == 0)
		type = type_parse("double");
	if (strstr(type.name, "int unsigned"))
		type.semantic = SEMANTIC_BIGINT;

	/* An integer's modifier is only a width for display. */
	if (semantic_is_integer(type.semantic))
		type.precision = TYPE_UNLIMITED;
	if (semantic_is_number(type.semantic) || type.semantic == SEMANTIC_DATE ||
		type.semantic == SEMANTIC_TIMESTAMP)
		type.limits = LIMIT_FINITE;
	return type;
}

const char *
mydb_map_type(const void *ctx, Semantic semantic, const Type *source)
{
	return type_map_sized(ctx, sized, "LONGTEXT", semantic, source);
}

bool
mydb_is_large(const Type *type)
{
	return strstr(type->name, "text") || strstr(type->name, "blob") ||
		   type->semantic == SEMANTIC_JSON;
}

size_t
mydb_bytes(const Type *type)
{
	bool is_text = type->semantic == SEMANTIC_TEXT || type->semantic == SEMANTIC_CHAR;

	if (!mydb_is_large(type) && type->precision > 0 &&
		(is_text || type->semantic == SEMANTIC_BINARY))
		return (size_t) type->precision * (is_text ? CHARACTER_BYTES : 1);
	return type->semantic == SEMANTIC_DECIMAL ? 30 : 12;
}

bool
mydb_key_is_loose(const TargetTable *table, bool exact_collation)
{
	size_t bytes = 0;

	for (int i = 0; i < table->nkey; i++)
	{
		Type type = mydb_parse_type(table_find(table, table->key[i])->type);

		if (mydb_is_large(&type) || (type.semantic == SEMANTIC_TEXT && !exact_collation))
			return true;
		bytes += mydb_bytes(&type);
	}
	return bytes > MAX_KEY_BYTES;
}

bool
mydb_is_made_of(Value value, int32_t from, const char *characters)
{
	for (int32_t i = from; i < value.length; i++)
		if (!value.data[i] || !strchr(characters, value.data[i]))
			return false;
	return true;
}

/* A number in quotes would be compared as a double, which cannot tell large keys apart. */
static bool
is_bare_number(Value value)
{
	return value.length > 0 && mydb_is_made_of(value, 0, "0123456789.eE+-") &&
		   !memmem(value.data, (size_t) value.length, "--", 2);
}

Value
mydb_without_zone(Value value, Semantic holds, const Type *type)
{
	if (holds == SEMANTIC_TIMESTAMPTZ && type->semantic != SEMANTIC_TEXT)
		value_cut(&value, "+00");
	return value;
}

void
mydb_add_value(Buffer *sql, Value value, Semantic holds, const Type *type)
{
	if (value.length < 0)
		buffer_add_text(sql, "NULL");
	else if (type->semantic == SEMANTIC_BOOLEAN)
		buffer_add_byte(sql, value_is_true(value) ? '1' : '0');
	else if (semantic_is_number(type->semantic) && is_bare_number(value))
	{
		buffer_add(sql, value.data, (size_t) value.length);
		if (semantic_is_float(type->semantic) && mydb_is_made_of(value, 0, "0123456789.-"))
			buffer_add_text(sql, "e0");
	}
	else if (type->semantic == SEMANTIC_BINARY && value_is_bytes(value))
	{
		buffer_add_byte(sql, 'x');
		sql_add_string(sql, (Value){value.data + 2, value.length - 2}, true);
	}
	else
		sql_add_string(sql, mydb_without_zone(value, holds, type), true);
}

static void
add_literal(Sql *sql, const TargetColumn *column, const char *text)
{
	Type type = mydb_parse_type(column ? column->type : "text");

	mydb_add_value(&sql->text, value_of_text(text), column ? column->holds : SEMANTIC_TEXT, &type);
}

/* The first comparison uses the index; the second is exact, whatever the column's collation. */
static const char *
equal(const Sql *sql, const TargetColumn *column, const char *left, const char *right)
{
	if (column->holds != SEMANTIC_TEXT && column->holds != SEMANTIC_ENUM)
		return NULL;
	return sql_expand(sql,
					  "$a = $b AND CAST(CONVERT($a USING utf8mb4) AS BINARY) = "
					  "CAST(CONVERT($b USING utf8mb4) AS BINARY)",
					  "a", left, "b", right);
}

/* It has no "truncate", since TRUNCATE would commit. */
const Dialect mydb_dialect = {.quote = '`', .literal = add_literal, .equal = equal};
