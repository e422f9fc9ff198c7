/* The descriptors that a blocked thread waits for in select, poll or epoll_wait. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"
#include "sampler/threads/peek.h"

typedef VEC(int) fd_list;

/* Leaves the list empty if they cannot be read, or are more than a few. */
void polled_list(int64_t pid, int64_t tid, const struct system_call *call, fd_list *fds);
