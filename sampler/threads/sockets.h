/* Names another process's socket from /proc, without touching it. */
#pragma once

#include <stdint.h>

/*
 * "TCP 127.0.0.1:5432" for its peer, "TCP listening on 0.0.0.0:80", "TCP clients of port 80",
 * "UNIX /run/x"; at least "fd 3". `task` is the thread's folder in /proc. For the caller to free.
 */
char *socket_describe(const char *task, int fd, uint64_t inode);

enum socket_side {
	SOCKET_UNKNOWN,
	SOCKET_ACCEPTED,
	SOCKET_OTHER
};

/* By a descriptor's label: whether it is a server's end of a connection. */
enum socket_side socket_side_of(const char *label);
