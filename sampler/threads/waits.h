/*
 * An epoch's single waits and times off the CPU. Each wait is matched with the call that ended
 * it. Of very many, the longest are written singly, and the rest as sums.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"
#include "sampler/threads/ready.h"

struct stream;

#define WAITS_KEPT 1000 /* the recorder's budget */

/* In place of a wake's pid. */
#define WAKE_IN_ANY_PROCESS (-1)
#define WAKE_BY_SIGNAL (-2) /* its object is the process that was sent one */

/* A call that released an object, or the end of the thread whose pthread_t that is. */
struct wake {
	int64_t pid, object, time_ns;
	int64_t thread, site;
	bool unjoined; /* a thread's end that nothing has waited for yet */
};

struct wait {
	struct record_wait record;
	int64_t pid;
	int64_t signalled_as; /* if a signal to its process may end it: the id that senders use */
};

struct waits {
	VEC(struct wait) waits;
	VEC(struct wake) wakes;
	ready_list ready;
	VEC(struct record_wait) off_cpu; /* those that the kernel saw */
	/*
	 * Of waits in an epoch, and of times off the CPU likewise. It is for each thread that has
	 * any, up to the number of CPUs and to a few.
	 */
	size_t budget, cpus;
	int64_t forgotten_ns; /* the wakes before this are gone */
	int64_t run_end_ns;   /* once it has ended; a wait that lasts until then is always written
				 singly */
};

/* Writes and forgets the waits of both sorts. Keeps the wakes since `keep_ns`, for late returns. */
void waits_write(struct waits *waits, int64_t keep_ns, struct stream *stream);

void waits_free(struct waits *waits);
