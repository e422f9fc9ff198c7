/*
 * Which recorded processes hold the two ends of each pipe, by their descriptors in /proc. The
 * tables are read only once a thread is seen to wait for a pipe, and as seldom as will do.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

typedef VEC(int64_t) pid_list;

/* All zeroes is a new one. It serves one run. */
struct channels {
	struct holder *by_pid;
	struct index *ends; /* a pid_list for each */
	int64_t next_read_ns;
};

/* The process has begun, or has forked or begun another program: its descriptors may be others. */
void channels_changed(struct channels *channels, int64_t pid);

/* What it held is remembered a little longer, for the waits that its end ends. */
void channels_ended(struct channels *channels, int64_t pid);

/* For a descriptor that a thread waits for now. Returns whether it is a channel. */
bool channels_look(struct channels *channels, int64_t pid, int fd);

/* Those that hold its other end, which may include the process itself. NULL if none is known. */
const pid_list *channels_peers(const struct channels *channels, int64_t pid, int fd);

void channels_free(struct channels *channels);
