/*
 * Reads a recording's streams. Definitions and marks take effect as they are read. Rows wait in a
 * queue, so that an epoch is handled only when the marks for its samples must have been written.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/recording/recording.h"
#include "lib/profile/load/loader.h"

/* How long after its time a mark may be written. */
#define MARK_DELAY_NS (3 * NS_PER_S)
#define QUEUED_ROWS_MAX (1 << 18)

struct walk {
	struct loader loader;
	struct recording *recording;
	struct perf_reader *reader;
	VEC(struct record) queue; /* those from `head` on are yet to be handled */
	size_t head;
	int64_t epoch_start_ns, epoch_end_ns; /* of the epoch being handled */
	size_t undefined;                     /* records that use an id without a definition */
};

static void walk_release(struct walk *walk)
{
	vec_free(&walk->queue);
	loader_release(&walk->loader);
}

static void enter_epoch(struct walk *walk, const struct record_epoch *epoch)
{
	int64_t end_ns = epoch->end_ns;
	struct loader *loader = &walk->loader;
	const struct observer *observer = &loader->options->observer;

	walk->epoch_start_ns = walk->epoch_end_ns;
	if (end_ns > walk->epoch_end_ns)
		walk->epoch_end_ns = end_ns;
	if (observer->epoch && walk->epoch_end_ns > loader->from_ns &&
	    walk->epoch_start_ns < loader->to_ns)
		observer->epoch(observer->context, walk->epoch_start_ns, walk->epoch_end_ns);
	if (observer->gap && (epoch->paused_ns || epoch->folded) &&
	    coverage_share(loader, walk->epoch_start_ns, end_ns) > 0)
		observer->gap(observer->context, walk->epoch_start_ns, epoch);
	coverage_add(loader, epoch, walk->epoch_start_ns);
	samples_read_until(loader, walk->epoch_end_ns);
}

/* Handles the queued epochs that end by a time. */
static void drain(struct walk *walk, int64_t until_ns)
{
	for (; walk->head < walk->queue.n; walk->head++) {
		const struct record *record = &walk->queue.at[walk->head];

		if (record->kind != RECORD_EPOCH)
			walk->undefined += !rows_add(&walk->loader, record, walk->epoch_start_ns,
						     walk->epoch_end_ns);
		else if (record->epoch.end_ns <= until_ns ||
			 walk->queue.n - walk->head > QUEUED_ROWS_MAX)
			enter_epoch(walk, &record->epoch);
		else
			break;
	}
	if (walk->head > walk->queue.n / 2) {
		walk->queue.n -= walk->head;
		memmove(walk->queue.at, walk->queue.at + walk->head,
			walk->queue.n * sizeof(*walk->queue.at));
		walk->head = 0;
	}
}

static void enqueue(struct walk *walk, const struct record *record)
{
	struct run *run = walk->loader.run;

	if (record->kind == RECORD_EPOCH && record->epoch.end_ns > run->end_ns)
		run->end_ns = record->epoch.end_ns;
	if (!run->selected || (walk->loader.options->selection.spans &&
			       (record->kind == RECORD_CALLS || record->kind == RECORD_OFF_CPU)))
		return;
	*vec_add(&walk->queue) = *record;
	drain(walk, add_saturating(run->end_ns, -MARK_DELAY_NS));
}

static void end_samples(struct walk *walk)
{
	struct loader *loader = &walk->loader;

	/* Samples later than the last rows of an unfinished run have nothing to be set against. */
	if (loader->run->complete)
		samples_read_until(loader, INT64_MAX);
	if (perf_reader_damage(walk->reader)) {
		profile_note(loader->profile, NOTE_WARNING, "%s", perf_reader_damage(walk->reader));
		loader->profile->complete = false;
	}
	samples_end(loader);
	perf_reader_close(TAKE(walk->reader));
}

static void end_run(struct walk *walk)
{
	if (!walk->loader.run)
		return;
	iterations_flush(&walk->loader);
	drain(walk, INT64_MAX);
	if (walk->reader)
		end_samples(walk);
	loader_end_run(&walk->loader);
}

static void begin_run(struct walk *walk, const struct record_run *start)
{
	struct loader *loader = &walk->loader;
	struct error err;

	end_run(walk);
	loader_begin_run(loader, start);
	walk->epoch_start_ns = walk->epoch_end_ns = start->start_ns;

	CLEANUP(freep) char *path = recording_file_path(walk->recording, start->perf_file);

	if (!path || !loader->run->selected)
		return;
	if (perf_reader_open(path, &walk->reader, &err) == 0) {
		samples_begin(loader, walk->reader);
	} else {
		profile_note(loader->profile, NOTE_WARNING, "No samples: %s.", err.message);
		loader->profile->complete = false;
	}
}

static struct component *component_of(struct loader *loader, int64_t object)
{
	const struct code_file *file = index_find(loader->objects, &object, sizeof(object));

	return file && file->component ? file->component
				       : profile_component(loader->profile, NAME_UNKNOWN);
}

