/* Puts the frames that lib/runtimes finds into the recording, as places in their interpreter. */
#pragma once

#include "lib/formats/perfdata/event.h"

struct run;

/* Give it every item, in time order. Notes a runtime whose frames cannot be read. */
void interpreted_follow(struct run *run, const struct perf_item *item);

/* Records what has changed in each runtime: its compiler's state, and any warning. */
void interpreted_collect(struct run *run);

/* For a chain's entry. It is the same in every run. */
int64_t interpreted_offset(const struct run *run, uint64_t entry);

/* Has the entry's function, file and line written. */
void interpreted_name(struct run *run, int64_t object, uint64_t entry);
