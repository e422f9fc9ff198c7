#include <sys/param.h>

#include "lib/analysis/hot/energy.h"
#include "lib/analysis/hot/process_labels.h"
#include "lib/analysis/overview/segments.h"
#include "lib/analysis/sql/fill.h"
#include "lib/analysis/waits/waits.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"
#include "lib/symbols/demangle.h"

struct value sql_time_in(const struct run *run, int64_t time_ns)
{
	return NUMBER(
		add_saturating(add_saturating(time_ns, -run->start.start_ns), run->offset_ns));
}

static const char *name_of(const struct function *function)
{
	return function && function != function->component->unknown ? function->name : NULL;
}

void sql_fill_notes(struct database *database, const struct note *notes, size_t count)
{
	database_fill(database, "notes");
	for (size_t i = 0; i < count; i++)
		PUT(database, TEXT(notes[i].level == NOTE_WARNING ? "warning" : "note"),
		    TEXT(notes[i].text));
}

static void fill_runs(struct database *database, const struct profile *profile, const char *command)
{
	database_fill(database, "runs");
	for (size_t i = 0; i < profile->runs.n; i++) {
		const struct run *run = profile->runs.at[i];

		if (run->selected)
			PUT(database, NUMBER(i + 1), NUMBER(run->number),
			    TEXT(run->part ? run->part->name : NULL),
			    TEXT(run->part ? run->part->host : profile_fact(profile, "host")),
			    TEXT(command), WHOLE(run->wall_ns), WHOLE(run->user_ns),
			    WHOLE(run->system_ns), WHOLE(run->max_rss_kb), NUMBER(run->complete),
			    NUMBER(energy_of_run(run)));
	}
	database_fill(database, "intervals");
	for (size_t i = 0; i < profile->runs.n; i++) {
		const struct run *run = profile->runs.at[i];
		bool metered = !isnan(energy_of_run(run));

		vec_each(interval, &run->timeline->intervals)
			PUT(database, NUMBER(i + 1), sql_time_in(run, interval->start_ns),
			    sql_time_in(run, interval->end_ns), WHOLE(interval->paused_ns),
			    NUMBER(metered ? interval->joules : NAN));
	}
}

static void fill_threads(struct database *database, const struct profile *profile)
{
	CLEANUP(process_labels_release) struct process_labels labels;

	database_fill(database, "threads");
	process_labels_init(&labels, profile);
	profile_each(run, &profile->selected) {
		profile_each(thread, &run->threads) {
			const struct process *process = thread->process;
			const char *label = process ? labels.of.at[process->index] : NULL;

			if (!label && process && process->executable)
				label = process->executable->name;
			PUT(database, ID_OF(thread), NUMBER(thread->run + 1), NUMBER(run->number),
			    NUMBER(thread->pid), NUMBER(thread->tid), TEXT(thread->name),
			    TEXT(label),
			    sql_time_in(run, MAX(thread->start_ns, run->start.start_ns)),
			    thread->end_ns ? sql_time_in(run, thread->end_ns) : NUMBER(NAN),
			    TEXT(thread->device));
		}
	}
}

static struct value file_of(const struct frame *frame)
{
	return TEXT(frame && frame->file ? frame->file->path : NULL);
}

static struct value line_of(const struct frame *frame)
{
	return NUMBER(frame && frame->line ? (double)frame->line : NAN);
}

static char *readable(const char *function)
{
	return function ? demangle(function, DEMANGLE_SHORT) : NULL;
}

static void put_location(struct database *database, const struct location *location)
{
	const struct frame *innermost = location->frames.n ? location->frames.at : NULL;
	CLEANUP(freep) char *name = readable(name_of(location->function));

	PUT(database, ID_OF(location), TEXT(location->function->component->name),
	    TEXT(name_of(location->function)), TEXT(name), file_of(innermost), line_of(innermost));
}

/* A location without lines is one frame. */
static void put_frames(struct database *database, const struct location *location)
{
	for (size_t depth = 0; depth < MAX(location->frames.n, 1); depth++) {
		const struct frame *frame = location->frames.n ? &location->frames.at[depth] : NULL;
		const char *function = frame ? frame->function : name_of(location->function);
		CLEANUP(freep) char *name = readable(function);

		PUT(database, ID_OF(location), NUMBER(depth), TEXT(function), TEXT(name),
		    file_of(frame), line_of(frame));
	}
}