static struct function *calling_function(struct loader *loader, const struct record_site *record)
{
	struct code_file *file = code_object(loader, record->caller);

	if (!file->component || !record->return_offset || record->flags & SITE_TAIL_CALL)
		return NULL;

	struct function *function =
		code_function(loader, file, (uint64_t)record->return_offset - 1);

	return function == file->component->unknown ? NULL : function;
}

static void define_site(struct loader *loader, const struct record_site *record)
{
	void **slot = index_slot(&loader->sites, &record->id, sizeof(record->id));

	if (!*slot)
		*slot = profile_add_site(loader->profile);

	struct site *site = *slot;

	site->flags = record->flags;
	site->callee = component_of(loader, record->callee);
	site->edge = NULL;
	if (record->flags & SITE_ROOT)
		return;
	site->function = calling_function(loader, record);
	site->edge = profile_edge(loader->profile, component_of(loader, record->caller),
				  site->callee, record->symbol);
	if (record->wait_kind > WAIT_NONE && record->wait_kind <= WAIT_SLEEP)
		site->edge->wait_kind = (enum wait_kind)record->wait_kind;
}

static void define_process(struct loader *loader, const struct record_process *record)
{
	struct process *process =
		loader_add_process(loader, record->pid, record->parent_pid, record->start_ns);

	if (record->executable) {
		process->executable = component_of(loader, record->executable);
		process->executable->executable = true;
	}
}

static void define_thread(struct loader *loader, const struct record_thread *record)
{
	struct task *creator = loader_task(loader, record->creator);
	void **slot = index_slot(&loader->tasks, &record->id, sizeof(record->id));
	struct task *task = *slot;

	if (!task)
		*slot = task = loader_add_task(loader, record->pid, record->tid, record->start_ns);
	else if (task->thread->tid != record->tid)
		*index_slot(&loader->tids, &record->tid, sizeof(record->tid)) = task;
	task->thread->pid = record->pid;
	task->thread->tid = record->tid;
	task->thread->start_ns = record->start_ns;
	task->thread->creator = creator ? creator->thread : NULL;
	loader_name_task(loader, task, record->name);
}

static void end_thread(struct loader *loader, const struct record_thread_end *record)
{
	struct task *task = loader_task(loader, record->thread);

	if (task)
		task->thread->end_ns = record->end_ns;
}

static void add_mark(struct loader *loader, const struct record_mark *record)
{
	struct task *task = loader_task(loader, record->thread);

	if (task && loader->samples.reader)
		*vec_add(&task->marks) =
			(struct mark){ record->time_ns, loader_site(loader, record->site) };
}

/* A thread's root is known from its rows. One that the shim saw outranks one that it did not. */
static void learn_root(struct loader *loader, const struct record_calls *row)
{
	struct site *site = loader_site(loader, row->site);
	struct task *task = site && !site->edge ? loader_task(loader, row->thread) : NULL;

	if (task && (!task->root || !(site->flags & SITE_UNSEEN)))
		task->root = site;
}

static void add_event_total(struct loader *loader, const struct record_event_total *total)
{
	struct event *event = profile_event(loader->profile, total->name);

	if (!loader->run->selected)
		return;
	event->running = (double)total->running_ppm / 1e6;
	if (total->running_ppm)
		event->count = or_zero(event->count) + (double)total->count;
}

static void define_label(struct loader *loader, const struct record_label *label)
{
	*index_slot(&loader->labels, &label->id, sizeof(label->id)) =
		*vec_add(&loader->profile->labels) = mem_string(label->text);
}

/* These follow the rows of their epoch, which come first in a run; so nothing need be waited for.
 */
static void add_folded_samples(struct walk *walk, const struct record_samples *sum)
{
	if (!walk->loader.run->selected || !walk->reader)
		return;
	drain(walk, INT64_MAX);
	samples_add_sum(&walk->loader, sum,
			coverage_share(&walk->loader, walk->epoch_start_ns, walk->epoch_end_ns));
}

/* The records that mean something only within a run. */
static void take_in_run(struct walk *walk, const struct record *record)
{
	struct loader *loader = &walk->loader;

	switch (record->kind) {
	case RECORD_RUN_END:
		loader->run->end = record->run_end;
		loader->run->end_ns = record->run_end.end_ns;
		loader->run->complete = true;
		break;
	case RECORD_PROCESS:
		define_process(loader, &record->process);
		break;
	case RECORD_THREAD:
		define_thread(loader, &record->thread);
		break;
	case RECORD_THREAD_END:
		end_thread(loader, &record->thread_end);
		break;
	case RECORD_MARK:
		add_mark(loader, &record->mark);
		break;
	case RECORD_SAMPLES:
		add_folded_samples(walk, &record->samples);
		break;
	case RECORD_LABEL:
		define_label(loader, &record->label);
		break;
	case RECORD_ITERATION ... RECORD_STEP:
		iterations_take(loader, record);
		break;
	case RECORD_EVENT_TOTAL:
		add_event_total(loader, &record->event_total);
		break;
	case RECORD_CALLS:
		learn_root(loader, &record->calls);
		/* fall through */
	case RECORD_EPOCH:
	case RECORD_OFF_CPU:
	case RECORD_STRETCH:
	case RECORD_WAIT:
	case RECORD_WAIT_SUM:
	case RECORD_WAKES:
	case RECORD_HELD:
	case RECORD_SYSCALLS:
		enqueue(walk, record);
		break;
	default:
		break;
	}
}

