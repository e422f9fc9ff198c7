/*
 * Brings what format 1 holds into today's shape. Its samples are only in its perf.data, and marks
 * say which context they had; and its times off the CPU have records of their own.
 */
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/waits.h"
#include "lib/profile/load/loader.h"

void format1_begin_run(struct loader *loader, const struct recording *recording,
		       const char *perf_file)
{
	CLEANUP(freep) char *path = recording_file_path(recording, perf_file);
	struct perf_reader *reader;
	struct error err;

	if (!path)
		return;
	if (perf_reader_open(path, &reader, &err) == 0) {
		perf_items_begin(loader, reader);
	} else {
		profile_note(loader->profile, NOTE_WARNING, "No samples: %s.", err.message);
		loader->profile->complete = false;
	}
}

void format1_end_run(struct loader *loader)
{
	struct perf_reader *reader = loader->perf.reader;

	if (!reader)
		return;
	perf_items_read_until(loader, loader->run->complete ? INT64_MAX : loader->epoch_end_ns);
	perf_items_end(loader);
	perf_reader_close(reader);
}

struct site *format1_context_at(struct task *task, int64_t time_ns)
{
	while (task->next_mark < task->marks.n &&
	       task->marks.at[task->next_mark].time_ns <= time_ns)
		task->context = task->marks.at[task->next_mark++].site;
	if (task->next_mark > task->marks.n / 2) {
		task->marks.n -= task->next_mark;
		memmove(task->marks.at, task->marks.at + task->next_mark,
			task->marks.n * sizeof(*task->marks.at));
		task->next_mark = 0;
	}
	return task->context ?: task->root;
}

void format1_upgrade(struct loader *loader, struct record *record)
{
	struct task *task =
		record->kind == RECORD_MARK ? loader_task(loader, record->mark.thread) : NULL;

	if (task && loader->perf.reader)
		*vec_add(&task->marks) = (struct mark){ record->mark.time_ns,
							loader_site(loader, record->mark.site) };
	if (record->kind == RECORD_STRETCH)
		*record = (struct record){ RECORD_WAIT, .wait = wait_of_stretch(&record->stretch) };
	/* The rows of the epoch before have told of its threads' roots. */
	if (record->kind == RECORD_EPOCH) {
		perf_items_read_until(loader, loader->epoch_end_ns);
		intervals_take_samples(loader, loader->epoch_end_ns);
	}
}
