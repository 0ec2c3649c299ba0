/*
 * Limits the processor time of a call. One thread watches the calls of all the others, so a call
 * that ends in time makes no system call and gets no signal.
 */
#ifndef TRANSFORM_LUA_WATCHDOG_H
#define TRANSFORM_LUA_WATCHDOG_H

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/error.h"

/* Only tests change it. */
extern atomic_int watchdog_limit_ms;

/* The way out of code that cannot ask whether it is overdue. */
typedef struct Escape
{
	sigjmp_buf target;
	volatile sig_atomic_t allowed;
} Escape;

/* These enclose a call in this thread. Once it is overdue, it jumps to the target if allowed. */
MUST_CHECK bool watchdog_begin(Escape *escape, Error *error);
void watchdog_end(void);

bool watchdog_is_overdue(void);

/* The fences keep the compiler from moving other work to the wrong side of the change. */
static inline void
watchdog_allow_escape(Escape *escape, bool allowed)
{
	atomic_signal_fence(memory_order_seq_cst);
	escape->allowed = allowed;
	atomic_signal_fence(memory_order_seq_cst);
}

#endif
