#include "lib/analysis/overview/layout.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"

/* Time whose place is unknown is spread in pieces of this share of the window. */
#define PIECES 32

/* Time that has yet to be placed. */
struct budget {
	struct segment what;
	double whole_ns, left_ns;
	double turn; /* the budget with the highest is spent next */
};

struct layout {
	struct window *window;
	VEC(struct budget) budgets;
	segment_list placed; /* in order */
};

/* The budgets that each usage has, in this order. */
enum {
	FOR_BLOCKED,
	FOR_PREEMPTED,
	FOR_RUNNING,
	BUDGETS_EACH
};

static enum state_kind state_of(enum wait_kind wait)
{
	switch (wait) {
	case WAIT_NONE:
		return STATE_RUNNING;
	case WAIT_PREEMPTED:
		return STATE_PREEMPTED;
	case WAIT_SLEEP:
		return STATE_SLEEP;
	default:
		return wait_is_for_a_thread(wait) ? STATE_LOCK_WAIT
		       : wait_is_io(wait)         ? STATE_IO_WAIT
						  : STATE_BLOCKED;
	}
}

struct segment layout_segment(const struct site *site, enum wait_kind wait)
{
	return (struct segment){ .kind = state_of(wait),
				 .at_lock = wait == WAIT_LOCK || wait == WAIT_ALLOCATOR,
				 .component = site->callee,
				 .site = site,
				 .function = site->edge ? site->edge->symbol : NULL };
}

static void add_budget(struct layout *layout, const struct site *site, enum wait_kind wait,
		       double time_ns)
{
	*vec_add(&layout->budgets) =
		(struct budget){ layout_segment(site, wait), .left_ns = fmax(0, time_ns) };
}

/* Without switches, a call that is known to wait is taken to have waited throughout. */
static void open_budgets(struct layout *layout)
{
	const struct window *window = layout->window;

	profile_each(usage, &window->usages) {
		const struct call_figures *sum = &usage->sum;
		const struct site *site = usage->site;
		double rest_ns = sum->context_ns - sum->blocked_ns - sum->preempted_ns +
				 (window->has_samples ? 0 : sum->estimated_ns);
		bool waits = !window->has_switches && site_waits(site);

		add_budget(layout, site, site->blocks_in, waits ? rest_ns : sum->blocked_ns);
		add_budget(layout, site, WAIT_PREEMPTED, sum->preempted_ns);
		add_budget(layout, site, WAIT_NONE, waits ? 0 : rest_ns);
	}
}

static void spend(struct layout *layout, const struct site *site, enum state_kind kind,
		  int64_t time_ns)
{
	size_t after = site ? count_upto(&layout->window->usages, ->site->index, site->index) : 0;
	int which = kind == STATE_RUNNING     ? FOR_RUNNING
		    : kind == STATE_PREEMPTED ? FOR_PREEMPTED
					      : FOR_BLOCKED;

	if (!after || layout->window->usages.at[after - 1]->site != site)
		return;

	struct budget *budget = &layout->budgets.at[BUDGETS_EACH * (after - 1) + which];

	budget->left_ns = fmax(0, budget->left_ns - (double)time_ns);
}

static int earliest_first(const void *a, const void *b)
{
	return COMPARE(((const struct segment *)a)->start_ns,
		       ((const struct segment *)b)->start_ns);
}

static void place(segment_list *list, struct segment what, int64_t start_ns, int64_t end_ns)
{
	what.start_ns = start_ns;
	what.end_ns = end_ns;
	if (end_ns > start_ns)
		*vec_add(list) = what;
}

static void place_stretches(struct layout *layout)
{
	struct window *window = layout->window;
	int64_t at_ns = window->start_ns;

	vec_sort(&window->stretches, earliest_first);
	vec_each(stretch, &window->stretches) {
		int64_t start_ns = MAX(stretch->start_ns, at_ns);
		int64_t end_ns = MIN(stretch->end_ns, window->end_ns);

		if (end_ns <= start_ns)
			continue;
		place(&layout->placed, *stretch, start_ns, end_ns);
		spend(layout, stretch->site, stretch->kind, end_ns - start_ns);
		at_ns = end_ns;
	}
}

static double left_in(const struct layout *layout, bool running)
{
	double left_ns = 0;

	vec_each(budget, &layout->budgets)
		left_ns += (budget->what.kind == STATE_RUNNING) == running ? budget->left_ns : 0;
	return left_ns;
}

/* The free time before the Nth placed segment, or after the last. */
static struct segment gap_before(const struct layout *layout, size_t n)
{
	const segment_list *placed = &layout->placed;

	return (struct segment){
		.start_ns = n ? placed->at[n - 1].end_ns : layout->window->start_ns,
		.end_ns = n < placed->n ? placed->at[n].start_ns : layout->window->end_ns,
	};
}

static double free_time(const struct layout *layout)
{
	double free_ns = 0;

	for (size_t i = 0; i <= layout->placed.n; i++)
		free_ns += (double)(gap_before(layout, i).end_ns - gap_before(layout, i).start_ns);
	return free_ns;
}

/* A stretch that has not ended is in the sums only, and fills the window's end. */
static void place_open_stretch(struct layout *layout)
{
	const struct window *window = layout->window;
	struct segment gap = gap_before(layout, layout->placed.n);
	struct budget *longest = NULL;

	vec_each(budget, &layout->budgets)
		if (budget->what.kind != STATE_RUNNING &&
		    (!longest || budget->left_ns > longest->left_ns))
			longest = budget;
	vec_each(sample, &window->samples)
		gap.start_ns = MIN(MAX(gap.start_ns, sample->end_ns), gap.end_ns);
	if (!longest || !window->has_switches)
		return;

	int64_t time_ns = (int64_t)fmin(longest->left_ns, (double)(gap.end_ns - gap.start_ns));

	place(&layout->placed, longest->what, gap.end_ns - time_ns, gap.end_ns);
	longest->left_ns -= (double)time_ns;
}

