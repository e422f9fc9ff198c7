#include "sampler/output/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/formats/recording/compact/fold.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"
#include "sampler/output/folder.h"
#include "sampler/perf/events.h"
#include "sampler/session.h"

/* Shares of the bound. */
#define NEW_FILES 0.33 /* what a fold aims at */
#define HEADROOM 0.07  /* for the recording to grow while it is folded */
#define SUMS_MOST 0.3
#define CUT_GAP 0.004

#define NEW_CALLS RECORDING_CALLS_FILE FOLDER_NEW_SUFFIX
#define NEW_PERF RECORDING_PERF_FILE FOLDER_NEW_SUFFIX

/* The sizes of the files at the end of an epoch. */
struct cut {
	uint64_t calls, perf;
};

struct budget {
	struct session *session;
	const struct events *events;
	struct perf_writer *writer;
	double most;
	VEC(struct cut) cuts;
	double sums; /* bytes of the last fold's; a guess before the first */
	double step; /* the most that an epoch has added of late */
	struct cut last;

	bool folding;
	pthread_t thread;
	struct fold_job job;
	struct cut from,
		copied;  /* in the old files: where the newer part begins, and is copied to */
	struct cut head; /* where it begins in the new ones */
	int old_calls, old_perf;
	int rc;
	struct error err;
};

static double bytes_of(struct cut cut)
{
	return (double)(cut.calls + cut.perf);
}

static struct cut sizes(const struct stream *stream, const struct perf_writer *writer)
{
	return (struct cut){ stream_size(stream), writer ? perf_writer_size(writer) : 0 };
}

static int folder_of(const struct budget *b)
{
	return folder_fd(b->session->folder);
}

/* The user may have moved the folder. */
static char *path_of(const struct budget *b, const char *name)
{
	return mem_format("/proc/self/fd/%d/%s", folder_of(b), name);
}

static double file_size(const struct budget *b, const char *name)
{
	struct stat status;

	return fstatat(folder_of(b), name, &status, 0) < 0 ? 0 : (double)status.st_size;
}

struct budget *budget_new(struct session *session, const struct events *events,
			  struct perf_writer *writer)
{
	if (!session->options->max_size)
		return NULL;
	struct budget *b = NEW(struct budget);

	*b = (struct budget){ session, events, writer, .most = (double)session->options->max_size };
	b->sums = b->most * NEW_FILES / 3;
	b->old_calls = b->old_perf = -1;
	return b;
}

static int copy(struct budget *b, struct cut from, struct cut to)
{
	int rc = stream_copy(b->job.calls, b->old_calls, from.calls, to.calls, &b->err);

	if (rc == 0 && b->job.perf)
		rc = perf_writer_copy(b->job.perf, b->old_perf, from.perf, to.perf, &b->err);
	return rc;
}

static void *run_fold(void *argument)
{
	struct budget *b = argument;

	b->rc = fold_recording(&b->job, &b->err);
	if (b->rc == 0)
		b->rc = copy(b, b->from, b->from); /* flushes */
	b->head = sizes(b->job.calls, b->job.perf);
	if (b->rc == 0)
		b->rc = copy(b, b->from, b->copied);
	return NULL;
}

static int open_perf_files(struct budget *b)
{
	CLEANUP(freep) char *old = path_of(b, RECORDING_PERF_FILE);
	CLEANUP(freep) char *new = path_of(b, NEW_PERF);
	size_t count, size;
	const struct perf_event *events = events_opened(b->events, &count);
	const void *formats = tracepoints_data(events_tracepoints(b->events), &size);

	b->old_perf = open(old, O_RDONLY | O_CLOEXEC);
	return perf_reader_open(old, &b->job.samples, &b->err)
		       ?: perf_writer_open(new, events, count, formats, size, &b->job.perf,
					   &b->err);
}

static int begin_fold(struct budget *b, double detail)
{
	CLEANUP(freep) char *folder = path_of(b, "");
	size_t cut = 0;

	while (cut < b->cuts.n && bytes_of(b->last) - bytes_of(b->cuts.at[cut]) > detail)
		cut++;
	b->from = cut < b->cuts.n ? b->cuts.at[cut] : b->last;
	stacks_forget(&b->session->stacks);
	b->copied = b->last;
	b->job.bytes = b->from.calls;
	b->old_calls = openat(folder_of(b), RECORDING_CALLS_FILE, O_RDONLY | O_CLOEXEC);

	int rc = recording_open(folder, &b->job.recording, &b->err)
			 ?: stream_create(folder_of(b), NEW_CALLS, &b->job.calls, &b->err);

	if (rc == 0 && b->writer)
		rc = open_perf_files(b);
	if (rc < 0)
		return rc;
	errno = pthread_create(&b->thread, NULL, run_fold, b);
	b->folding = !errno;
	return b->folding ? 0 : error_from_errno(&b->err, "cannot start a thread");
}

