/* Two passes: the first copies definitions and learns the threads, and the second sums the rows. */
#include "lib/formats/recording/compact/fold.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/compact/parts.h"
#include "lib/formats/recording/latency.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"

struct fold {
	const struct fold_job *job;
	struct census census;
	struct sums sums;
	struct sample_folder *samples;
	struct record_epoch epoch;
};

static void fold_release(struct fold *fold)
{
	sample_folder_free(fold->samples);
	sums_release(&fold->sums);
	census_release(&fold->census);
}

static void take_definition(struct fold *fold, struct record *record)
{
	switch (record->kind) {
	case RECORD_OBJECT:
	case RECORD_EVENT:
	case RECORD_FACT:
	case RECORD_NOTE:
	case RECORD_UNCOUNTED:
	case RECORD_RUN:
	case RECORD_COST:
	case RECORD_SITE:
	case RECORD_LABEL:
	case RECORD_COMPILER:
		stream_put(fold->job->calls, record);
		break;
	case RECORD_PROCESS:
	case RECORD_THREAD:
	case RECORD_THREAD_END:
		census_take(&fold->census, record);
		break;
	default:
		break;
	}
}

static void take_epoch(struct fold *fold, const struct record_epoch *epoch)
{
	fold->epoch.end_ns = epoch->end_ns;
	fold->epoch.paused_ns += epoch->paused_ns;
	fold->epoch.energy_uj += epoch->energy_uj;
	fold->epoch.merged_threads += epoch->merged_threads;
}

/* All become one group, so one that stood alone needs its place in the histogram. */
static void take_iteration(struct fold *fold, struct record *record)
{
	struct record bucket = { .kind = RECORD_LATENCY,
				 .latency = latency_bucket(
					 latency_bucket_of(record->iteration.total_ns)) };

	bucket.latency.count = 1;
	bucket.latency.end_ns = record->iteration.end_ns;
	if (record->iteration.count == 1)
		sums_add(&fold->sums, &bucket);
	record->iteration.thread = record->iteration.site = 0;
	sums_add(&fold->sums, record);
}

/* Locks come and go without end, so a sum does not tell them apart. */
static void take_wait(struct fold *fold, struct record_wait wait)
{
	int64_t off_ns = wait.off_ns;

	wait.thread = census_heir(&fold->census, wait.thread);
	wait.waker_thread = census_heir(&fold->census, wait.waker_thread);
	wait.start_ns = wait.wake_ns = wait.object = wait.stack = 0;
	wait.off_offset_ns = wait.off_ns = wait.uninterruptible = 0;
	wait.count = wait.count ?: 1;
	if (wait.kind != WAIT_PREEMPTED)
		sums_add(&fold->sums, &(struct record){ .kind = RECORD_WAIT_SUM, .wait = wait });
	wait.uncalled = true;
	wait.duration_ns = off_ns;
	if (off_ns)
		sums_add(&fold->sums, &(struct record){ .kind = RECORD_WAIT_SUM, .wait = wait });
}

static void take_row(struct fold *fold, struct record *record)
{
	struct census *census = &fold->census;

	switch (record->kind) {
	case RECORD_EPOCH:
		take_epoch(fold, &record->epoch);
		break;
	case RECORD_SAMPLE:
	case RECORD_LOCATION:
	case RECORD_STACK:
		sample_folder_take(fold->samples, record);
		break;
	case RECORD_WAKES:
		record->wakes.waker.thread = census_heir(census, record->wakes.waker.thread);
		/* fall through */
	case RECORD_CALLS:
	case RECORD_OFF_CPU:
	case RECORD_SYSCALLS:
	case RECORD_SAMPLES:
		/* Every kind of row begins with its thread. */
		record->calls.thread = census_heir(census, record->calls.thread);
		/* fall through */
	case RECORD_LATENCY:
		sums_add(&fold->sums, record);
		break;
	case RECORD_WAIT:
	case RECORD_WAIT_SUM:
		take_wait(fold, record->wait);
		break;
	case RECORD_OPERATION:
		record->operation.thread = census_heir(census, record->operation.thread);
		record->operation.stack = record->operation.match = 0;
		sums_add(&fold->sums, record);
		break;
	case RECORD_ITERATION:
		take_iteration(fold, record);
		break;
	default:
		break;
	}
}

static int walk(struct fold *fold, void (*take)(struct fold *, struct record *), struct error *err)
{
	struct recording *recording = fold->job->recording;
	struct record record;
	int rc = 1;

	recording_rewind(recording, RECORDING_CALLS);
	while (recording_bytes_read(recording, RECORDING_CALLS) < fold->job->bytes &&
	       (rc = recording_next(recording, RECORDING_CALLS, &record, err)) > 0)
		take(fold, &record);
	return rc;
}

/* A group of one is read as a single iteration, which has no place in the histogram. */
static void drop_lone_bucket(struct sums *sums)
{
	for (size_t i = 0; i < sums->rows.n; i++)
		if (sums->rows.at[i]->kind == RECORD_ITERATION &&
		    sums->rows.at[i]->iteration.count > 1)
			return;
	for (size_t i = 0; i < sums->rows.n; i++)
		if (sums->rows.at[i]->kind == RECORD_LATENCY)
			sums->rows.at[i]->latency.count = 0;
}

int fold_recording(const struct fold_job *job, struct error *err)
{
	CLEANUP(fold_release) struct fold fold = { .job = job };

	fold.samples = sample_folder_new(job, &fold.census, &fold.sums);

	int rc = walk(&fold, take_definition, err);

	census_settle(&fold.census);
	if (rc >= 0)
		rc = walk(&fold, take_row, err);
	if (rc < 0)
		return rc;
	census_write(&fold.census, job->calls);
	fold.epoch.folded = true;
	fold.epoch.merged_threads += fold.census.merged;
	stream_put(job->calls, &(struct record){ .kind = RECORD_EPOCH, .epoch = fold.epoch });
	drop_lone_bucket(&fold.sums);
	sums_write(&fold.sums, job->calls);
	sample_folder_write(fold.samples, fold.epoch.end_ns);
	return 0;
}
