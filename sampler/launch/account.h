/* The kernel's counts of a process's work, with that of the children it has waited for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "interpose/shared/plans.h"
#include "lib/formats/recording/records.h"

struct account {
	int64_t user_ns, system_ns, faults, max_rss_kb;
	int64_t inherited_rss_kb;                    /* as in record_run_end */
	bool lacks_io;                               /* of some process */
	int64_t read_bytes, written_bytes, io_calls; /* of read, write and their kin */
};

/* Once a process has ended only root may open this, but anyone who did before may read it. */
int account_open(pid_t pid);

/* Adds a process's I/O, before it is waited for. `fd` may be negative. */
void account_add_io(struct account *account, int fd);

void account_add_usage(struct account *account, const struct rusage *usage);

/* The calling process's, up to the return. */
struct account account_of_self(void);

/* That of a process which has done `before`, and whose work is to count from now. */
struct account account_from(const struct account *before);

void account_to_record(const struct account *account, struct record_run_end *end);

/* Takes the shim's searches out again. */
void account_leave_out(struct arena_searches searches, struct record_run_end *end);
