/*
 * Descriptions that plain SQL reads from the catalog, for the modes that lack the extension, and
 * the records that lead from one to the next. Their "notes" hold, each by attnum or OID:
 *
 *   leaves     the relations that store the rows, with their files and partition bounds; under
 *              wal2json, "unchecked" marks one in which a NULL may stand for NaN or Infinity
 *   generated  "stored", or a digest of a virtual column's expression
 *   versions   the transaction that last altered each column
 *   missing    what rows older than a column read in it, or false if partitions disagree
 */
#ifndef SOURCE_POSTGRES_OUTLINE_H
#define SOURCE_POSTGRES_OUTLINE_H

#include "source/postgres/server.h"

/* Yields one description for each table, and ends in a WHERE clause on pg_class c. */
extern const char outline_sql[];

/* What is known about a change from elsewhere, since two descriptions cannot show it. */
typedef struct ChangeHints
{
	bool rewritten;		   /* which erases the value that old rows have in a new column */
	const json_t *altered; /* has the names of the columns whose values may have been recomputed */
	const json_t *created; /* for each new relation's OID, whether it has rows already */
} ChangeHints;

json_t *outline_note(const Description *table, const char *note, uint32_t number);

/* The digest of a virtual column's expression; NULL for any other column. */
const char *outline_virtual(const Description *table, const Column *column);

/* Whether a snapshot, as "xmin:xmax:running,...", is of a time when the transaction had ended. */
bool outline_sees(const char *snapshot, int64_t xid);

/* Like server_open, with copies that check the catalog without the extension. */
Server *outline_open(const void *ctx, const ReadMode *mode, const Config *config, const char *slot,
					 Error *error);
bool outline_describe(Source *source, Snapshot *snapshot, DescriptionVisitor visit, void *argument,
					  Error *error);

/* The same for one table, which is not visited if it is gone. */
MUST_CHECK bool outline_describe_table(Pq *pq, uint32_t oid, DescriptionVisitor visit,
									   void *argument, Error *error);

/* These return new "ddl" records. A creation with no cause is that of a table that was there. */
json_t *outline_change(const Description *old, const Description *new, ChangeHints hints);
json_t *outline_creation(const Description *table, const char *cause, bool has_rows);
json_t *outline_drop(const Description *table, const char *cause);

/* A leaf, as records describe a partition. */
json_t *outline_partition(const Description *table, uint32_t leaf);

/* Whether the text of stored values differs, through a renamed label or an altered composite. */
bool outline_respells(const Description *old, const Description *new);

/* Whether a leaf has a new file: it has been rewritten or truncated. */
bool outline_refiled(const Description *old, const Description *new);

/* Whether a leaf that both have may since have come to take the rows of one that has left. */
bool outline_may_inherit(const Description *old, const Description *new, uint32_t leaf);

json_t *outline_compare(const Description *old, const Description *new, const char *cause);

#endif
