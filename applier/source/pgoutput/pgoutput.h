/* The read mode pgoutput: rows from PostgreSQL's own plugin, and schema changes from signals. */
#ifndef SOURCE_PGOUTPUT_PGOUTPUT_H
#define SOURCE_PGOUTPUT_PGOUTPUT_H

#include "source/translate/translator.h"

typedef struct Pgoutput
{
	Translator translator;
	struct Published *relations;
	Position first_write; /* of the open transaction */
	Value *space;
	const char *key; /* that signs the signals; read when the first one comes */

	json_t *rewrites; /* by table: the rewrite signals of the running statement */
	json_t *doubted;  /* the tables to ask the source about, once the transaction has ended */
	bool doubts_all;
	json_t *asked_at;	/* by table: the source's position when we last asked */
	int64_t last_alias; /* the last transaction that altered a type or a schema */
} Pgoutput;

Stream *pgoutput_open_stream(Source *source, const void *ctx, bool scratch, Error *error);
bool pgoutput_read_begin(const Delivery *message, Begin *begin, Error *error);

/* Takes the content of a logical message that claims to be a signal, and ignores a forged one. */
MUST_CHECK bool pgoutput_message(Pgoutput *pgoutput, Value content, Error *error);

/* Takes the body of a signal. */
MUST_CHECK bool pgoutput_signal(Pgoutput *pgoutput, Value body, Error *error);

/* Whether the signal's view of the catalog includes that transaction, or that description. */
bool pgoutput_follows(const json_t *signal, int64_t xid);
bool pgoutput_is_fresh(const json_t *signal, const Description *known);

/* Both have the source describe the table again. The second also has it copied. */
void pgoutput_want_look(Pgoutput *pgoutput, uint32_t oid);
void pgoutput_doubt(Pgoutput *pgoutput, uint32_t oid);

/* Doubts the recalled tables whose leaves are unsure. It needs an open transaction. */
void pgoutput_doubt_unsure(Pgoutput *pgoutput);

/* Waits until the transaction is visible. A commit is in the WAL a moment before it is. */
MUST_CHECK bool pgoutput_await_commit(const Translator *translator, Error *error);

/* Asks the source about the tables that the transaction has left in doubt. */
MUST_CHECK bool pgoutput_ask(Pgoutput *pgoutput, Error *error);

#endif