static void merge_in(struct layout *layout, segment_list *more)
{
	vec_each(segment, more)
		*vec_add(&layout->placed) = *segment;
	vec_sort(&layout->placed, earliest_first);
	vec_free(more);
}

/*
 * Going backwards, each sample claims the free time before its instant, across any stretches. What
 * the first ones stand for may lie in the epoch before, and stays unclaimed there.
 */
static void place_samples(struct layout *layout)
{
	const struct window *window = layout->window;
	double sampled_ns = 0, room_ns = fmax(0, free_time(layout) - left_in(layout, false));
	size_t gap_number = layout->placed.n;
	int64_t at_ns = window->end_ns;
	segment_list claims = { 0 };

	vec_each(sample, &window->samples)
		sampled_ns += (double)(sample->end_ns - sample->start_ns);
	for (size_t i = window->samples.n; i-- > 0;) {
		const struct segment *sample = &window->samples.at[i];
		int64_t wanted_ns = (int64_t)((double)(sample->end_ns - sample->start_ns) *
					      fmin(1, room_ns / sampled_ns));

		spend(layout, sample->site, STATE_RUNNING, wanted_ns);
		at_ns = MIN(at_ns, sample->end_ns);
		while (wanted_ns > 0 && at_ns > window->start_ns) {
			struct segment gap = gap_before(layout, gap_number);
			int64_t end_ns = MIN(at_ns, gap.end_ns);
			int64_t taken_ns = MIN(wanted_ns, end_ns - gap.start_ns);

			if (taken_ns <= 0 && !gap_number)
				break;
			if (taken_ns <= 0) {
				gap_number--;
				continue;
			}
			place(&claims, *sample, end_ns - taken_ns, end_ns);
			wanted_ns -= taken_ns;
			at_ns = end_ns - taken_ns;
		}
		/* It is still evidence of whose code ran. */
		if (wanted_ns > 0)
			*vec_add(&layout->budgets) =
				(struct budget){ *sample, .left_ns = (double)wanted_ns };
	}
	merge_in(layout, &claims);
}

static void scale_budgets(struct layout *layout, bool running, double wanted_ns)
{
	double left_ns = left_in(layout, running);

	vec_each(budget, &layout->budgets)
		if ((budget->what.kind == STATE_RUNNING) == running)
			budget->whole_ns = budget->left_ns *= left_ns > 0 ? wanted_ns / left_ns : 0;
}

/* Time off the CPU is exact, so time on it gives way until the budgets fill the free time. */
static void fit_budgets(struct layout *layout)
{
	double free_ns = free_time(layout), off_ns = fmin(left_in(layout, false), free_ns);

	if (left_in(layout, true) <= 0 && layout->window->usages.n)
		add_budget(layout, layout->window->usages.at[0]->site, WAIT_NONE, 1);
	scale_budgets(layout, false, off_ns);
	scale_budgets(layout, true, free_ns - off_ns);
}

/* Each budget is spent evenly over the window. They are a heap, and this mends it below `at`. */
static void sift_down(struct layout *layout, size_t at)
{
	struct budget *heap = layout->budgets.at;

	for (size_t child; (child = 2 * at + 1) < layout->budgets.n; at = child) {
		child += child + 1 < layout->budgets.n && heap[child + 1].turn > heap[child].turn;
		if (heap[child].turn <= heap[at].turn)
			return;
		SWAP(heap[at], heap[child]);
	}
}

static void set_turn(struct budget *budget, double piece_ns)
{
	budget->turn =
		budget->left_ns >= 1
			? (budget->left_ns - fmin(piece_ns, budget->left_ns) / 2) / budget->whole_ns
			: -INFINITY;
}

static void fill_gaps(struct layout *layout, segment_list *out)
{
	const struct window *window = layout->window;
	int64_t piece_ns = (window->end_ns - window->start_ns) / PIECES + 1;
	struct budget *next = layout->budgets.at;

	vec_each(budget, &layout->budgets)
		set_turn(budget, (double)piece_ns);
	for (size_t i = layout->budgets.n / 2; i-- > 0;)
		sift_down(layout, i);
	for (size_t i = 0; i <= layout->placed.n; i++) {
		struct segment gap = gap_before(layout, i);

		while (gap.start_ns < gap.end_ns && next && next->left_ns >= 1) {
			int64_t time_ns = MIN(MIN(piece_ns, gap.end_ns - gap.start_ns),
					      (int64_t)ceil(next->left_ns));

			place(out, next->what, gap.start_ns, gap.start_ns + time_ns);
			next->left_ns -= (double)time_ns;
			gap.start_ns += time_ns;
			set_turn(next, (double)piece_ns);
			sift_down(layout, 0);
		}
		if (i < layout->placed.n)
			*vec_add(out) = layout->placed.at[i];
	}
}

void layout_window(struct window *window, segment_list *out)
{
	struct layout layout = { .window = window };

	open_budgets(&layout);
	place_stretches(&layout);
	place_open_stretch(&layout);
	place_samples(&layout);
	fit_budgets(&layout);
	fill_gaps(&layout, out);
	vec_free(&layout.budgets);
	vec_free(&layout.placed);
}
