/* What the kernel has counted of a set of events, once the program has ended. */
#pragma once

#include "sampler/perf/burden.h"
#include "sampler/perf/event_set.h"

struct family;

/* Returns how many of the event's records the kernel says it dropped. */
uint64_t event_total_read(struct event_set *set, size_t index, struct record_event_total *total);

/* Warns if the program ran where the events did not see it. `family` may be NULL. */
void event_set_note_unwatched(struct event_set *set, const struct family *family);

void event_set_note_burden(struct event_set *set, struct burden burden);
