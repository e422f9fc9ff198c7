/* What the parts of the recorder share while one run of the command is recorded. */
#pragma once

#include "lib/formats/recording/stream.h"
#include "sampler/arena/catalog.h"
#include "sampler/arena/timebase.h"
#include "sampler/names/labels.h"
#include "sampler/operations/operations.h"
#include "sampler/output/notes.h"
#include "sampler/output/stacks.h"
#include "sampler/requests/spans.h"
#include "sampler/stacks/blocked.h"
#include "sampler/stacks/wait_stacks.h"
#include "sampler/stacks/waiting_calls.h"
#include "sampler/threads/peek.h"
#include "sampler/threads/rows.h"
#include "sampler/threads/waits.h"

/* A program that perf saw run, and in which no shim began. */
struct unmet {
	char comm[16];       /* the name that it took at the exec */
	uint32_t executable; /* an object */
	bool inherited;      /* the program before it had no shim either */
};

struct run {
	/* These outlast the run. */
	struct stream *stream;
	struct catalog *catalog;
	struct namer *namer;
	struct stacks *stacks;
	struct notes *notes;
	struct timebase *time;

	struct arena *arena;
	struct maps *maps;
	struct unwinder *unwinder; /* NULL without stacks */
	struct runtimes *runtimes; /* likewise */
	bool has_perf;
	bool paused;
	int64_t resumed_ns;  /* when the last pause ended; 0 if there has been none */
	int64_t attached_ns; /* when running processes were joined; 0 for a command */
	struct rows rows;
	struct waits waits;
	struct wait_stacks wait_stacks;
	struct blocked_ration blocked_ration;
	struct waiting_calls waiting_calls;
	struct peeker peeker;
	struct peers *peers; /* while there are tasks */
	struct labels labels;
	struct spans spans;
	struct operations operations;
	struct tracing *tracing; /* NULL without tracepoints */
	uint64_t log_dropped;
	VEC(struct unmet) unmet; /* until mishaps_write() has told of them */
};

#define RUN_PUT(run, KIND, field, ...) \
	stream_put((run)->stream, &(struct record){ .kind = (KIND), .field = { __VA_ARGS__ } })
