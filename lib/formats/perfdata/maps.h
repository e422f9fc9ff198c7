/* The code mapped in each process, followed through perf items given in time order. */
#pragma once

#include "lib/formats/perfdata/event.h"

struct maps;

/* One for each (path, build id, inode); lasts until maps_free. */
struct mapped_file {
	const char *path;     /* as perf gives it: also "//anon", "[vdso]", "[kernel.kallsyms]" */
	const char *build_id; /* in hex, or "" */
	uint64_t inode;       /* tells files without a build id apart; or 0 */
	bool anonymous;       /* memory that no file backs: generated code */
	uint32_t pid;         /* that mapped it last */
	uint64_t start;       /* where */
	void *user;           /* the caller's; NULL at first */
};

struct maps *maps_new(void);

/* Accepts NULL. Calls free_user, unless that is NULL, on each `user` that is set. */
void maps_free(struct maps *maps, void (*free_user)(void *));

/*
 * Takes any item, and acts on MAP, FORK, EXIT and exec. Returns the file of an executable MAP,
 * else NULL. A process is forgotten soon after its last thread exits. Anonymous memory that is put
 * over the executable's code is taken for a copy of it, as programs make to run from huge pages.
 */
struct mapped_file *maps_update(struct maps *maps, const struct perf_item *item);

/*
 * The file that holds a code address, and the offset in it, or NULL. For anonymous memory the
 * offset is the address. Give PERF_UNKNOWN as the pid for an address in the kernel.
 */
struct mapped_file *maps_find(struct maps *maps, uint32_t pid, uint64_t address, uint64_t *offset);

/* Gives a MAP item, with no time, for each range of code in each process that has not ended. */
void maps_each(struct maps *maps, void (*take)(struct perf_item *item, void *context),
	       void *context);

/* Whether a map with this path has no file behind it. */
bool maps_is_anonymous(const char *path);
