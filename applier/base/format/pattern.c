#include "base/format/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/buffer.h"

struct Pattern
{
	pcre2_code *code;
};

static int
pattern_free(Pattern *pattern)
{
	pcre2_code_free(pattern->code);
	return 0;
}

Pattern *
pattern_compile(const void *ctx, const char *text, Error *error)
{
	const uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_DOTALL;
	int failure;
	PCRE2_SIZE offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR) text, PCRE2_ZERO_TERMINATED, options, &failure, &offset, NULL);

	if (code == NULL)
	{
		PCRE2_UCHAR cause[256];

		pcre2_get_error_message(failure, cause, sizeof(cause));
		error_format(error, ERROR_USAGE, "invalid pattern \"%s\": %s at offset %zu", text,
					 (const char *) cause, offset);
		return NULL;
	}

	Pattern *pattern = NEW(ctx, Pattern);

	pattern->code = code;
	talloc_set_destructor(pattern, pattern_free);
	return pattern;
}

/* The caller frees *data. */
static Match
match(const Pattern *pattern, const char *subject, pcre2_match_data **data)
{
	*data = memory_check(pcre2_match_data_create_from_pattern(pattern->code, NULL));

	int result =
		pcre2_match(pattern->code, (PCRE2_SPTR) subject, strlen(subject), 0, 0, *data, NULL);

	if (result == PCRE2_ERROR_NOMATCH)
		return MATCH_NO;
	return result > 0 ? MATCH_YES : MATCH_UNKNOWN;
}

Match
pattern_matches(const Pattern *pattern, const char *subject)
{
	pcre2_match_data *data;
	Match result = match(pattern, subject, &data);

	pcre2_match_data_free(data);
	return result;
}

size_t
pattern_size(const Pattern *pattern)
{
	size_t size = 0;

	pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &size);
	return size;
}

int
pattern_count_captures(const Pattern *pattern)
{
	uint32_t count = 0;

	pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &count);
	return (int) count;
}

char *
pattern_expand(const void *ctx, const Pattern *pattern, const char *subject, const char *template)
{
	pcre2_match_data *data;
	Buffer out = buffer_make(ctx);

	if (match(pattern, subject, &data) != MATCH_YES)
	{
		pcre2_match_data_free(data);
		return NULL;
	}
	for (const char *at = template; *at; at++)
	{
		if (at[0] == '$' && isdigit((unsigned char) at[1]))
		{
			size_t group = (size_t) (*++at - '0');
			const PCRE2_SIZE *span = pcre2_get_ovector_pointer(data) + 2 * group;

			if (group < pcre2_get_ovector_count(data) && span[0] != PCRE2_UNSET)
				buffer_add(&out, subject + span[0], span[1] - span[0]);
			continue;
		}
		at += at[0] == '$' && at[1] == '$';
		buffer_add_byte(&out, *at);
	}
	pcre2_match_data_free(data);
	return buffer_text(&out);
}
