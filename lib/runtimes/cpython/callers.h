/*
 * From 3.11 Python calls Python within one activation, and a sample holds only the innermost of
 * those frames. Its callers are taken from the latest look that saw the same code with its frame at
 * the same address. Frames lie end to end, so that address is the sum of the callers' sizes.
 */
#pragma once

#include "lib/runtimes/cpython/looks.h"

/* A frame as a look saw it. */
struct sighting {
	const struct sighting *caller; /* NULL for the outermost of its activation */
	const struct runtime_function *function;
	uint64_t address, line;
};

/* Of one process. All zeroes is an empty one. */
struct sightings {
	struct index *all, *latest;
	size_t count;
};

/* May drop all that were found before. */
void sightings_add(struct sightings *sightings, const look *seen);

/* NULL if there is none. `outer` is the frame of the activation's own caller, or 0. */
const struct sighting *sightings_find(const struct sightings *sightings,
				      const struct activation *activation, const struct code *code,
				      uint64_t outer);

void sightings_free(struct sightings *sightings);

/*
 * Without a sighting: adds the callers that two looks, before and after the sample, agree on. They
 * follow an unknown frame, unless they end where the sampled frame begins. `depth` is how many
 * activations are outside this one.
 */
void callers_add_steady(struct reading *out, const struct activation *activation, size_t depth,
			const look *before, const look *after, bool has_callee);