static void fill_code(struct database *database, const struct profile *profile)
{
	static const char *const reaches[REACHES] = { NULL, "rooted", "stitched", "cut" };

	database_fill(database, "locations");
	profile_each(location, &profile->locations)
		put_location(database, location);
	database_fill(database, "frames");
	profile_each(location, &profile->locations)
		put_frames(database, location);
	database_fill(database, "stacks");
	profile_each(stack, &profile->stacks)
		PUT(database, ID_OF(stack), ID_OF(stack->caller), ID_OF(stack->location),
		    TEXT(reaches[stack->reach]));
	database_fill(database, "sites");
	profile_each(site, &profile->sites)
		PUT(database, ID_OF(site),
		    TEXT((site->edge ? site->edge->caller : site->callee)->name),
		    TEXT(site->callee->name), TEXT(site->edge ? site->edge->symbol : NULL),
		    TEXT(site->edge ? timing_name(site->edge->timing) : NULL),
		    TEXT(name_of(site->function)), ID_OF(site->location));
}

static void fill_samples(struct database *database, const struct profile *profile)
{
	database_fill(database, "sample_rows");
	each_interval(interval, run, profile) vec_each(sample, &interval->samples)
	{
		const struct stack *stack = sample->kernel_stack ?: sample->stack;

		PUT(database, sql_time_in(run, sample->time_ns), ID_OF(sample->thread),
		    TEXT(sample->event->name), NUMBER(sample->periods.samples),
		    WHOLE(sample->periods.sum),
		    WHOLE(sample->main ? profile->ns_per_weight * sample_weight(sample) : NAN),
		    NUMBER(sample->cpu == CPU_UNKNOWN ? NAN : (double)sample->cpu),
		    ID_OF(sample->site), ID_OF(stack));
	}
}

/* What the shim gave for an edge, before samples corrected its estimate of the untimed calls. */
struct raw_edge {
	double total_ns, untimed;
};

static double untimed_in(const struct call_figures *sum)
{
	return fmax(0, sum->count - sum->timed);
}

/* The correction goes to the rows by their untimed calls, so that they add up to the edge. */
static double corrected_total(const struct profile *profile, const struct usage *usage,
			      const struct raw_edge *raw)
{
	double whole_ns = usage->site->edge->figures.total_ns * (double)profile->selected_runs;

	if (raw->untimed > 0 && whole_ns >= raw->total_ns)
		return usage->sum.total_ns +
		       (whole_ns - raw->total_ns) * untimed_in(&usage->sum) / raw->untimed;
	return raw->total_ns != 0 ? usage->sum.total_ns * whole_ns / raw->total_ns : whole_ns * 0;
}

static void fill_calls(struct database *database, const struct profile *profile)
{
	CLEANUP(freep) struct raw_edge *raws = mem_zeroed(profile->all_edges.n + 1, sizeof(*raws));

	database_fill(database, "call_rows");
	each_interval(interval, run, profile) vec_each(usage, &interval->usages)
	{
		if (!usage->site->edge)
			continue;
		raws[usage->site->edge->index].total_ns += usage->sum.total_ns;
		raws[usage->site->edge->index].untimed += untimed_in(&usage->sum);
	}
	each_interval(interval, run, profile) vec_each(usage, &interval->usages)
	{
		const struct call_figures *sum = &usage->sum;

		if (usage->site->edge && (sum->count != 0 || sum->total_ns != 0))
			PUT(database, sql_time_in(run, interval->start_ns),
			    sql_time_in(run, interval->end_ns), ID_OF(usage->thread),
			    ID_OF(usage->site), NUMBER(sum->count),
			    WHOLE(corrected_total(profile, usage, &raws[usage->site->edge->index])),
			    WHOLE(sum->max_ns > 0 ? sum->max_ns : NAN));
	}
}

