/* The reading of one recording, a record at a time. */
#pragma once

#include "lib/profile/load/loader.h"

struct walk {
	struct loader loader;
	struct recording *recording;
	VEC(struct perf_event) events; /* of the current run */
	size_t undefined;              /* records that use an id without a definition */
};

/* The recording stays the caller's. */
void walk_release(struct walk *walk);

/* As far as the names stream goes by now. */
void walk_read_names(struct walk *walk);

/* A record of the calls stream. */
void walk_take(struct walk *walk, struct record *record);
