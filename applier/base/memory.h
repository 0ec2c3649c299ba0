/* Allocation in talloc contexts. Running out of memory aborts: all state is in the target. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <talloc.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NEW(ctx, Type) ((Type *) memory_check(talloc_zero(ctx, Type)))
#define NEW_ARRAY(ctx, Type, count) ((Type *) memory_check(talloc_zero_array(ctx, Type, count)))

/* An object with room for about that many short strings, which then cost no malloc each. */
#define NEW_WITH_STRINGS(ctx, Type, count)                                                       \
	((Type *) memset(memory_check(talloc_pooled_object(ctx, Type, count, (size_t) (count) *16)), \
					 0, sizeof(Type)))

/* A shallow copy, or NULL if it is empty. */
#define COPY_ARRAY(ctx, array, count)                                                           \
	((count) > 0 ? memory_check(talloc_memdup(ctx, array, (size_t) (count) * sizeof(*(array)))) \
				 : NULL)

/* Adds a zeroed element to an array of ctx and yields its address. The array may move. */
#define APPEND(ctx, array, count) \
	((array) = memory_grow(ctx, array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

/* Marks a local variable whose context is freed when its block is left, by whatever path. */
#define SCOPED __attribute__((cleanup(memory_free_variable), unused))

static inline void
memory_free_variable(const void *variable)
{
	void *pointer;

	memcpy((void *) &pointer, variable, sizeof(pointer));
	talloc_free(pointer);
}

/* Keeps what one batch has freed for the next, which then takes no page faults. */
void memory_tune(void);

void *memory_check(void *pointer) __attribute__((returns_nonnull));
void *memory_context(const void *parent) __attribute__((returns_nonnull));
void *memory_grow(const void *ctx, void *array, size_t count, size_t size)
	__attribute__((returns_nonnull));

#endif
