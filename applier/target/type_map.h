/* The tables that describe a SQL target's types, and what is looked up in them. */
#ifndef TARGET_TYPE_MAP_H
#define TARGET_TYPE_MAP_H

#include "model/value/type.h"

/* One of the server's types, where it differs from PostgreSQL's of that name. */
typedef struct VendorType
{
	const char *name; /* as type_parse spells it; " char" follows if its length says so */
	const char *like; /* PostgreSQL's type of the same kind, with the modifiers that go unsaid */
	unsigned limits;
	bool is_synonym; /* the server takes it for "like", which is then one of its own */

	/* The rest is for the warehouse family. */
	bool ignores_padding;
	const char *input;	/* a value from $value, which is text, or a binary constant's hex digits */
	const char *output; /* $value as text */
	const char *equal;	/* $a and $b are, if "=" is not exact or not there */
	const char *cast;	/* $value as this type, if CAST will not do */
	const char *empty;	/* the empty value, if a parameter cannot stand for it */
	const char *suffix; /* follows the type in a column's definition */
} VendorType;

/* The type for a source type with a length. */
typedef struct SizedType
{
	const char *pattern; /* with $length, or with $precision and $scale */
	int32_t most;
	int32_t factor;		/* the most that a character counts for */
	int32_t most_scale; /* 0 if it is the same as the precision's */
} SizedType;

/* A column's type, to both the engine and the server. */
typedef struct Form
{
	Type type;
	const VendorType *own;
} Form;

/* For "parse_type". The list ends with a zeroed item. */
Form type_map_parse(const VendorType *types, const char *sql);

/*
 * For "map_type", with an item for each Semantic. Returns NULL for a type with no length or no
 * item, and "text" if the length is more than the server allows.
 */
const char *type_map_sized(const void *ctx, const SizedType *types, const char *text,
						   Semantic semantic, const Type *source);

#endif
