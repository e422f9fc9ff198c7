/* For segments.c: places what is known of one thread in one epoch. */
#pragma once

#include "lib/analysis/overview/segments.h"

struct placed {
	struct segment segment; /* a sample's is the time that it stands for, up to its instant */
	const struct site *site;
};

typedef VEC(struct segment) segment_list;

/* Times are those of segments. */
struct window {
	int64_t start_ns, end_ns;
	VEC(const struct usage *) usages; /* by site */
	VEC(struct placed) stretches, samples;
	bool has_switches, has_samples;
};

/* Fills the window from end to end with segments, in order. They have no thread yet. */
void layout_window(struct window *window, segment_list *out);

/* Time in a context: on the CPU if `wait` is WAIT_NONE. */
struct segment layout_segment(const struct site *site, enum wait_kind wait);
