#include "lib/analysis/overview/read.h"

#include <sys/stat.h>

#include "lib/analysis/overview/builder.h"
#include "lib/analysis/overview/places.h"
#include "lib/analysis/overview/traces/trace.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

/* Among several processes, a helper thread that ran for less of its life than this is left out. */
#define IDLE_SHARE 0.02
/* Where the time fills less of the slices than this, they are laid again. */
#define FILL_MIN 0.5

struct reader {
	const char *path; /* of a trace; or else there is a profile */
	const struct grid_options *options;
	struct builder builder;
	VEC(struct branch *) rows; /* by thread */
	struct profile *profile;
};

static void reader_release(struct reader *reader)
{
	builder_release(&reader->builder);
	vec_free(&reader->rows);
}

static void reader_start(struct reader *reader)
{
	const struct grid_options *options = reader->options;

	builder_init(&reader->builder, options->slices, (double)options->selection.from_ns,
		     (double)options->selection.to_ns);
}

static void add_segment(void *context, const struct segment *segment)
{
	struct reader *reader = context;
	struct builder *builder = &reader->builder;
	enum grid_basis basis = reader->options->basis;
	const char *name = segment_state_name(segment, basis);

	while (reader->rows.n <= segment->thread->index)
		vec_add(&reader->rows);

	struct branch **row = &reader->rows.at[segment->thread->index];

	*row = *row ?: builder_branch(builder, NULL, NODE_THREAD, "");
	builder_add(builder, *row,
		    builder_state(builder, name, strlen(name),
				  basis == BY_COMPONENT ? STATE_UNKNOWN : segment->kind),
		    (double)segment->start_ns, (double)segment->end_ns, 1);
}

static bool has_row(const struct thread *thread, const void *context)
{
	const struct reader *reader = context;

	return thread->index < reader->rows.n && reader->rows.at[thread->index];
}

/* Such threads would make every rank look unlike itself, and hide how the ranks differ. */
static bool is_idle_helper(const struct thread *thread)
{
	double idle_ns = isnan(thread->blocked_ns) ? thread->waiting_ns
						   : thread->blocked_ns + thread->preempted_ns;

	return thread->tid != thread->pid && idle_ns > (1 - IDLE_SHARE) * thread->time_ns;
}

static void place_rows(struct reader *reader)
{
	CLEANUP(places_release) struct places places = { 0 };
	struct builder *builder = &reader->builder;
	size_t idle = 0;

	places_find(&places, reader->profile, has_row, reader);

	CLEANUP(freep) struct branch **branches = mem_zeroed(places.all.n, sizeof(void *));
	bool hide_idle = places.counts[NODE_PROCESS] > 1 && !reader->options->selection.keep_thread;

	profile_each(place, &places.all) {
		struct branch *branch = place->thread
						? reader->rows.at[place->thread->index]
						: builder_branch(builder, NULL, place->kind, "");

		free(branch->name);
		branch->name = mem_string(place->name);
		branch->order = place->order;
		branch->parent = place->parent ? branches[place->parent->order] : builder->root;
		branch->omitted = hide_idle && place->thread && is_idle_helper(place->thread);
		branches[place->order] = branch;
		idle += branch->omitted;
	}
	if (idle)
		grid_note(
			builder->grid, NOTE_INFO,
			"%zu helper thread%s that hardly ran %s left out; --thread='*' shows all.",
			idle, idle > 1 ? "s" : "", idle > 1 ? "are" : "is");
}

static int read_profile(struct reader *reader, struct error *err)
{
	struct profile *profile = reader->profile;
	size_t number = profile->selection.run ?: 1;
	double length_ns = 0;

	profile_each(run, &profile->selected)
		if (run->number == number && profile->has_calls)
			length_ns =
				fmax(length_ns, run_selected_wall(run, &(struct selection){ 0 }));
	builder_expect(&reader->builder, 0, length_ns);

	int rc = segments_lay(profile, add_segment, reader, err);

	if (rc < 0)
		return rc;
	place_rows(reader);
	if (segments_note(profile))
		grid_note(reader->builder.grid, NOTE_WARNING, "%s", segments_note(profile));
	return 0;
}

static int read_input(struct reader *reader, struct error *err)
{
	const struct selection *selection = &reader->options->selection;

	if (reader->profile)
		return read_profile(reader, err);
	return trace_read(reader->path, selection, &reader->builder, reader->options->progress,
			  err);
}

/* Whether the slices fit the time badly, and the input is one that can be read again. */
static bool is_worth_rereading(const struct reader *reader)
{
	const struct builder *builder = &reader->builder;
	double used_ns = builder->last_ns - builder->first_ns;
	struct stat status;

	if (!(used_ns > 0) || (reader->profile && reader->profile->has_calls))
		return false;
	return (builder->grown ||
		used_ns < FILL_MIN * builder->slice_ns * (double)builder->slices) &&
	       (reader->profile || (stat(reader->path, &status) == 0 && S_ISREG(status.st_mode)));
}

static int read_grid(struct reader *reader, struct grid **out, struct error *err)
{
	reader_start(reader);

	int rc = read_input(reader, err);

	if (rc == 0 && is_worth_rereading(reader)) {
		double first_ns = reader->builder.first_ns, last_ns = reader->builder.last_ns;

		reader_release(reader);
		reader_start(reader);
		builder_expect(&reader->builder, first_ns, last_ns);
		rc = read_input(reader, err);
	}
	rc = rc ?: builder_finish(&reader->builder, out, err);
	reader_release(reader);
	return rc;
}

int grid_of_profile(struct profile *profile, const struct grid_options *options, struct grid **out,
		    struct error *err)
{
	return read_grid(&(struct reader){ .options = options, .profile = profile }, out, err);
}

int grid_of_trace(const char *path, const struct grid_options *options, struct grid **out,
		  struct error *err)
{
	return read_grid(&(struct reader){ .path = path, .options = options }, out, err);
}
