#include "base/format/suggest.h"

#include <ctype.h>
#include <strings.h>

#define LONGEST_WORD 48
#define SHORTEST_PREFIX 3

static bool
same_letter(char a, char b)
{
	return tolower((unsigned char) a) == tolower((unsigned char) b);
}

static size_t
smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* How many letters must be added, removed, replaced or swapped with a neighbour. */
static size_t
count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};

	for (size_t i = 0; i <= a_length; i++)
		edits[i][0] = i;
	for (size_t j = 0; j <= b_length; j++)
		edits[0][j] = j;
	for (size_t i = 1; i <= a_length; i++)
		for (size_t j = 1; j <= b_length; j++)
		{
			size_t best = smaller(edits[i - 1][j], edits[i][j - 1]) + 1;

			best = smaller(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
				same_letter(a[i - 2], b[j - 1]))
				best = smaller(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	return edits[a_length][b_length];
}

/* Returns SIZE_MAX if over a third of the letters differ, unless one word starts the other. */
static size_t
distance(const char *word, const char *candidate)
{
	size_t word_length = strlen(word);
	size_t candidate_length = strlen(candidate);

	if (word_length > LONGEST_WORD || candidate_length > LONGEST_WORD)
		return SIZE_MAX;

	size_t edits = count_edits(word, word_length, candidate, candidate_length);
	size_t shared = smaller(word_length, candidate_length);
	bool is_prefix = shared >= SHORTEST_PREFIX && strncasecmp(word, candidate, shared) == 0;

	return is_prefix || 3 * edits <= word_length + candidate_length - shared ? edits : SIZE_MAX;
}

const char *
suggest_nearest(const char *word, const TextList *candidates)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (int i = 0; i < candidates->count; i++)
	{
		size_t edits = distance(word, candidates->items[i]);

		if (edits < least)
		{
			least = edits;
			nearest = candidates->items[i];
		}
	}
	return nearest;
}
