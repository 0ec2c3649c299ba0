/*
 * Under "schema: full", a PostgreSQL target's state lists the objects that follow the source's.
 * driftline may drop those, and leaves all others alone. The driver and the mirror both go by the
 * list, in SQL, so that an entry commits with its object.
 *
 * An entry's key is "made/NAME#SCOPE". An object that is part of a table has only its own name in
 * NAME, which a rename of the table leaves as it is, and the table's mapping in SCOPE.
 */
#ifndef MODEL_MADE_H
#define MODEL_MADE_H

#define MADE_PREFIX "made/"

/* What has had to give up its name is called this, with its OID, until it is dropped. */
#define MADE_STALE "driftline_stale_"

/* The NAME of the object with that catalog and OID. */
#define MADE_NAME(catalog, object)                                                                  \
	"(SELECT a.type || '/' || CASE WHEN a.type ~ '^(table constraint|trigger|policy|rule|index)$' " \
	"THEN a.object_names[cardinality(a.object_names)] "                                             \
	"ELSE array_to_string(a.object_names || a.object_args, '.') END "                               \
	"FROM pg_identify_object_as_address(" catalog ", " object ", 0) AS a)"

/* A condition: the list of pipeline $1 has that object. */
/* clang-format off */
#define MADE_HAS(catalog, object) \
	"(SELECT made.name ~ '[/.]" MADE_STALE "\\d+$' OR EXISTS (SELECT FROM driftline.state " \
	"WHERE pipeline = $1 AND key >= '" MADE_PREFIX "' || made.name || '#' COLLATE \"C\" " \
	"AND key < '" MADE_PREFIX "' || made.name || '$' COLLATE \"C\") " \
	"FROM " MADE_NAME(catalog, object) " AS made (name))"
/* clang-format on */

#endif