static int replace(struct budget *b, const char *new, const char *old)
{
	if (renameat(folder_of(b), new, folder_of(b), old) < 0)
		return error_from_errno(&b->err, "cannot replace the recording's %s file", old);
	return 0;
}

/* The calls go first: a reader of them skips the samples that they have summed. */
static int adopt(struct budget *b)
{
	int rc = copy(b, b->copied, sizes(b->session->stream, b->writer))
			 ?: replace(b, NEW_CALLS, RECORDING_CALLS_FILE);
	size_t kept = 0;

	if (rc < 0)
		return rc;
	stream_swap_files(b->session->stream, b->job.calls);
	if (b->writer && (rc = replace(b, NEW_PERF, RECORDING_PERF_FILE)) == 0)
		perf_writer_swap_files(b->writer, b->job.perf);
	vec_each(cut, &b->cuts)
		if (cut->calls > b->from.calls)
			b->cuts.at[kept++] =
				(struct cut){ cut->calls - b->from.calls + b->head.calls,
					      cut->perf - b->from.perf + b->head.perf };
	b->cuts.n = kept;
	b->sums = bytes_of(b->head);
	b->last = sizes(b->session->stream, b->writer);
	return rc;
}

static void close_job(struct budget *b)
{
	struct error ignored;

	recording_close(b->job.recording);
	stream_close(b->job.calls, &ignored);
	perf_reader_close(b->job.samples);
	perf_writer_close(b->job.perf, &ignored);
	fd_closep(&b->old_calls);
	fd_closep(&b->old_perf);
	unlinkat(folder_of(b), NEW_CALLS, 0);
	unlinkat(folder_of(b), NEW_PERF, 0);
	b->job = (struct fold_job){ 0 };
	b->old_calls = b->old_perf = -1;
}

static int end_fold(struct budget *b, bool wait)
{
	if ((wait ? pthread_join : pthread_tryjoin_np)(b->thread, NULL) != 0)
		return 0;
	b->folding = false;

	int rc = b->rc ?: adopt(b);

	close_job(b);
	return rc;
}

static void note_cut(struct budget *b)
{
	struct cut now = sizes(b->session->stream, b->writer);

	b->step = MAX(b->step * 0.99, bytes_of(now) - bytes_of(b->last));
	b->last = now;
	if (b->cuts.n && bytes_of(now) - bytes_of(b->cuts.at[b->cuts.n - 1]) <= b->most * CUT_GAP)
		return;
	*vec_add(&b->cuts) = now;
	stacks_forget(&b->session->stacks);
}

static bool give_up(struct budget *b, const char *why)
{
	notes_add(&b->session->notes, NOTE_WARNING, "recording ended early: %s", why);
	return false;
}

/* What an epoch adds during a fold is written twice, so a fold that lags is waited for. */
bool budget_keep(struct budget *b)
{
	if (!b)
		return true;
	double room = b->most - file_size(b, RECORDING_NAMES_FILE);
	int rc = 0;

	note_cut(b);
	double grown = bytes_of(b->last) - bytes_of(b->copied);

	if (b->folding) {
		rc = end_fold(b, 2 * (grown + 2 * b->step) > HEADROOM * room);
	} else if (bytes_of(b->last) + 2 * b->step > (1 - NEW_FILES - HEADROOM) * room) {
		if (b->sums > SUMS_MOST * room)
			return give_up(b, "the totals and names alone fill --max-size; raise it");
		rc = begin_fold(b, NEW_FILES * room - b->sums);
		if (rc < 0)
			close_job(b);
		else if (4 * b->step > HEADROOM * room)
			rc = end_fold(b, true);
	}
	return rc == 0 || give_up(b, b->err.message);
}

void budget_finish(struct budget *b)
{
	if (!b)
		return;
	if (b->folding && end_fold(b, true) < 0)
		notes_add(&b->session->notes, NOTE_WARNING, "%s", b->err.message);
	vec_free(&b->cuts);
	free(b);
}
