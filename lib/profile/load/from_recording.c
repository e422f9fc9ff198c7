/* Reads a recording's streams, in one pass. */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/formats/recording/recording.h"
#include "lib/profile/load/walk.h"

#define RECORDS_PER_PROGRESS 65536

void walk_release(struct walk *walk)
{
	vec_free(&walk->events);
	loader_release(&walk->loader);
}

static void end_run(struct walk *walk)
{
	struct loader *loader = &walk->loader;

	if (!loader->run)
		return;
	iterations_end_run(loader);
	progress_end_run(loader);
	operations_end_run(loader);
	format1_end_run(loader);
	intervals_end_run(loader, loader->run->complete);
}

static void begin_run(struct walk *walk, const struct record_run *start)
{
	end_run(walk);
	loader_begin_run(&walk->loader, start);
	walk->events.n = 0;
	if (recording_format(walk->recording) == 1 && walk->loader.run->selected)
		format1_begin_run(&walk->loader, walk->recording, start->perf_file);
}

static void finish_run(struct run *run, const struct record_run_end *end)
{
	run->end = *end;
	run->end_ns = end->end_ns;
	run->complete = true;
	if (end->ending != ENDING_AWAITED)
		return;
	run->user_ns = (double)end->user_ns;
	run->system_ns = (double)end->system_ns;
	run->max_rss_kb = end->max_rss_kb > end->inherited_rss_kb ? (double)end->max_rss_kb : NAN;
}

static struct component *component_of(struct loader *loader, int64_t object)
{
	const struct code_file *file = index_find(loader->objects, &object, sizeof(object));

	return file && file->component ? file->component
				       : profile_component(loader->profile, NAME_UNKNOWN);
}

static void place_site(struct loader *loader, struct site *site, const struct record_site *record)
{
	struct code_file *file = code_object(loader, record->caller);

	if (!file->component || !record->return_offset || record->flags & SITE_TAIL_CALL)
		return;

	struct location *location =
		code_location(loader, file, (uint64_t)record->return_offset - 1);

	location->site = site;
	site->location = location;
	site->function = location->function == file->component->unknown ? NULL : location->function;
}

static void define_site(struct loader *loader, const struct record_site *record)
{
	void **slot = index_slot(&loader->sites, &record->id, sizeof(record->id));

	if (!*slot)
		*slot = profile_add_site(loader->profile);

	struct site *site = *slot;

	/* What the timeline holds of a call must not turn into a root's. */
	if (site->edge && record->flags & SITE_ROOT)
		return;
	site->flags = record->flags;
	site->callee = component_of(loader, record->callee);
	if (record->flags & SITE_ROOT)
		return;
	place_site(loader, site, record);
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
	task->thread->command =
		*record->command ? profile_text(loader->profile, record->command) : NULL;
	loader_name_task(loader, task, record->name);
}

static void end_thread(struct loader *loader, const struct record_thread_end *record)
{
	struct task *task = loader_task(loader, record->thread);

	if (!task)
		return;
	task->thread->end_ns = record->end_ns;
	task->thread->woken_queue_ns = (double)record->woken_queue_ns;
}

static void add_event_total(struct loader *loader, const struct record_event_total *total)
{
	struct event *event = profile_event(loader->profile, total->name);

	if (!loader->run->selected)
		return;
	event->running = (double)total->running_ppm / 1e6;
	if (total->running_ppm)
		*vec_add(&loader->run->totals) =
			(struct event_total){ event, (double)total->count };
}

static void define_label(struct loader *loader, const struct record_label *label)
{
	*index_slot(&loader->labels, &label->id, sizeof(label->id)) =
		(void *)profile_text(loader->profile, label->text);
}

static void define_event(struct walk *walk, const struct record_event *record)
{
	if (walk->events.n >= RECORD_EVENTS_MAX)
		return;
	*vec_add(&walk->events) = (struct perf_event){
		.name = profile_text(walk->loader.profile, record->name),
		.meaning = (uint64_t)record->meaning <= PERF_MEANS_NOTHING ? record->meaning
									   : PERF_MEANS_OTHER,
		.attr = { .type = (uint32_t)record->type, .config = (uint64_t)record->config },
	};
	samples_describe(&walk->loader, walk->events.at, walk->events.n);
}

