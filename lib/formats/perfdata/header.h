/* What a perf.data says about itself: its events, their names, build ids and other features. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/perfdata/reader.h"

struct stream;

/* All zeroes is an empty one. */
struct header {
	bool swap;
	bool has_parts; /* more records are in numbered files beside this one */
	const char *damage;
	VEC(struct perf_event) events;
	size_t n_ids;
	struct perf_decoder *decoder; /* knows all of `events` */
	struct perf_facts facts;
	VEC(const char *) args;
	struct build_id *build_ids;
};

/* Reads what lies outside the records, and points the stream at those. `name` is for messages. */
int header_read(struct header *h, struct stream *s, const char *name, struct error *err);

/* Takes one of perf's own records, where pipe mode keeps the same things. */
void header_take_record(struct header *h, const void *raw);

/* Takes such a record once events and facts may no longer change. */
void header_take_late_record(struct header *h, const void *raw);

/* Copies the first that it is given. */
void header_take_tracing_data(struct header *h, const void *bytes, size_t size);

/* Gives every event its name and meaning. */
void header_settle(struct header *h);

/* In hex, or NULL. */
const char *header_build_id(const struct header *h, const char *path);

void header_free(struct header *h);
