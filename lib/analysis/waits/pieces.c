#include "lib/analysis/waits/model.h"

static void list_windows(struct lane *lane)
{
	for (size_t i = 0; i < lane->sums.n; i++) {
		const struct period *sum = &lane->sums.at[i];

		if (!i || sum->start != sum[-1].start)
			*vec_add(&lane->windows) =
				(struct window){ .start = sum->start, .end = sum->end, .first = i };
		lane->windows.at[lane->windows.n - 1].count++;
	}
}

/* Moves `*time` back over so much time outside periods, as far as `limit`. Returns the rest. */
static double step_back(const struct lane *lane, double *time, double limit, double ns)
{
	for (size_t after = count_upto(&lane->periods, .start, *time); ns > 0 && *time > limit;
	     after--) {
		const struct period *before = after ? &lane->periods.at[after - 1] : NULL;
		double free_ns = fmax(0, *time - fmax(before ? before->end : limit, limit));

		if (free_ns >= ns) {
			*time -= ns;
			return 0;
		}
		ns -= free_ns;
		*time = fmax(before ? before->start : limit, limit);
	}
	return ns;
}

/*
 * A wait is summed in the interval in which it ends. So a window reaches back until its waits fit,
 * and passes on to the one before it what still does not.
 */
static void widen_windows(struct lane *lane)
{
	double waiting_ns = 0, preempted_ns = 0;

	for (size_t i = lane->windows.n; i-- > 0;) {
		struct window *window = &lane->windows.at[i];
		double time = fmin(window->end, lane->end);
		double limit = i ? fmax(window[-1].end, lane->start) : lane->start;

		window->later_ns = waiting_ns;
		window->later_preempted_ns = preempted_ns;
		for (size_t k = 0; k < window->count; k++) {
			const struct period *sum = &lane->sums.at[window->first + k];

			if (!sum->operation && !sum->spinning_ns)
				*(sum->kind == WAIT_PREEMPTED ? &preempted_ns : &waiting_ns) +=
					sum->ns;
		}

		double left_ns = step_back(lane, &time, limit, waiting_ns + preempted_ns);

		preempted_ns = fmin(preempted_ns, left_ns);
		waiting_ns = left_ns - preempted_ns;
		if (time < fmin(window->start, lane->end))
			window->start = time;
	}
}

static void add_pieces(struct lane *lane, struct cut from, struct cut to)
{
	double start = from.time, end = to.time;
	size_t next = count_upto(&lane->windows, .end, start);

	while (start < end) {
		struct window *window = next < lane->windows.n ? &lane->windows.at[next] : NULL;
		bool within = window && window->start <= start;
		double stop = !window ? end : fmin(end, within ? window->end : window->start);

		if (stop > start)
			*vec_add(&lane->pieces) = (struct piece){ start, stop, from.site, to.site,
								  within ? window : NULL };
		if (stop > start && within)
			window->free_ns += stop - start;
		next += within;
		start = fmax(start, stop);
	}
}

static void share_window(const struct lane *lane, struct window *window)
{
	if (!(window->free_ns > 0))
		return;
	window->waiting = window->later_ns / window->free_ns;
	window->preempted = window->later_preempted_ns / window->free_ns;
	for (size_t i = 0; i < window->count; i++) {
		const struct period *sum = &lane->sums.at[window->first + i];
		double share = sum->ns / window->free_ns;

		*(sum->kind == WAIT_PREEMPTED ? &window->preempted : &window->waiting) += share;
		window->locked += sum->exclusive ? share : 0;
	}
	window->waiting = fmin(window->waiting, 1);
	window->locked = fmin(window->locked, 1);
	window->preempted = fmin(window->preempted, 1 - window->waiting);
}

static int earlier_cut(const void *a, const void *b)
{
	return COMPARE(((const struct cut *)a)->time, ((const struct cut *)b)->time);
}

static void add_run(struct lane *lane, struct cut from, struct cut to)
{
	for (size_t i = count_upto(&lane->releases, .time, from.time);
	     i < lane->releases.n && lane->releases.at[i].time < to.time; i++) {
		add_pieces(lane, from, lane->releases.at[i]);
		from = lane->releases.at[i];
	}
	add_pieces(lane, from, to);
}

static void cut_lane(struct lane *lane)
{
	struct cut from = { .time = lane->start };

	list_windows(lane);
	widen_windows(lane);
	vec_sort(&lane->releases, earlier_cut);
	vec_each(period, &lane->periods) {
		add_run(lane, from, (struct cut){ period->start, period->site });
		from = (struct cut){ period->end, period->site };
		lane->idle_ns += period->exclusive ? 0 : period->ns;
	}
	add_run(lane, from, (struct cut){ .time = lane->end });
	vec_free(&lane->releases);
	vec_each(window, &lane->windows) {
		share_window(lane, window);
		lane->running_ns -= window->waiting * window->free_ns;
		lane->preempted_ns += window->preempted * window->free_ns;
	}
	vec_each(piece, &lane->pieces)
		lane->running_ns += piece->end - piece->start;
}

void pieces_cut(struct track *track)
{
	profile_each(lane, &track->actors) {
		if (lane->creator)
			*vec_add(&lane->creator->releases) =
				(struct cut){ lane->start, lane->root };
		vec_each(period, &lane->periods)
			if (period->waker)
				*vec_add(&period->waker->releases) =
					(struct cut){ period->wake,
						      period->waker_site ?: period->site };
	}
	profile_each(lane, &track->actors)
		cut_lane(lane);
}

double lane_running_share(const struct lane *lane, double from, double to)
{
	double ns = 0;

	for (size_t i = count_upto(&lane->pieces, .end, from);
	     i < lane->pieces.n && lane->pieces.at[i].start < to; i++) {
		const struct piece *piece = &lane->pieces.at[i];

		ns += overlap(piece->start, piece->end, from, to) *
		      (piece->window ? 1 - piece->window->waiting : 1);
	}
	return ns / (to - from);
}
