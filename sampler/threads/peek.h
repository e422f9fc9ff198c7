/*
 * Asks /proc now and then what a blocked thread is doing. That names its descriptor, and tells what
 * a wait is that no waiting function announced: a futex within libgomp, a read within fread, a page
 * fault. It needs no privilege, and the thread notices nothing.
 */
#pragma once

#include <stdbool.h>

#include "lib/formats/recording/records.h"
#include "sampler/threads/ration.h"

struct index;
struct labels;

/* All zeroes is a new one. It serves one run. */
struct peeker {
	struct index *sockets; /* their labels, by inode */
	int64_t next_ns;       /* rations looks */
	struct ration naming;  /* of sockets, which costs more */
};

/* What a blocked thread was doing, by its call or by a look. */
struct sight {
	enum wait_kind kind; /* WAIT_NONE if it went unseen; WAIT_IO for any descriptor */
	bool polls;          /* for several descriptors */
	int64_t object;      /* the futex's address, or the one descriptor */
	int64_t name;        /* of that, as in a record_wait */
};

static inline bool sight_has_descriptor(const struct sight *sight)
{
	return sight->kind == WAIT_IO && !sight->polls;
}

struct system_call {
	long number;
	uint64_t arguments[6];
	uint64_t sp, pc;
};

struct peek {
	struct system_call call;
	struct sight found;
	int64_t from_ns, to_ns; /* when the look was taken */
};

/* For a thread that has been blocked since `since_ns`, and whose last look was `last`. */
bool peek_is_due(const struct peeker *peeker, const struct peek *last, int64_t since_ns,
		 int64_t now_ns);

void peek_at(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
	     struct peek *peek);

/*
 * A label for the file that a descriptor is open on, or 0. A socket's peer is costly to find, and
 * rationed: one that goes without is not `settled`, and worth asking for when that is allowed.
 */
int64_t peek_descriptor(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
			int fd, bool *settled);
bool peek_may_name_socket(const struct peeker *peeker, int64_t now_ns);

/* What a thread is blocked in; a negative number is no system call. Returns 0, or -errno. */
int peek_call(int64_t pid, int64_t tid, struct system_call *call);

/* As peek_at, outside its ration. Returns 0, or -errno. */
int peek_read(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
	      struct peek *peek);

/* By a signal, or a debugger. */
bool peek_is_stopped(int64_t pid, int64_t tid);

/* What a look found, if it was taken between two instants. */
static inline struct sight peek_within(const struct peek *peek, int64_t from_ns, int64_t to_ns)
{
	return from_ns <= peek->from_ns && peek->to_ns <= to_ns ? peek->found : (struct sight){ 0 };
}

void peeker_free(struct peeker *peeker);
