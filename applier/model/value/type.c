#include "model/value/type.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct KnownType
{
	const char *spellings[5]; /* up to a NULL; the first is the one that we use */
	Semantic semantic;
} KnownType;

static const KnownType known_types[] = {
	{{"boolean", "bool"}, SEMANTIC_BOOLEAN},
	{{"smallint", "int2"}, SEMANTIC_SMALLINT},
	{{"integer", "int", "int4"}, SEMANTIC_INTEGER},
	{{"bigint", "int8"}, SEMANTIC_BIGINT},
	{{"numeric", "decimal", "dec"}, SEMANTIC_DECIMAL},
	{{"real", "float4"}, SEMANTIC_REAL},
	{{"double precision", "double", "float8", "float"}, SEMANTIC_DOUBLE},
	{{"text"}, SEMANTIC_TEXT},
	{{"character varying", "varchar"}, SEMANTIC_TEXT},
	{{"character", "char"}, SEMANTIC_CHAR},
	{{"bpchar"}, SEMANTIC_CHAR},
	{{"bytea"}, SEMANTIC_BINARY},
	{{"date"}, SEMANTIC_DATE},
	{{"time", "time without time zone"}, SEMANTIC_TIME},
	{{"timetz", "time with time zone"}, SEMANTIC_OTHER},
	{{"timestamp", "timestamp without time zone"}, SEMANTIC_TIMESTAMP},
	{{"timestamptz", "timestamp with time zone"}, SEMANTIC_TIMESTAMPTZ},
	{{"interval"}, SEMANTIC_INTERVAL},
	{{"uuid"}, SEMANTIC_UUID},
	{{"json"}, SEMANTIC_JSON},
	{{"jsonb"}, SEMANTIC_JSON},
	{{"bit varying", "varbit"}, SEMANTIC_OTHER},
};

static const char *const semantic_names[ALL_SEMANTICS] = {
	[SEMANTIC_OTHER] = "other",
	[SEMANTIC_BOOLEAN] = "boolean",
	[SEMANTIC_SMALLINT] = "smallint",
	[SEMANTIC_INTEGER] = "integer",
	[SEMANTIC_BIGINT] = "bigint",
	[SEMANTIC_DECIMAL] = "decimal",
	[SEMANTIC_REAL] = "real",
	[SEMANTIC_DOUBLE] = "double",
	[SEMANTIC_TEXT] = "text",
	[SEMANTIC_CHAR] = "char",
	[SEMANTIC_BINARY] = "binary",
	[SEMANTIC_DATE] = "date",
	[SEMANTIC_TIME] = "time",
	[SEMANTIC_TIMESTAMP] = "timestamp",
	[SEMANTIC_TIMESTAMPTZ] = "timestamptz",
	[SEMANTIC_INTERVAL] = "interval",
	[SEMANTIC_UUID] = "uuid",
	[SEMANTIC_JSON] = "json",
	[SEMANTIC_ENUM] = "enum",
	[SEMANTIC_ARRAY] = "array",
};

static int32_t
parse_modifier(const char *text, char **end)
{
	long number = strtol(text, end, 10);

	return *end == text || labs(number) > INT32_MAX / 2 ? TYPE_UNLIMITED : (int32_t) number;
}

/* Keeps the modifiers as text, unless each is a number or a length of some vendor's. */
static void
keep_modifiers(const char *at, const char *end, Type *type)
{
	size_t length = 0;
	int count = 1;
	bool has_word = false;

	for (bool is_first = true; at < end && length + 1 < sizeof(type->modifiers); at++)
	{
		if (*at == ' ')
			continue;
		has_word |= is_first && !isdigit((unsigned char) *at) && !strchr("+-*", *at);
		count += is_first = *at == ',';
		type->modifiers[length++] = (char) tolower((unsigned char) *at);
	}
	type->modifiers[length] = '\0';
	if ((count <= 2 && !has_word) || strcmp(type->modifiers, "max") == 0)
		type->modifiers[0] = '\0';
}

/* Reads "(10, 2)", and returns where it ends. */
static const char *
parse_modifiers(const char *open, Type *type)
{
	char *end;

	type->precision = parse_modifier(open + 1, &end);
	end += strspn(end, " ");
	if (*end == ',')
	{
		int32_t scale = parse_modifier(end + 1, &end);

		type->scale = scale == TYPE_UNLIMITED ? 0 : scale;
	}
	end += strcspn(end, ")");
	keep_modifiers(open + 1, end, type);
	return end;
}

