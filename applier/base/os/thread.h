/* Threads that work on behalf of the one that starts them. */
#ifndef BASE_OS_THREAD_H
#define BASE_OS_THREAD_H

#include <pthread.h>

#include "base/error.h"

/* The new thread obeys the caller's Stop, so that a target stops with all its threads. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, Error *error);

/* Returns whether the thread has ended within that time, and been joined. */
bool thread_join_within(pthread_t thread, int wait_ms);

#endif
