/*
 * The file holds 128 bits of each key's digest, in open-addressed tables that follow one another. A
 * key goes into the last. When that is half full, a larger one is begun, so nothing is ever moved.
 */
#include "model/copy/key_set.h"

#include <unistd.h>

#include "base/format/digest.h"
#include "base/os/scratch_file.h"
#include "base/text.h"

#define GROWTH 4

/* All zero, as a hole in the file is, while it is free. */
typedef struct Slot
{
	uint64_t words[2];
} Slot;

struct KeySet
{
	FILE *file;
	int64_t first_size; /* in slots, as are the next two */
	int64_t last_start;
	int64_t last_size;
	int64_t last_count;
};

static int
key_set_close(KeySet *set)
{
	fclose(set->file);
	return 0;
}

KeySet *
key_set_open(const void *ctx, int64_t expected, Error *error)
{
	FILE *file = scratch_file_open(error);

	if (file == NULL)
		return NULL;

	KeySet *set = NEW(ctx, KeySet);
	int64_t size = 2 * expected + 1024;

	*set = (KeySet){file, size, 0, size};
	talloc_set_destructor(set, key_set_close);
	return set;
}

static Slot
slot_of(Value key)
{
	Slot slot = {0};

	text_decode_hex(&slot, digest_of(key.data, (size_t) key.length).hex, sizeof(slot));
	slot.words[1] |= 1;
	return slot;
}

/* Sets *offset to where the key is in one table, or else to where it belongs. */
static bool
probe(const KeySet *set, int64_t start, int64_t size, Slot wanted, off_t *offset, bool *has,
	  Error *error)
{
	for (uint64_t at = wanted.words[0] >> 1;; at++)
	{
		Slot found = {0};

		*offset = (off_t) ((start + at % size) * sizeof(Slot));
		if (pread(fileno(set->file), &found, sizeof(found), *offset) < 0)
			return scratch_file_fail(error);
		*has = memcmp(&found, &wanted, sizeof(Slot)) == 0;
		if (*has || found.words[1] == 0)
			return true;
	}
}

bool
key_set_add(KeySet *set, Value key, Error *error)
{
	Slot slot = slot_of(key);
	off_t offset;
	bool has = false;

	if (2 * set->last_count >= set->last_size)
		*set = (KeySet){set->file, set->first_size, set->last_start + set->last_size,
						GROWTH * set->last_size};
	if (!probe(set, set->last_start, set->last_size, slot, &offset, &has, error))
		return false;
	set->last_count += !has;
	return has || pwrite(fileno(set->file), &slot, sizeof(slot), offset) == sizeof(slot) ||
		   scratch_file_fail(error);
}

bool
key_set_has(const KeySet *set, Value key, bool *has, Error *error)
{
	Slot slot = slot_of(key);
	off_t offset;

	*has = false;
	for (int64_t start = 0, size = set->first_size; start <= set->last_start && !*has;
		 start += size, size *= GROWTH)
		if (!probe(set, start, size, slot, &offset, has, error))
			return false;
	return true;
}
