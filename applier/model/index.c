#include "model/index.h"

#include <ctype.h>
#include <strings.h>

/* With the mark, this fits the shortest limit of any target. */
#define NAME_BYTES 48

void
index_load(SourceIndexes *indexes, const json_t *saved)
{
	SourceIndex *index = APPEND(indexes, indexes->items, indexes->count);

	*index = (SourceIndex){
		.table = (uint32_t) document_integer(saved, "table"),
		.name = text_copy(indexes, document_text(saved, "name")),
		.is_unique = document_flag(saved, "unique"),
		.is_identity = document_flag(saved, "identity"),
		.has_code = document_flag(saved, "has_code"),
		.oddity = text_copy(indexes, document_text(saved, "oddity")),
		.definition = text_copy(indexes, document_text(saved, "definition")),
		.form = text_copy(indexes, document_text(saved, "form")),
		.extensions = document_own(indexes, json_deep_copy(json_object_get(saved, "extensions"))),
	};
	DOCUMENT_EACH(column, saved, "columns")
	{
		*APPEND(indexes, index->columns, index->ncolumns) = (IndexColumn){
			(int) document_integer(column, "attnum"),
			text_copy(indexes, document_text(column, "name")), document_flag(column, "descends")};
		index->nkey += document_flag(column, "in_key");
	}
}

const SourceIndex *
index_find_first(const SourceIndexes *indexes, uint32_t table)
{
	int low = 0;

	for (int high = indexes->count; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (indexes->items[middle].table < table)
			low = middle + 1;
		else
			high = middle;
	}
	return indexes->items ? indexes->items + low : NULL;
}

char *
index_marked_name(const void *ctx, const Index *index)
{
	size_t length = text_valid_length(index->name, strnlen(index->name, NAME_BYTES));

	return text_format(ctx, "%.*s" INDEX_MARK "%s", (int) length, index->name, index->signature);
}

char *
index_read_mark(const void *ctx, const char *text)
{
	size_t length = text ? strlen(text) : 0;

	if (length < strlen(INDEX_MARK) + INDEX_SIGNATURE_LENGTH)
		return NULL;

	const char *digits = text + length - INDEX_SIGNATURE_LENGTH;

	if (strncasecmp(digits - strlen(INDEX_MARK), INDEX_MARK, strlen(INDEX_MARK)) != 0 ||
		digits[strspn(digits, "0123456789abcdefABCDEF")] != '\0')
		return NULL;

	char *signature = text_copy(ctx, digits);

	for (char *at = signature; *at; at++)
		*at = (char) tolower((unsigned char) *at);
	return signature;
}

bool
index_is_for_search(const char *name)
{
	return strncasecmp(name, SEARCH_INDEX, strlen(SEARCH_INDEX)) == 0;
}

bool
index_may_search(const TargetColumn *column)
{
	return column && column->origin == ORIGIN_SOURCE && !column->diverged;
}

Index *
index_set_find(const IndexSet *set, const char *signature)
{
	for (int i = 0; i < set->count; i++)
		if (text_equal(set->items[i].signature, signature))
			return &set->items[i];
	return NULL;
}
