/* Has the kernel give up on a TCP connection whose peer has vanished. */
#ifndef BASE_OS_TCP_H
#define BASE_OS_TCP_H

#include "base/text.h"

/* An idle applier writes every 10 seconds, so with this a dead link is noticed within 40. */
#define TCP_SILENCE_MS 30000

/* Does nothing to a descriptor of another kind. */
void tcp_watch(int socket);

/*
 * For a library that hides its socket: list the process's sockets before it connects, and then
 * watch those that are new.
 */
TextList tcp_list_sockets(const void *ctx);
void tcp_watch_new_sockets(const TextList *before);

#endif
