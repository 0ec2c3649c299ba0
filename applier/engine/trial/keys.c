/* A trial's second part: keys that a server may take for one another. */
#include "engine/trial/parts.h"

#define MOST_KEYS 12

static const char *const texts[MOST_KEYS] = {"a",	   "A",			 "a ",		   "a  ",
											 "\u00e1", "a\u0301",	 "\uff41",	   "ss",
											 "\u00df", "\U0001F9AD", "\U0001F9AC", " "};
static const char *const bytes[MOST_KEYS] = {"\\x61",	"\\x41",	 "\\x6100",
											 "\\x6120", "\\x610000", "\\x00"};

/* The first is found by itself and others together, while those that look like them stay. */
static bool
write_keys(Scratch *scratch, ScratchRow *rows, int count, Error *error)
{
	if (!scratch_write(scratch, CHANGE_INSERT, rows + 1, count - 1, error))
		return false;
	rows[0].values[2] = "1";
	if (!scratch_write(scratch, CHANGE_UPDATE, rows, 1, error))
		return false;
	for (int i = 2; i < count; i++)
		rows[i].values[2] = "2";
	return scratch_write(scratch, CHANGE_UPDATE, rows + 2, count - 2, error) &&
		   scratch_write(scratch, CHANGE_DELETE, rows + 2, 1, error);
}

/* With no key, all of a row's values find it. One of two rows that are the same has to stay. */
static bool
write_keyless(Scratch *scratch, ScratchRow *rows, int count, Error *error)
{
	return scratch_write(scratch, CHANGE_INSERT, rows, count, error) &&
		   scratch_write(scratch, CHANGE_DELETE, rows + 1, 2, error) &&
		   scratch_write(scratch, CHANGE_DELETE, rows, 1, error);
}

static bool
try_type(Scratch *scratch, const char *type, const char *const *keys, bool has_key, Error *error)
{
	TargetTable *table = scratch_shape(scratch, false);
	const TargetColumn key = *scratch_add_column(scratch, table, 1, "k", type, has_key);
	const char *subject = text_format(scratch, "%s that look alike, in %s as %s",
									  has_key ? "keys" : "rows with no key", type, key.type);
	ScratchRow rows[MOST_KEYS] = {0};
	int count = 0;

	scratch_add_column(scratch, table, 2, "n", "integer", false);
	for (int i = 0; i < MOST_KEYS && keys[i]; i++)
		if (scratch_fits(scratch, &key, keys[i]))
			rows[count++] = (ScratchRow){{NULL, keys[i], "0"}};

	/* A type rule may have named a type for which these are no values. */
	if (count < 3)
		return true;
	if (!scratch_create(scratch, table, error) ||
		!scratch_write(scratch, CHANGE_INSERT, rows, 1, error))
		return scratch_note_refusal(scratch, subject, error);
	if (!(has_key ? write_keys : write_keyless)(scratch, rows, count, error))
	{
		/* A duplicate, or a count that is wrong, which has no code. */
		if (error->kind != ERROR_REJECTED ||
			(error->code[0] && !text_starts_with(error->code, SQLSTATE_INTEGRITY)))
			return scratch_note_refusal(scratch, subject, error);
		scratch_note(scratch, subject,
					 text_format(scratch, "it takes two of them for one: %s", error->message));
		return true;
	}
	if (!scratch_read(scratch, error))
		return scratch_note_refusal(scratch, subject, error);
	scratch_note(scratch, subject, scratch_difference(scratch, 2));
	return true;
}

bool
try_keys(Scratch *scratch, Error *error)
{
	return try_type(scratch, "text", texts, true, error) &&
		   try_type(scratch, "character varying(20)", texts, true, error) &&
		   try_type(scratch, "bytea", bytes, true, error) &&
		   try_type(scratch, "text", texts, false, error);
}
