/* A recording being made: its files, and what its runs share. */
#pragma once

#include "sampler/arena/timebase.h"
#include "sampler/cli/options.h"
#include "sampler/launch/handover.h"
#include "sampler/launch/launch.h"
#include "sampler/output/notes.h"
#include "sampler/output/rank.h"
#include "sampler/output/stacks.h"

struct session {
	const struct options *options;
	struct rank rank;
	const char *path; /* of the folder: -o, or this rank's part in it */
	bool is_part;
	struct timebase time;
	struct handover handover;
	struct folder *folder;
	struct stream *stream;
	struct namer *namer;
	struct catalog *catalog;
	struct stacks stacks;
	struct notes notes;

	int cpu; /* the one that the next run is kept on; negative for none */
	unsigned runs;
	int64_t last_thread;
	uint64_t samples;
	struct launch *left; /* the program, if it has outlasted its recording */
	bool timed_out;      /* by --duration */
	bool failed;         /* a file could not be written, so the recording is incomplete */
};

/* Finds the shim. Nothing is written before session_create(). */
int session_init(struct session *session, const struct options *options, struct error *err);

/* Makes the folder and its streams, unless an earlier run has. */
int session_create(struct session *session, struct error *err);

/* Says, once, that writing has failed. The program runs on. */
void session_fail(struct session *session, const struct error *err);

/* Closes the files. If no run began, the previous recording is put back. */
void session_close(struct session *session);

/* Tells the user what the recording lacks, and frees. */
void session_tell_notes(struct session *session);

/* Likewise, and then where it is. */
void session_finish(struct session *session);
