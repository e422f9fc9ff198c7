/* What is known of each process beside its maps. */
#pragma once

#include "lib/base/table.h"
#include "lib/base/vec.h"
#include "lib/formats/perfdata/event.h"

struct history;

/* A word of the shim's table of return addresses. It never changes once it is in use. */
struct word {
	uint64_t address, value;
};

struct process {
	uint32_t pid, other_threads;
	uint32_t layout; /* processes with the same number have the same code at each address */
	struct word
		*words; /* a hash table with `places`, a power of two; a free one has address 0 */
	size_t n_words, places;
	struct history *histories; /* of its threads' stacks */
	UT_hash_handle hh;
};

/* All zeroes is a new one. */
struct processes {
	struct process *by_pid;
	uint32_t last_layout;
};

void processes_follow(struct processes *processes, const struct perf_item *item);

/* Lasts until the next item is followed. */
struct process *processes_get(struct processes *processes, uint32_t pid);

void processes_free(struct processes *processes);

void process_add_word(struct process *process, struct word word);

/* A word that was added, or else what the process now has there. */
bool process_word(struct process *process, uint64_t address, uint64_t *value);

/* Copies from its memory as it is now, up to the first page that is missing. Returns the size. */
size_t process_read(uint32_t tid, uint64_t address, void *out, size_t size);
