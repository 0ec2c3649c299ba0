#include "base/os/tcp.h"

#include <dirent.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define IDLE_SECONDS 10
#define PROBE_SECONDS 5

static bool
set_option(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof(value)) == 0;
}

/* Keepalives detect a dead link while idle. The user timeout bounds both probing and sending. */
void
tcp_watch(int socket)
{
	if (set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, TCP_SILENCE_MS))
	{
		set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, IDLE_SECONDS);
		set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
		set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
	}
}

/* An item is a descriptor and what it refers to, since descriptors are used again. */
TextList
tcp_list_sockets(const void *ctx)
{
	DIR *descriptors = opendir("/proc/self/fd");
	TextList sockets = {0};

	if (descriptors == NULL)
		return sockets;
	for (const struct dirent *entry; (entry = readdir(descriptors));)
	{
		char link[64] = "";

		if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link) - 1) > 0 &&
			text_starts_with(link, "socket:"))
			text_list_add(ctx, &sockets, text_format(ctx, "%s %s", entry->d_name, link));
	}
	closedir(descriptors);
	return sockets;
}

void
tcp_watch_new_sockets(const TextList *before)
{
	void *ctx = memory_context(NULL);
	TextList now = tcp_list_sockets(ctx);

	for (int i = 0; i < now.count; i++)
		if (!text_list_has(before, now.items[i]))
			tcp_watch((int) strtol(now.items[i], NULL, 10));
	talloc_free(ctx);
}
