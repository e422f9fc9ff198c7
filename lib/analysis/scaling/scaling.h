/* What keeps a program from scaling: in one recording, or from one thread count to another. */
#pragma once

#include "lib/analysis/hot/energy.h"
#include "lib/analysis/scaling/serial_time.h"
#include "lib/analysis/waits/allocator.h"

/* One recording and its analyses. All zeroes is an empty one. */
struct study {
	const struct profile *profile;
	struct history *history;
	struct waits *waits;
	struct phases *phases;
	struct allocator allocator;
	struct conduct conduct;
	struct energy energy;
};

void study_init(struct study *study, const struct profile *profile);
void study_release(struct study *study);

/* Serial phases, imbalances, and waits that no other thread's work explains. Ranked. */
void scaling_find(const struct study *study, finding_list *findings);

/* How a component's time, summed over threads, grew from fewer threads to more. */
struct growth {
	const struct component *component;   /* of the recording with more */
	double before_ns, after_ns;          /* on the CPU */
	double more_work_ns, slower_work_ns; /* the growth of the part whose calls or instructions
						were counted; else NAN */
	double waiting_ns; /* the growth of the waits that it made, without idle ones */
	double wall_ns;    /* the effect of all three */
};

typedef VEC(struct growth) growth_list;

/* Both lists are ranked. The findings include what still runs alone in `more`. */
void scaling_compare(const struct study *fewer, const struct study *more, growth_list *components,
		     finding_list *findings);

/* The waits that one of these findings names, or NULL if it names none. */
const struct wait_group *scaling_wait_of(const struct study *study, const struct finding *finding);