static const KnownType *
find_known(const char *name)
{
	for (const KnownType *known = known_types; known < known_types + LENGTH_OF(known_types);
		 known++)
		for (const char *const *spelling = known->spellings; *spelling; spelling++)
			if (**spelling == *name && strcmp(*spelling, name) == 0)
				return known;
	return NULL;
}

static void
classify(Type *type)
{
	/* The modifier of "float" is in bits, and only chooses between the two sizes. */
	if (strcmp(type->name, "float") == 0 && type->precision != TYPE_UNLIMITED)
	{
		snprintf(type->name, sizeof(type->name), "%s",
				 type->precision <= FLT_MANT_DIG ? "real" : "double");
		type->precision = TYPE_UNLIMITED;
	}
	if (strncmp(type->name, "interval ", strlen("interval ")) == 0)
		type->semantic = SEMANTIC_INTERVAL;

	const KnownType *known = find_known(type->name);

	if (known)
	{
		memcpy(type->name, known->spellings[0], strlen(known->spellings[0]) + 1);
		type->semantic = known->semantic;
	}
	if (strcmp(type->name, "character") == 0 && type->precision == TYPE_UNLIMITED)
		type->precision = 1;
}

Type
type_parse(const char *sql)
{
	Type type = {.precision = TYPE_UNLIMITED};
	size_t length = 0;
	bool quoted = false;
	bool has_quotes = strchr(sql, '"') != NULL;

	for (const char *at = sql; *at && length + 1 < sizeof(type.name); at++)
	{
		if (*at == '"')
			quoted = !quoted;
		else if (quoted)
			type.name[length++] = *at;
		else if (*at == '(')
		{
			if (*(at = parse_modifiers(at, &type)) == '\0')
				break;
		}
		else if (*at == '[')
		{
			type.is_array = true;
			break;
		}
		else if (*at != ' ' || (length > 0 && type.name[length - 1] != ' '))
			type.name[length++] = (char) tolower((unsigned char) *at);
	}
	if (length > 0 && type.name[length - 1] == ' ')
		type.name[length - 1] = '\0';

	/* In quotes, "char" is a type of one byte. */
	if (!has_quotes)
		classify(&type);
	return type;
}

bool
type_equal(const Type *a, const Type *b)
{
	return strcmp(a->name, b->name) == 0 && a->precision == b->precision && a->scale == b->scale &&
		   a->is_array == b->is_array && strcmp(a->modifiers, b->modifiers) == 0;
}

bool
type_same(const char *a, const char *b)
{
	if (strcmp(a, b) == 0)
		return true;

	Type first = type_parse(a);
	Type second = type_parse(b);

	return type_equal(&first, &second);
}

Type
type_plain_decimal(Type type)
{
	if (type.precision == TYPE_UNLIMITED)
		return type;
	type.precision = type.scale < 0				   ? type.precision - type.scale
					 : type.precision > type.scale ? type.precision
												   : type.scale;
	type.scale = type.scale < 0 ? 0 : type.scale;
	return type;
}

bool
type_has_room(const Type *from, const Type *to)
{
	return to->precision == TYPE_UNLIMITED ||
		   (from->precision != TYPE_UNLIMITED && from->scale <= to->scale &&
			from->precision - from->scale <= to->precision - to->scale);
}

Semantic
type_semantic(const Type *type)
{
	return type->is_array ? SEMANTIC_ARRAY : type->semantic;
}

const char *
semantic_name(Semantic semantic)
{
	return semantic_names[semantic];
}

Semantic
semantic_parse(const char *name)
{
	for (int i = 0; name && i < ALL_SEMANTICS; i++)
		if (strcmp(name, semantic_names[i]) == 0)
			return (Semantic) i;
	return SEMANTIC_OTHER;
}

bool
semantic_is_integer(Semantic semantic)
{
	return semantic >= SEMANTIC_SMALLINT && semantic <= SEMANTIC_BIGINT;
}

bool
semantic_is_float(Semantic semantic)
{
	return semantic == SEMANTIC_REAL || semantic == SEMANTIC_DOUBLE;
}

bool
semantic_is_number(Semantic semantic)
{
	return semantic >= SEMANTIC_SMALLINT && semantic <= SEMANTIC_DOUBLE;
}

bool
semantic_is_moment(Semantic semantic)
{
	return semantic == SEMANTIC_DATE || semantic == SEMANTIC_TIMESTAMP ||
		   semantic == SEMANTIC_TIMESTAMPTZ;
}
