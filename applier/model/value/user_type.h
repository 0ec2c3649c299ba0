/* Questions about the types that a description lists: enums, domains, composites and so on. */
#ifndef MODEL_VALUE_USER_TYPE_H
#define MODEL_VALUE_USER_TYPE_H

#include "model/description.h"
#include "model/value/type.h"

/* The entry for the type, or NULL if it is one of PostgreSQL's own. */
json_t *user_type_find(const json_t *types, uint32_t oid);

/* An enum may have thousands of labels, so they are found by OID in an index. The type may be NULL.
 */
const json_t *user_type_index_labels(const void *ctx, const json_t *type);

/* The indexed label that has the same OID as this one, or NULL. */
const json_t *user_type_find_label(const json_t *index, const json_t *label);

/* What is under any domains. */
TypeReference user_type_base(const json_t *types, TypeReference type);
Semantic user_type_semantic(const json_t *types, TypeReference type);

/* The type that stands for it on another PostgreSQL server, or NULL if none can. */
const char *user_type_portable(const void *ctx, const json_t *types, TypeReference type);

/* Adds the type's entry to the array, after the entries that it needs. */
void user_type_collect(const json_t *types, uint32_t oid, json_t *collected);

/* What a change of the types themselves did to the text of a column's values. */
typedef struct TypeDrift
{
	TextList from; /* renamed labels */
	TextList to;
	bool reshaped; /* a composite type gained or lost an attribute */
} TypeDrift;

TypeDrift user_type_drift(const void *ctx, const json_t *old, const json_t *new, uint32_t oid);

#endif
