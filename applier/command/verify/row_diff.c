#include "command/verify/row_diff.h"

#include <errno.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/format/digest.h"
#include "base/os/scratch_file.h"

/* Rows are dealt into piles by a digit of their key's digest, until a pile fits in memory. */
#define PILES 16
#define PILE_BYTES ((size_t) 32 * 1024 * 1024)
#define KEY_DIGITS 32
#define CONTENT_DIGITS 16

typedef struct Identity
{
	int32_t table;
	char key[KEY_DIGITS];
} Identity;

/* Its label follows it in the file. */
typedef struct Card
{
	Identity identity;
	char content[CONTENT_DIGITS];
	uint16_t side;
	uint16_t label_length;
} Card;

struct RowDiff
{
	int depth;
	FILE *piles[PILES];
	size_t counts[PILES];
	size_t bytes[PILES]; /* of memory, at most, that summing would take */
};

typedef struct Sum
{
	Card first;
	int64_t surplus; /* source rows less target rows */
	bool differs;
	bool in_flight;
	UT_hash_handle hh;
	char label[];
} Sum;

static int
row_diff_free(RowDiff *row_diff)
{
	for (int i = 0; i < PILES; i++)
		if (row_diff->piles[i])
			fclose(row_diff->piles[i]);
	return 0;
}

RowDiff *
row_diff_new(const void *ctx)
{
	RowDiff *row_diff = NEW(ctx, RowDiff);

	talloc_set_destructor(row_diff, row_diff_free);
	return row_diff;
}

static bool
deal(RowDiff *row_diff, const Card *card, const char *label, Error *error)
{
	char digit = card->identity.key[row_diff->depth];
	int pile = digit <= '9' ? digit - '0' : digit - 'a' + 10;

	if (!row_diff->piles[pile] && !(row_diff->piles[pile] = scratch_file_open(error)))
		return false;
	row_diff->counts[pile]++;
	row_diff->bytes[pile] += sizeof(Sum) + card->label_length;
	return (fwrite(card, sizeof(Card), 1, row_diff->piles[pile]) == 1 &&
			fwrite(label, 1, card->label_length, row_diff->piles[pile]) == card->label_length) ||
		   scratch_file_fail(error);
}

bool
row_diff_add(RowDiff *row_diff, const RowDiffRow *row, Error *error)
{
	Card card = {.identity.table = row->table,
				 .side = row->side,
				 .label_length = strnlen(row->label, UINT16_MAX)};

	memcpy(card.identity.key, digest_of(row->key->data, row->key->length).hex, KEY_DIGITS);
	if (row->content)
		memcpy(card.content, digest_of(row->content->data, row->content->length).hex,
			   CONTENT_DIGITS);
	return deal(row_diff, &card, row->label, error);
}

static bool
read_card(FILE *pile, Card *card, char *label, Error *error)
{
	errno = EIO;
	return clock_check_stop(error) &&
		   ((fread(card, sizeof(Card), 1, pile) == 1 &&
			 fread(label, 1, card->label_length, pile) == card->label_length) ||
			scratch_file_fail(error));
}

static void
add_to_sum(Sum **sums, Arena *arena, const Card *card, const char *label)
{
	Sum *sum;

	HASH_FIND(hh, *sums, &card->identity, sizeof(Identity), sum);
	if (sum == NULL)
	{
		sum = arena_alloc(arena, sizeof(Sum) + card->label_length + 1);
		*sum = (Sum){.first = *card};
		*(char *) mempcpy(sum->label, label, card->label_length) = '\0';
		HASH_ADD(hh, *sums, first.identity, sizeof(Identity), sum);
	}
	sum->surplus += (card->side == SIDE_SOURCE) - (card->side == SIDE_TARGET);
	sum->differs |= memcmp(sum->first.content, card->content, CONTENT_DIGITS) != 0;
	sum->in_flight |= card->side == SIDE_IN_FLIGHT;
}

static void
report(const Sum *sum, FindingVisitor visit, void *argument)
{
	int table = sum->first.identity.table;

	if (sum->in_flight)
		visit(argument, table, FINDING_IN_FLIGHT, sum->label, 1);
	else if (sum->surplus != 0)
		visit(argument, table, sum->surplus > 0 ? FINDING_MISSING : FINDING_EXTRA, sum->label,
			  sum->surplus > 0 ? sum->surplus : -sum->surplus);
	else if (sum->differs)
		visit(argument, table, FINDING_DIFFERENT, sum->label, 1);
}

static bool
finish_pile(RowDiff *row_diff, int pile, FindingVisitor visit, void *argument, Error *error)
{
	/* A pile that stays large this deep is copies of a few rows, which take no room. */
	bool is_large = row_diff->bytes[pile] > PILE_BYTES && row_diff->depth < KEY_DIGITS / 4;
	RowDiff *finer = row_diff_new(row_diff);
	Arena *arena = arena_new(finer);
	char *label = NEW_ARRAY(finer, char, UINT16_MAX);
	bool ok = fseek(row_diff->piles[pile], 0, SEEK_SET) == 0 || scratch_file_fail(error);
	Sum *sums = NULL;
	Card card;

	finer->depth = row_diff->depth + 1;
	for (size_t i = 0; ok && i < row_diff->counts[pile]; i++)
	{
		ok = read_card(row_diff->piles[pile], &card, label, error) &&
			 (!is_large || deal(finer, &card, label, error));
		if (ok && !is_large)
			add_to_sum(&sums, arena, &card, label);
	}
	for (const Sum *sum = sums; sum && ok; sum = sum->hh.next)
		report(sum, visit, argument);
	HASH_CLEAR(hh, sums);
	fclose(row_diff->piles[pile]);
	row_diff->piles[pile] = NULL;
	ok = ok && row_diff_finish(finer, visit, argument, error);
	talloc_free(finer);
	return ok;
}

bool
row_diff_finish(RowDiff *row_diff, FindingVisitor visit, void *argument, Error *error)
{
	for (int pile = 0; pile < PILES; pile++)
		if (row_diff->piles[pile] && !finish_pile(row_diff, pile, visit, argument, error))
			return false;
	return true;
}
