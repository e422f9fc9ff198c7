/* Names another process's socket from /proc, without touching it. */
#pragma once

#include <stdint.h>

/*
 * "TCP 127.0.0.1:5432" for its peer, "TCP listening on 0.0.0.0:80", "TCP clients of port 80",
 * "UNIX /run/x"; at least "fd 3". `task` is the thread's folder in /proc. For the caller to free.
 */
char *socket_describe(const char *task, int fd, uint64_t inode);
