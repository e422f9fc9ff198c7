/* The whole run at a glance: when it changed, and which ranks or threads differ. */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/overview.h"
#include "report/sections/parts.h"

static const struct flag flags[] = {
	{ .name = "slices", .argument = "N", .help = "how many slices of time (default: 60)" },
	{ .name = "by",
	  .argument = "WHAT",
	  .help = "the overview's states: activity (default), component or state" },
	{ .name = "detail",
	  .argument = "N",
	  .help = "show the Nth partition, from 1, the coarsest (default: the best)" },
	{ 0 },
};

static int choose_basis(const struct request *request, enum grid_basis *basis, struct error *err)
{
	static const char *const words[] = {
		[BY_ACTIVITY] = "activity",
		[BY_COMPONENT] = "component",
		[BY_STATE] = "state",
	};
	const char *word = request_flag(request, "by") ?: words[BY_ACTIVITY];

	for (*basis = 0; *basis < ARRAY_SIZE(words); ++*basis)
		if (!strcmp(word, words[*basis]))
			return 0;
	return error_set(err, -EINVAL, "--by takes activity, component or state, not '%s'", word);
}

/* A detail of 0 is the best, and one past the last is the finest. */
static size_t choose_partition(const struct aggregation *all, size_t detail)
{
	if (!detail)
		return all->best;
	return detail < all->partitions.n ? all->partitions.n - detail : 0;
}

static void add_notes(struct page *page, const struct grid *grid, enum note_level level)
{
	vec_each(note, &grid->notes)
		if (note->level == level)
			page_add(page, level == NOTE_INFO ? SECTION_NOTE : SECTION_WARNING, "%s",
				 note->text);
}

static void introduce(struct page *page, const struct request *request, const struct grid *grid,
		      const struct profile *profile)
{
	double rows = (double)grid->nodes.at[0].threads;

	if (profile) {
		page_introduce(page, profile);
	} else {
		page_add(page, SECTION_HEADING, "%s", request->inputs.at[0]);
		page_add(page, SECTION_SENTENCE, "%s of states in %s row%s.",
			 format_ns((double)grid->slices * grid->slice_ns).text,
			 format_count(rows).text, plural(rows));
	}
	add_notes(page, grid, NOTE_WARNING);
	page_odd_groups(page, grid);
}

static void add_partition(struct page *page, const struct grid *grid,
			  const struct aggregation *space, size_t detail)
{
	size_t chosen = choose_partition(space, detail);
	const struct partition *partition = &space->partitions.at[chosen];
	disturbance_list disturbances = { 0 };

	disturbances_find(grid, &disturbances);
	page_disturbances(page, grid, &disturbances);
	page_picture(page, grid, partition, &disturbances);
	vec_free(&disturbances);
	page_add(page, SECTION_SENTENCE,
		 "This is --detail=%zu of %zu%s: %s block%s, with %s of the gain and %s of the "
		 "loss of "
		 "a single one.",
		 space->partitions.n - chosen, space->partitions.n,
		 chosen == space->best ? ", the best" : "",
		 format_count((double)partition->blocks.n).text,
		 plural((double)partition->blocks.n), format_share(partition->gain).text,
		 format_share(partition->loss).text);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(grid_freep) struct grid *grid = NULL;
	CLEANUP(aggregation_release) struct aggregation time = { 0 };
	CLEANUP(aggregation_release) struct aggregation space = { 0 };
	const char *given = request_flag(request, "detail");
	enum grid_basis basis;
	size_t detail = 0;

	if (given && (!parse_count(given, &detail) || !detail))
		return error_set(err, -EINVAL, "--detail takes a number from 1, not '%s'", given);

	int rc = choose_basis(request, &basis, err)
			 ?: request_grid(request, basis, &grid, &profile, err);

	if (rc)
		return rc;
	aggregate(grid, AGGREGATE_TIME, &time);
	aggregate(grid, AGGREGATE_SPACE_TIME, &space);
	introduce(page, request, grid, profile);
	if (request->canvas) {
		request->canvas->overview(request->canvas->context, grid, &time, &space);
	} else {
		add_partition(page, grid, &space, detail);
		page_states(page, grid);
	}
	page_periods(page, grid, &time.partitions.at[choose_partition(&time, detail)]);
	page_groups(page, grid);
	if (!request->canvas)
		page_overview(page, grid, &time, &space);
	add_notes(page, grid, NOTE_INFO);
	if (profile)
		profile_each(note, &profile->job.notes)
			page_add(page, SECTION_NOTE, "%s", note);
	return 0;
}

const struct view overview_view = {
	.flag = { .name = "overview",
		  .help = "the run through time, and the ranks or threads that differ" },
	.flags = flags,
	.build = build,
};
