/* One call of a driver's "scan_keys". */
#ifndef TARGET_KEY_PAGE_H
#define TARGET_KEY_PAGE_H

#include "target/sql.h"

typedef struct KeyPage
{
	KeyScan *scan;
	TargetTable *keys; /* the table with only the columns of its key, in the key's order */
	int count;		   /* of the rows that have been visited */
	char *end;		   /* the next place */

	const TargetTable *table;
	int *indexes;
	Value *row;
	RowVisitor visit;
	void *argument;
} KeyPage;

KeyPage *key_page_new(const void *ctx, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					  void *argument);

/* A RowVisitor for the rows of "keys", which passes each on as a row of the whole table. */
bool key_page_visit(void *page, Value *key, Error *error);

/* A RowVisitor that makes that key the page's end; and the values of such a place. */
bool key_page_end_at(void *page, Value *key, Error *error);
TextList key_page_values(const KeyPage *page, const char *place);

/* Moves the scan on to the page's end. Returns true. */
bool key_page_turn(const KeyPage *page);

/* Scans the table, with that SQL after the FROM clause. */
typedef bool (*ScanWhere)(Target *target, const TargetTable *table, const char *clauses,
						  RowVisitor visit, void *argument, Error *error);

/* Reads and turns the page, in the server's order of that many of the key's first columns. */
MUST_CHECK bool key_page_read(KeyPage *page, Target *target, const Dialect *dialect, int ordered,
							  ScanWhere scan, Error *error);

#endif