static void take(struct walk *walk, const struct record *record)
{
	struct loader *loader = &walk->loader;

	switch (record->kind) {
	case RECORD_FACT:
		if (!loader->part || loader->part == loader->profile->job.parts.at)
			profile_add_fact(loader->profile, record->fact.key, record->fact.value);
		break;
	case RECORD_UNCOUNTED:
		coverage_add_uncounted(loader, &record->uncounted);
		break;
	case RECORD_NOTE:
		profile_note(loader->profile,
			     record->note.level == NOTE_INFO ? NOTE_INFO : NOTE_WARNING, "%s",
			     record->note.text);
		break;
	case RECORD_RUN:
		begin_run(walk, &record->run);
		break;
	case RECORD_COST:
		loader->profile->cost = record->cost;
		break;
	case RECORD_OBJECT:
		code_define(loader, &record->object);
		break;
	case RECORD_SITE:
		define_site(loader, &record->site);
		break;
	default:
		if (loader->run)
			take_in_run(walk, record);
	}
}

static void note_damage(struct profile *profile, const struct error *err, const char *effect)
{
	profile_note(profile, NOTE_WARNING, "%s; %s.", err->message, effect);
	profile->complete = false;
}

static void read_names(struct walk *walk)
{
	struct record record;
	struct error err;
	int rc;

	while ((rc = recording_next(walk->recording, RECORDING_NAMES, &record, &err)) > 0)
		if (record.kind == RECORD_FUNCTION)
			code_add_name(&walk->loader, &record.function);
		else if (record.kind == RECORD_JIT_CODE)
			jit_add_code(&walk->loader, &record.jit_code);
	if (rc < 0)
		note_damage(walk->loader.profile, &err, "some functions have no name");
}

static int read_recording(struct walk *walk, struct recording *recording, struct error *err)
{
	struct record record;
	int rc;

	walk->recording = recording;
	read_names(walk);
	while ((rc = recording_next(recording, RECORDING_CALLS, &record, err)) > 0)
		take(walk, &record);
	end_run(walk);
	if (!walk->loader.run)
		return rc
			       ?: error_set(err, -ENODATA,
					    "the recording ends before its first run began");
	if (rc < 0)
		note_damage(walk->loader.profile, err, "this report covers what came before");
	return 0;
}

static int finish(struct walk *walk, struct profile **out, struct error *err)
{
	struct profile *profile = walk->loader.profile;

	if (walk->undefined) {
		profile_note(profile, NOTE_WARNING,
			     "The recording is damaged: %zu rows name no known thread or call.",
			     walk->undefined);
		profile->complete = false;
	}
	profile->has_calls = true;
	return loader_finish(&walk->loader, out, err);
}

int profile_from_recording(struct recording *recording, const struct load_options *options,
			   struct profile **out, struct error *err)
{
	CLEANUP(walk_release) struct walk walk = { 0 };

	loader_init(&walk.loader, SOURCE_RECORDING, options);
	return read_recording(&walk, recording, err) ?: finish(&walk, out, err);
}

static void note_job(struct profile *profile, const struct observer *observer)
{
	profile_each(text, &profile->job.warnings)
		profile_note(profile, NOTE_WARNING, "%s", text);
	profile_each(text, &profile->job.notes)
		profile_note(profile, NOTE_INFO, "%s", text);
	if (profile->job.parts.n > 1 && !observer->knows_parts &&
	    (observer->epoch || observer->stretch || observer->wait || observer->any_wait ||
	     observer->iteration))
		profile_note(profile, NOTE_WARNING,
			     "This analysis cannot follow one part's effect on another, and sums "
			     "over all %zu; --rank chooses one.",
			     profile->job.parts.n);
}

int profile_from_job(struct job *job, const struct load_options *options, struct profile **out,
		     struct error *err)
{
	CLEANUP(walk_release) struct walk walk = { 0 };
	struct load_options silent = *options;

	silent.progress = NULL;
	loader_init(&walk.loader, SOURCE_RECORDING, &silent);

	struct profile *profile = walk.loader.profile;

	profile->job = *job;
	*job = (struct job){ 0 };
	note_job(profile, &options->observer);
	vec_each(part, &profile->job.parts) {
		CLEANUP(recording_closep) struct recording *recording = NULL;

		loader_begin_part(&walk.loader, part);

		int rc = recording_open(part->path, &recording, err)
				 ?: read_recording(&walk, recording, err);

		if (rc < 0)
			return rc;
		if (options->progress)
			options->progress((double)(part - profile->job.parts.at) /
					  (double)profile->job.parts.n);
	}
	return finish(&walk, out, err);
}
