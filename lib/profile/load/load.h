/* Makes a profile, with its timeline, in one pass over a recording or a perf.data. */
#pragma once

#include "lib/profile/profile.h"

struct error;
struct perf_reader;
struct recording;

struct load_options {
	const char *const *more_paths; /* recordings to merge with the first */
	size_t more_count;
	struct selection selection;
	size_t timeline_bytes;          /* past which it is made coarser; 0 is the default */
	void (*progress)(double share); /* called now and then; may be NULL */
};

/*
 * Reads a recording's folder, a folder of parts, a perf.data or perf stat's output. Damage past the
 * beginning gives a profile of what came before it, with a note.
 */
int profile_load(const char *path, const struct load_options *options, struct profile **out,
		 struct error *err);

/* Whether profile_load would read a path as perf's. */
bool profile_is_perf_data(const char *path);

/* The same as profile_load, from a source that is open and stays the caller's. */
int profile_from_recording(struct recording *recording, const struct load_options *options,
			   struct profile **out, struct error *err);
/* Takes the job's contents. */
int profile_from_job(struct job *job, const struct load_options *options, struct profile **out,
		     struct error *err);
int profile_from_perf(struct perf_reader *reader, const struct load_options *options,
		      struct profile **out, struct error *err);
int profile_from_stat(const char *bytes, size_t size, const struct load_options *options,
		      struct profile **out, struct error *err);
