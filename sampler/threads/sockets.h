/* Names another process's socket from /proc, without touching it. */
#pragma once

#include <stdint.h>

/*
 * "TCP 127.0.0.1:5432" for its peer, "TCP listening on 0.0.0.0:80", "UNIX /run/x"; at least "".
 * `task` is the thread's folder in /proc, and `link` its descriptor's. For the caller to free.
 */
char *socket_describe(const char *task, const char *link, uint64_t inode);