static void put_wait(void *database, const struct wait_member *wait)
{
	const struct wait_group *group = wait->group;

	PUT(database, WHOLE(wait->start_ns), WHOLE(wait->end_ns), ID_OF(wait->thread),
	    TEXT(cause_name(group->cause)), TEXT(wait_kind_name(group->kind)), NUMBER(wait->count),
	    WHOLE(wait->blocked_ns), WHOLE(wait->wall_ns),
	    NUMBER(wait->object ? (double)wait->object : NAN), TEXT(group->object),
	    ID_OF(wait->waker), ID_OF(wait->site), ID_OF(wait->stack));
}

static void fill_waits(struct database *database, const struct profile *profile)
{
	CLEANUP(history_freep) struct history *history = history_new(profile);
	CLEANUP(waits_freep) struct waits *waits = waits_analyse(history, history_goal(history));

	database_fill(database, "wait_rows");
	waits_visit(waits, history, put_wait, database);
}

static void fill_times(struct database *database, const struct profile *profile)
{
	static const char *const states[] = { [IN_USER_CODE] = "user",
					      [IN_KERNEL] = "kernel",
					      [BLOCKED] = "blocked",
					      [PREEMPTED] = "preempted" };

	database_fill(database, "time_rows");
	vec_each(charge, &profile->charges)
		if (charge->function->component != profile->shim && charge->ns > 0)
			PUT(database, ID_OF(charge->thread),
			    TEXT(charge->function->component->name),
			    TEXT(name_of(charge->function)), TEXT(states[charge->state]),
			    NUMBER(charged_ns(profile,
					      charge->ns * (double)profile->selected_runs)),
			    ID_OF(charge->call), ID_OF(charge->stack));
}

static void fill_requests(struct database *database, const struct profile *profile)
{
	database_fill(database, "request_rows");
	profile_each(run, &profile->selected) {
		vec_each(iteration, &run->timeline->iterations) {
			const struct record_iteration *record = &iteration->record;

			PUT(database, sql_time_in(run, record->start_ns),
			    sql_time_in(run, record->end_ns), NUMBER(run->number),
			    ID_OF(iteration->thread), NUMBER(record->index), NUMBER(record->count),
			    NUMBER(record->total_ns), NUMBER(record->max_ns));
		}
	}
}

struct laying {
	struct database *database;
	struct index *ids;
	VEC(const char *) names;
};

static void put_segment(void *context, const struct segment *segment)
{
	struct laying *laying = context;
	const char *name = segment_state_name(segment, BY_ACTIVITY);
	void **id = index_slot(&laying->ids, name, strlen(name));

	if (!*id) {
		*vec_add(&laying->names) = name;
		*(size_t *)(*id = NEW(size_t)) = laying->names.n;
	}
	PUT(laying->database, NUMBER(segment->start_ns),
	    NUMBER(segment->end_ns - segment->start_ns), ID_OF(segment->thread),
	    NUMBER(*(size_t *)*id));
}

/* An input that has no clock has no states. */
static void fill_states(struct database *database, struct profile *profile)
{
	struct laying laying = { .database = database };
	size_t runs = profile->selected_runs;
	struct error unused;

	database_fill(database, "state_rows");
	for (size_t number = 1; number <= runs; number++) {
		if (runs > 1)
			profile_select(profile, &(struct selection){ .run = number });
		segments_lay(profile, put_segment, &laying, &unused);
	}
	if (runs > 1)
		profile_select(profile, NULL);
	database_fill(database, "state_names");
	for (size_t i = 0; i < laying.names.n; i++)
		PUT(database, NUMBER(i + 1), TEXT(laying.names.at[i]));
	index_free(&laying.ids, free);
	vec_free(&laying.names);
}

void sql_fill_from_profile(struct database *database, struct profile *profile, const char *command)
{
	sql_fill_notes(database, profile->notes.at, profile->notes.n);
	fill_runs(database, profile, command);
	database_fill(database, "events");
	profile_each(event, &profile->events)
		PUT(database, TEXT(event->name),
		    NUMBER(profile->has_samples ? event->samples : NAN),
		    WHOLE(profile->has_samples ? event->period : NAN), NUMBER(event->count));
	if (profile->source == SOURCE_PERF_STAT)
		return;
	fill_threads(database, profile);
	fill_code(database, profile);
	fill_samples(database, profile);
	fill_calls(database, profile);
	fill_waits(database, profile);
	fill_times(database, profile);
	fill_requests(database, profile);
	sql_fill_operations(database, profile);
	fill_states(database, profile);
}
