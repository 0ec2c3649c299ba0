/* The read mode wal2json: rows that name their table and columns, and nothing about the schema. */
#ifndef SOURCE_WAL2JSON_WAL2JSON_H
#define SOURCE_WAL2JSON_WAL2JSON_H

#include "base/format/json_scan.h"
#include "source/translate/translator.h"

/* One column of a row. */
typedef struct Cell
{
	const char *name;
	const char *type; /* NULL if it could not be read */
	uint32_t type_oid;
	int attnum; /* 0 in an identity */
	bool is_optional;
	Value value;
} Cell;

typedef struct Cells
{
	Cell *items;
	int count;
} Cells;

/* A table as it was last read. The names of its partitions, which may be thousands, share it. */
typedef struct Present
{
	uint32_t oid;
	Description *table; /* NULL if it is gone */
	char *snapshot;		/* that was taken before the read */
	UT_hash_handle hh;
} Present;

/* A name that rows have had, and what the catalog said of it when it was last asked. */
typedef struct Name
{
	char *key;
	const char *schema;
	const char *table;

	char *snapshot;
	char *fingerprint; /* changes when the relation or an enum does */
	uint32_t holder;   /* the relation that has the name now; 0 if none does */
	uint32_t root;
	uint32_t held_since; /* a transaction */
	uint32_t written_by; /* the transaction that last wrote its row of pg_class */
	uint32_t file;
	int lookups; /* of single rows, since that snapshot */

	/* The rest is valid for one generation of the translator. */
	int64_t generation;
	TranslatedTable *known; /* the table that, or one of whose leaves, last had the name */
	uint32_t leaf;
	Description *present; /* that table, or else the holder's root, as it is now; NULL if gone */
	char *borrowed_at;	  /* if it was read for another name, the snapshot that it is good for */
	bool is_behind;		  /* they differ in a way that rows do not show */
	char *searched_at; /* the snapshot in which the table was last searched for NaN and Infinity */
	bool has_nonfinite;
	bool has_lost_rows;	 /* by the time of that search, as through TRUNCATE */
	bool is_too_large;	 /* to search */
	int64_t next_lookup; /* after a look-up has timed out, none is tried until this time */

	Position truncated_in; /* the last transaction that truncated it */
	int64_t inserts;	   /* since then */
	UT_hash_handle hh;
} Name;

typedef struct Wal2json
{
	Translator translator;
	Name *names;
	Present *presents;
	Position suspected_in;	/* the last transaction with rows of a table that could not be told */
	uint32_t truncated;		/* the table whose leaves' own messages are to follow */
	bool has_truncates;		/* in the open transaction */
	int64_t next_lock_wait; /* until this time, no look-up waits for a locked table */
	Buffer text;
	void *scratch; /* lasts for one message */
} Wal2json;

Stream *wal2json_open_stream(Source *source, const void *ctx, bool scratch, Error *error);
bool wal2json_read_begin(const Delivery *delivery, Begin *begin, Error *error);

/* Sets *found to the name if its rows are those of its known table, and otherwise to NULL. */
MUST_CHECK bool wal2json_resolve(Wal2json *wal2json, const char *schema, const char *table,
								 Name **found, Error *error);

/* Sends any change of columns that a new row shows. Clears *fits if the row cannot be explained. */
MUST_CHECK bool wal2json_infer(Wal2json *wal2json, Name *name, Cells row, bool is_insert,
							   bool *fits, Error *error);

/* Puts back the NaN and Infinity that came as null. Clears *fits if only a copy can. */
MUST_CHECK bool wal2json_restore_numbers(Wal2json *wal2json, Name *name, Row *row, bool *fits,
										 Error *error);

/* After a TRUNCATE of that leaf or, for 0, of the whole table: no unchecked NULL is left in it. */
void wal2json_forget_unchecked(Wal2json *wal2json, TranslatedTable *known, uint32_t leaf);

/* At a commit: notes the new files that the transaction's TRUNCATEs fully account for. */
MUST_CHECK bool wal2json_explain_files(Wal2json *wal2json, Error *error);

/* Whether the snapshot, which may be NULL, is of a time when the transaction had ended. */
bool wal2json_sees(const char *snapshot, uint32_t xid);

/* Whether one transaction took its number before another. */
static inline bool
xid_precedes(uint32_t a, uint32_t b)
{
	return (int32_t) (a - b) < 0;
}

#endif
