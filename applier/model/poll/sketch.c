#include "model/poll/sketch.h"

#include <endian.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"

/*
 * What a bucket has lost must be the XOR of some of its written rows: those that were updated, and
 * not inserted. Gaussian elimination finds out whether it is.
 */
static bool
is_combination(uint64_t lost, uint64_t *hashes, int count)
{
	for (int i = 0; i < count; i++)
	{
		uint64_t pivot = hashes[i] & -hashes[i];

		if (lost & pivot)
			lost ^= hashes[i];
		for (int later = i + 1; later < count; later++)
			if (hashes[later] & pivot)
				hashes[later] ^= hashes[i];
	}
	return lost == 0;
}

bool
sketch_accounts_for(const Sketch *earlier, const Sketch *untouched, const uint64_t *written,
					int count)
{
	uint64_t *hashes = NEW_ARRAY(NULL, uint64_t, count);
	bool accounts = true;

	for (uint64_t bucket = 0; bucket < SKETCH_BUCKETS && accounts; bucket++)
	{
		int found = 0;

		for (int i = 0; i < count; i++)
			if (written[i] % SKETCH_BUCKETS == bucket)
				hashes[found++] = written[i];
		accounts =
			is_combination(earlier->buckets[bucket] ^ untouched->buckets[bucket], hashes, found);
	}
	talloc_free(hashes);
	return accounts;
}

char *
sketch_print(const void *ctx, const Sketch *sketch)
{
	Buffer text = buffer_make(ctx);

	for (int i = 0; i < SKETCH_BUCKETS; i++)
		buffer_format(&text, "%016" PRIx64, sketch->buckets[i]);
	return buffer_text(&text);
}

bool
sketch_parse(Sketch *sketch, const char *text)
{
	if (strlen(text) != 2 * sizeof(sketch->buckets) ||
		!text_decode_hex(sketch->buckets, text, sizeof(sketch->buckets)))
		return false;
	for (int i = 0; i < SKETCH_BUCKETS; i++)
		sketch->buckets[i] = be64toh(sketch->buckets[i]);
	return true;
}
