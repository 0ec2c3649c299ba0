/* NUL-terminated UTF-8 strings. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/memory.h"

typedef struct TextList
{
	char **items;
	int count;
} TextList;

/* A number in decimal, as for the key of a document or the parameter of a query. */
typedef struct NumberText
{
	char text[24];
} NumberText;

NumberText text_of_number(int64_t number);

/* NULL is copied as NULL, and equals only NULL. */
char *text_copy(const void *ctx, const char *text);
bool text_equal(const char *a, const char *b);

char *text_slice(const void *ctx, const char *data, size_t length);
char *text_format(const void *ctx, const char *format, ...) PRINTF_LIKE(2);
char *text_replace(const void *ctx, const char *text, const char *from, const char *to);
bool text_starts_with(const char *text, const char *prefix);

/* Adds the bytes to a hash, which starts as 0. The case of ASCII letters makes no difference. */
uint32_t text_hash_folded(uint32_t hash, const char *data, size_t length);

/* The length of the longest prefix that is valid UTF-8. */
size_t text_valid_length(const char *data, size_t length);
size_t text_count_characters(const char *data, size_t length);

/* Escapes control characters and invalid bytes, so that a name cannot forge a line of output. */
char *text_printable(const void *ctx, const char *text);

/* Quotes a word for a shell command, if it needs it. */
char *text_shell_word(const void *ctx, const char *text);

/* Makes that many bytes of twice as many hex digits. Returns false if any is not one. */
bool text_decode_hex(void *bytes, const char *digits, size_t count);

/* As "12.3 MB". */
char *text_bytes(const void *ctx, double bytes);

void text_list_add(const void *ctx, TextList *list, const char *text);
TextList text_list_copy(const void *ctx, const TextList *list);
bool text_list_has(const TextList *list, const char *text);
void text_list_sort(TextList *list);
char *text_list_join(const void *ctx, const TextList *list, const char *separator);

#endif
