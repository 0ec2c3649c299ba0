/*
 * A stream from another output plugin, turned into driftline's records. Such a plugin does not
 * describe tables, so the translator starts from the descriptions that the target has stored.
 */
#ifndef SOURCE_TRANSLATE_TRANSLATOR_H
#define SOURCE_TRANSLATE_TRANSLATOR_H

#include <uthash.h>

#include "source/postgres/outline.h"

typedef struct TranslatedTable
{
	uint32_t oid;
	Description *description;
	Position stale_in; /* the last transaction in which it was said to be stale */
	UT_hash_handle hh;
} TranslatedTable;

typedef struct Translator Translator;

/* Takes one message of the plugin's. */
typedef bool (*Translate)(Translator *translator, const Delivery *message, Error *error);

/* The first member of the mode's own stream. */
struct Translator
{
	Server *server;
	Stream *stream;
	Translate translate;
	bool is_scratch;

	TranslatedTable *tables;
	struct TranslatedLeaf *leaves;
	int64_t generation; /* counts the changes to those two */

	Begin begin; /* its position is 0 between transactions */
	bool has_begun;
	Position ended;
	bool wants_scan;
	bool recalls_unsure; /* a table has been recalled whose leaves are unsure */
	Buffer out;
};

/* Takes over the zeroed translator, and frees it on failure. */
Stream *translator_open(Translator *translator, Source *source, bool scratch, Translate translate,
						Error *error);

/* For the destructor of the mode's stream. */
void translator_close(Translator *translator);

void translator_recall(Stream *stream, const Description *table);
bool translator_start(Stream *stream, Position from, Error *error);
bool translator_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error);
bool translator_confirm(Stream *stream, Position durable, bool ask_position, Error *error);

/* These four functions, as entries of a ReadMode. */
#define TRANSLATOR_ENTRIES                                                \
	.stream.recall = translator_recall, .stream.start = translator_start, \
	.stream.read = translator_read, .stream.confirm = translator_confirm

bool translator_selects(const Translator *translator, const char *qualified);
TranslatedTable *translator_find(const Translator *translator, uint32_t oid);
TranslatedTable *translator_find_leaf(const Translator *translator, uint32_t leaf);
TranslatedTable *translator_remember(Translator *translator, const Description *table);
void translator_forget(Translator *translator, TranslatedTable *table);

/* A transaction's begin is sent with its first record, and an empty one not at all. */
void translator_commit(Translator *translator, Position end);
void translator_row(Translator *translator, const Row *row);

/* Sends a record about a table, and takes over the caller's reference to it. */
void translator_record(Translator *translator, json_t *record);

/* Sends the truncation of one leaf or, for 0, of the whole table. */
void translator_truncate(Translator *translator, const TranslatedTable *table, uint32_t leaf);

/* Says that the stream lacks changes to the table, which only a copy can bring. */
void translator_stale(Translator *translator, TranslatedTable *table);

#endif
