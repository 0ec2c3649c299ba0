/* The configuration file as a tree of nodes, and errors that point into it. */
#ifndef CONFIG_NODE_H
#define CONFIG_NODE_H

#include "base/error.h"
#include "base/text.h"

typedef enum NodeKind
{
	NODE_NULL,
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP,
} NodeKind;

typedef struct Node
{
	NodeKind kind;
	const char *key; /* in the map above; NULL in a list */
	int line;		 /* of the key, if there is one */
	bool merged;	 /* it came through "<<", so it yields to a key in another letter case */

	const char *text;	 /* with its variables expanded */
	const char *written; /* without: the only form that a message may show */
	int text_line;

	struct Node *children;
	int count;
	size_t size; /* what reader_charge has counted for it, and counts again for each alias */
} Node;

typedef struct Reader
{
	const void *ctx;	 /* for the configuration */
	const void *scratch; /* for what is not needed after reading */
	const char *path;
	TextList variables; /* the names of those that were expanded */
	Error *error;
	size_t size;
} Reader;

/* Sets the error, as "FILE:LINE: cause", and yields false. */
#define reader_fail(reader, line, ...) (reader_format(reader, line, __VA_ARGS__), error_false())
void reader_format(Reader *reader, int line, const char *format, ...) PRINTF_LIKE(3);

/* Counts memory that the file asks for beyond its own text, and fails past the limit on that. */
MUST_CHECK bool reader_charge(Reader *reader, int line, size_t size);

/* Makes another module's error a usage error, and takes the values of variables out of it. */
void reader_adopt_error(Reader *reader);

/* Adopts another module's error, and says where in the file it is. Returns false. */
bool reader_locate_error(Reader *reader, int line);

/* Fails with: unknown WHAT "word", and a hint with the nearest and all valid words. */
bool reader_unknown(Reader *reader, int line, const char *what, const char *word,
					const TextList *valid);

/* The start of the text, up to where a password could begin if it is a misplaced URL. */
const char *reader_show(const Reader *reader, const char *text);

/* Requires text that is not empty, and copies it for the configuration. NULL reads as NULL. */
MUST_CHECK bool node_text(Reader *reader, const Node *node, const char **text);

/* The same for a file's name. One that is relative starts at the configuration's folder. */
MUST_CHECK bool node_path(Reader *reader, const Node *node, const char **path);

/* For a key that takes a list, or one item by itself. An item bears that key, for messages. */
int node_count_items(const Node *node);
Node node_item(const Node *node, int index);

MUST_CHECK bool node_flag(Reader *reader, const Node *node, bool *flag);

/* Requires a whole number from 1 to the limit. NULL leaves *count as it is. */
MUST_CHECK bool node_count(Reader *reader, const Node *node, int limit, int *count);

/* Finds the text among the words, in any letter case. */
MUST_CHECK bool node_word(Reader *reader, const Node *node, const char *what, const TextList *words,
						  int *index);

/* Requires a map whose keys the user chooses, or no value. "of" says what it maps. */
MUST_CHECK bool node_map(Reader *reader, const Node *node, const char *of);

/* The same, where the keys are values rather than names, and so may be empty. */
MUST_CHECK bool node_value_map(Reader *reader, const Node *node, const char *of);

typedef struct Field
{
	const char *key;
	const Node **node; /* set to NULL if the key is missing */
	bool required;
} Field;

/* Requires a map with no other keys, in any letter case. The fields end with an empty one. */
MUST_CHECK bool node_fields(Reader *reader, const Node *node, const char *what,
							const Field *fields);

#endif
