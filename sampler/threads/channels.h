/*
 * Which recorded processes hold the two ends of each pipe, FIFO, eventfd and local connection, by
 * their descriptors in /proc. The tables are read only once a thread is seen to wait for one of
 * those, and as seldom as will do.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"
#include "sampler/threads/ration.h"

typedef VEC(int64_t) pid_list;

/* All zeroes is a new one. It serves one run. */
struct channels {
	struct holder *by_pid;
	struct index *ends; /* a pid_list for each */
	struct ration tables, sockets;
};

/* The process has begun, or has forked or begun another program: its descriptors may be others. */
void channels_changed(struct channels *channels, int64_t pid);

/* What it held is remembered a little longer, for the waits that its end ends. */
void channels_ended(struct channels *channels, int64_t pid);

enum channel_look {
	CHANNEL_NONE, /* something outside the recording may end a wait for it */
	CHANNEL_FOUND,
	CHANNEL_SIGNALS, /* a signalfd */
};

/* For a descriptor that a thread waits for now. */
enum channel_look channels_look(struct channels *channels, int64_t pid, int fd);

/* Those that hold its other end, which may include the process itself. NULL if none is known. */
const pid_list *channels_peers(const struct channels *channels, int64_t pid, int fd);

void channels_free(struct channels *channels);