static bool add_sample(struct loader *loader, const struct record_sample *record)
{
	const struct task *task = loader_task(loader, record->thread);
	struct site *context = loader_site(loader, record->site);
	struct sample *sample = samples_add(loader, task, context, record);

	if (!sample)
		return true;

	const struct moment moment = { sample->thread->pid, sample->time_ns, context };

	sample->stack = stacks_find(loader, record->stack, &moment);
	loader->pending.n -= !sample->stack;
	kernel_split_stack(loader, sample);
	return sample->stack;
}

/* The records that only a run that is to be loaded needs. */
static void take_selected(struct walk *walk, const struct record *record)
{
	struct loader *loader = &walk->loader;

	switch (record->kind) {
	case RECORD_EVENT:
		define_event(walk, &record->event);
		break;
	case RECORD_SAMPLE:
		walk->undefined += !add_sample(loader, &record->sample);
		break;
	case RECORD_SAMPLES:
		samples_add_folded(loader, &record->samples);
		break;
	case RECORD_OPERATION:
		walk->undefined += !operations_add(loader, &record->operation);
		break;
	case RECORD_ITERATION ... RECORD_STEP:
		iterations_take(loader, record);
		break;
	case RECORD_EPOCH:
		intervals_add_epoch(loader, &record->epoch);
		break;
	case RECORD_CALLS:
	case RECORD_OFF_CPU:
	case RECORD_WAIT:
	case RECORD_WAIT_SUM:
	case RECORD_WAKES:
	case RECORD_HELD:
	case RECORD_SYSCALLS:
		walk->undefined += !rows_add(loader, record);
		break;
	default:
		break;
	}
}

/* The records that mean something only within a run. */
static void take_in_run(struct walk *walk, struct record *record)
{
	struct loader *loader = &walk->loader;

	if (recording_format(walk->recording) == 1)
		format1_upgrade(loader, record);
	if (record->kind == RECORD_EPOCH && record->epoch.end_ns > loader->run->end_ns)
		loader->run->end_ns = record->epoch.end_ns;
	switch (record->kind) {
	case RECORD_RUN_END:
		finish_run(loader->run, &record->run_end);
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
	case RECORD_LABEL:
		define_label(loader, &record->label);
		break;
	case RECORD_COMPILER:
		if ((uint64_t)record->compiler.state < COMPILER_STATES)
			*vec_add(&loader->run->compilers) = record->compiler;
		break;
	case RECORD_EVENT_TOTAL:
		add_event_total(loader, &record->event_total);
		break;
	default:
		if (loader->run->selected)
			take_selected(walk, record);
	}
}

void walk_take(struct walk *walk, struct record *record)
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
	case RECORD_LOCATION:
		stacks_define_location(loader, &record->location);
		break;
	case RECORD_STACK:
		walk->undefined += !stacks_define(loader, &record->stack);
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

static void define_source(struct profile *profile, const struct record_source *record)
{
	struct source_file *file = profile_source_file(profile, record->path);

	file->size = record->size;
	file->hash = record->hash;
	file->newer = record->newer;
}

void walk_read_names(struct walk *walk)
{
	struct record record;
	struct error err;
	int rc;

	while ((rc = recording_next(walk->recording, RECORDING_NAMES, &record, &err)) > 0)
		if (record.kind == RECORD_FUNCTION)
			code_add_name(&walk->loader, &record.function);
		else if (record.kind == RECORD_LINE)
			code_add_line(&walk->loader, &record.line);
		else if (record.kind == RECORD_SOURCE)
			define_source(walk->loader.profile, &record.source);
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
	walk_read_names(walk);
	for (size_t n = 1; (rc = recording_next(recording, RECORDING_CALLS, &record, err)) > 0;
	     n++) {
		walk_take(walk, &record);
		if (n % RECORDS_PER_PROGRESS == 0 && walk->loader.options->progress &&
		    !walk->loader.perf.reader)
			walk->loader.options->progress(recording_progress(recording));
	}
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

static void note_job(struct profile *profile)
{
	profile_each(text, &profile->job.warnings)
		profile_note(profile, NOTE_WARNING, "%s", text);
	profile_each(text, &profile->job.notes)
		profile_note(profile, NOTE_INFO, "%s", text);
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
	note_job(profile);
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
