/* For segments.c: places what is known of one thread in one epoch. */
#pragma once

#include "lib/analysis/overview/segments.h"

typedef VEC(struct segment) segment_list;

/* Times are those of segments. */
struct window {
	int64_t start_ns, end_ns;
	VEC(const struct usage *) usages; /* by site */
	segment_list stretches;
	segment_list samples; /* each is the time that it stands for, up to its instant */
	bool has_switches, has_samples;
};

/* Fills the window from end to end with segments, in order. They have no thread yet. */
void layout_window(struct window *window, segment_list *out);

/* Time in a context: on the CPU if `wait` is WAIT_NONE. */
struct segment layout_segment(const struct site *site, enum wait_kind wait);
