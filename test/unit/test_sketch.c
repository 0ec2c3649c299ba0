/* A sketch tells a delete from any mix of inserts and updates. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/format/digest.h"
#include "base/text.h"
#include "model/poll/sketch.h"

#define KEYS 10000

static uint64_t
hash_of(int key)
{
	uint64_t hash;

	assert_true(text_decode_hex(&hash, digest_of(&key, sizeof(key)).hex, sizeof(hash)));
	return hash;
}

static void
toggle(Sketch *sketch, uint64_t hash)
{
	sketch->buckets[hash % SKETCH_BUCKETS] ^= hash;
}

static void
test_a_delete_shows_among_the_most_writes(void **state)
{
	Sketch earlier = {0};
	uint64_t written[SKETCH_MAX_WRITTEN];

	(void) state;
	for (int key = 0; key < KEYS; key++)
		toggle(&earlier, hash_of(key));

	Sketch untouched = earlier;

	/* The first half are updates, and the rest inserts. */
	for (int i = 0; i < SKETCH_MAX_WRITTEN; i++)
	{
		int key = KEYS - SKETCH_MAX_WRITTEN / 2 + i;

		written[i] = hash_of(key);
		if (key < KEYS)
			toggle(&untouched, written[i]);
	}
	assert_true(sketch_accounts_for(&earlier, &untouched, written, SKETCH_MAX_WRITTEN));
	for (int key = 0; key < 200; key++)
	{
		toggle(&untouched, hash_of(key));
		assert_false(sketch_accounts_for(&earlier, &untouched, written, SKETCH_MAX_WRITTEN));
		toggle(&untouched, hash_of(key));
	}
}

static void
test_it_is_stored_as_text(void **state)
{
	Sketch sketch = {{1, UINT64_MAX, hash_of(1)}};
	Sketch loaded;
	char *text = sketch_print(NULL, &sketch);

	(void) state;
	assert_true(sketch_parse(&loaded, text));
	assert_memory_equal(&loaded, &sketch, sizeof(sketch));
	assert_false(sketch_parse(&loaded, text + 1));
	talloc_free(text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_delete_shows_among_the_most_writes),
		cmocka_unit_test(test_it_is_stored_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
