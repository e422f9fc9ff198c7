/* Picks the records of the program and its descendants from those of whole CPUs. */
#pragma once

#include <sys/types.h>

#include "lib/formats/perfdata/event.h"

struct family;

/* `command` joins it at its exec; 0 for none. Records come from `rings` CPUs. */
struct family *family_new(pid_t command, size_t rings);

/* A thread that runs already. */
void family_add(struct family *family, uint32_t pid, uint32_t tid);

/* Sees every record, in time order. Those that are no task's pass. */
bool family_admits(struct family *family, const struct perf_item *item, size_t ring);

/* The most that its threads can have run, by the records. */
uint64_t family_seen_ns(const struct family *family);

/* Accepts NULL. */
void family_free(struct family *family);
