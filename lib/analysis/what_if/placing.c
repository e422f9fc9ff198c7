#include "lib/analysis/what_if/placing.h"

#include <fnmatch.h>

#include "lib/analysis/what_if/what_if.h"
#include "lib/profile/operations.h"

#define FLOOR 1e-4 /* so that time which no sample found has somewhere to go */
#define ROUNDS 8   /* of a fit by repetition; calls seldom nest through more components */
/* The share of a kind's variance that lies within its pieces, where none of them has two ticks. */
#define ASSUMED_WITHIN (2.0 / 3)

struct count {
	double ticks, saved;
};

/* Pieces are alike if they lie between the same calls. */
struct kind {
	struct count all;
	double squares;        /* of what each tick saves */
	double within_squares; /* of how far that is from its piece's mean */
	double within_freedom; /* the degrees of freedom of those */
};

static struct kind *kind_of(struct index **kinds, const struct piece *piece)
{
	void **slot = index_pair_slot(kinds, piece->after, piece->before);

	return *slot ? *slot : (*slot = NEW(struct kind));
}

static void kind_add(struct kind *kind, struct count piece, double squares)
{
	if (!piece.ticks)
		return;
	kind->all = (struct count){ kind->all.ticks + piece.ticks, kind->all.saved + piece.saved };
	kind->squares += squares;
	kind->within_squares += fmax(0, squares - piece.saved * piece.saved / piece.ticks);
	kind->within_freedom += piece.ticks - 1;
}

/*
 * A piece's own ticks count as far as the pieces of its kind differ, by an analysis of variance.
 * If each does one thing throughout, a few ticks settle it. If all do the same mix, they are noise.
 */
static double kind_estimate(const struct kind *kind, struct count piece)
{
	double mean = kind->all.saved / kind->all.ticks;
	double variance = (kind->squares - mean * kind->all.saved) / fmax(1, kind->all.ticks - 1);
	double within =
		(kind->within_squares + ASSUMED_WITHIN * variance) / (kind->within_freedom + 1);
	double between = variance - within;

	if (variance <= 0 || between <= 0)
		return mean;
	return (piece.saved * between + mean * within) / (piece.ticks * between + within);
}

static void fit(const struct lane *lane, double saved_ns, double most, float *shares)
{
	for (int round = 0; round < ROUNDS; round++) {
		double full_ns = 0, open_ns = 0;

		for (size_t i = 0; i < lane->pieces.n; i++)
			*(shares[i] >= (float)most && round ? &full_ns : &open_ns) +=
				shares[i] * piece_running_ns(&lane->pieces.at[i]);
		if (open_ns <= 0)
			return;
		for (size_t i = 0; i < lane->pieces.n; i++)
			if (shares[i] < (float)most || !round)
				shares[i] = (float)fmin(
					most, shares[i] * fmax(0, saved_ns - full_ns) / open_ns);
	}
}

/* On a device each piece is of one operation, which has a tick at its end. */
static void place_exactly(const struct lane *lane, tick_saving *saving, const void *context,
			  float *shares)
{
	for (size_t i = 0, next = 0; i < lane->pieces.n; i++) {
		while (next + 1 < lane->ticks.n &&
		       lane->ticks.at[next].time < lane->pieces.at[i].end)
			next++;
		shares[i] = (float)saving(context, &lane->ticks.at[next]);
	}
}

void placing_spread(const struct lane *lane, tick_saving *saving, const void *context,
		    double saved_ns, double most, float *shares)
{
	if (lane->thread->device) {
		place_exactly(lane, saving, context, shares);
		return;
	}

	struct piece_count {
		struct count own;
		struct kind *kind;
	} *counts = mem_zeroed(lane->pieces.n + 1, sizeof(*counts));
	struct count all = { 0 };
	struct index *kinds = NULL;
	size_t next = 0;

	for (size_t i = 0; i < lane->pieces.n; i++) {
		const struct piece *piece = &lane->pieces.at[i];
		struct count own = { 0 };
		double squares = 0;

		for (; next < lane->ticks.n && lane->ticks.at[next].time <= piece->end; next++) {
			double saved = saving(context, &lane->ticks.at[next]);

			own = (struct count){ own.ticks + 1, own.saved + saved };
			squares += saved * saved;
		}
		counts[i] = (struct piece_count){ own, kind_of(&kinds, piece) };
		kind_add(counts[i].kind, own, squares);
		all = (struct count){ all.ticks + own.ticks, all.saved + own.saved };
	}
	for (size_t i = 0; i < lane->pieces.n; i++)
		shares[i] = (float)(FLOOR + (counts[i].kind->all.ticks
						     ? kind_estimate(counts[i].kind, counts[i].own)
						     : all.saved / fmax(1, all.ticks)));
	fit(lane, saved_ns, most, shares);
	index_free(&kinds, free);
	free(counts);
}

static bool matches(const struct speedup *speedup, const struct component *component,
		    const char *symbol)
{
	return !fnmatch(speedup->symbol, symbol, 0) &&
	       (!fnmatch(speedup->object, component->name, 0) ||
		!strcmp(speedup->object, component->name)); /* as a glob, [device] is one letter */
}

static bool match_speedup(struct savings *savings, const struct speedup *speedup)
{
	const struct profile *profile = savings->profile;
	bool found = false;

	profile_each(edge, &profile->edges)
		if (matches(speedup, edge->callee, edge->symbol)) {
			savings->direct[edge->index] = speedup->share;
			found = true;
		}
	profile_each(function, &profile->functions)
		if (matches(speedup, function->component, function->name)) {
			savings->functions[function->index] = speedup->share;
			found |= function->tally.of[PERF_MEANS_CLOCK].samples > 0 ||
				 names_devices(function->component->name);
		}
	savings->most = fmax(savings->most, speedup->share);
	return found;
}

static double nested_ns(const struct edge *edge)
{
	return fmax(0, or_zero(edge->figures.total_ns - edge->figures.self_ns));
}

/*
 * A recording has no tree of calls. A component's calls are taken to be made within the calls into
 * it, in proportion to the time that each of those spent calling out.
 */
static void find_nesting(struct savings *savings, double *components)
{
	const struct profile *profile = savings->profile;
	size_t count = profile->all_components.n;
	CLEANUP(freep) struct count *sums = mem_zeroed(count + 1, sizeof(*sums));

	for (int round = 0; round < ROUNDS; round++) {
		memset(sums, 0, count * sizeof(*sums));
		profile_each(edge, &profile->edges) {
			struct count *sum = &sums[edge->callee->index];

			sum->ticks += nested_ns(edge);
			sum->saved += nested_ns(edge) * fmax(savings->direct[edge->index],
							     components[edge->caller->index]);
		}
		profile_each(component, &profile->all_components)
			if (!component->executable && sums[component->index].ticks > 0)
				components[component->index] =
					sums[component->index].saved / sums[component->index].ticks;
	}
}

/* Where the calling function is itself called from outside, that call is the one around it. */
static void find_within(struct savings *savings)
{
	const struct profile *profile = savings->profile;
	CLEANUP(freep)
	double *components = mem_zeroed(profile->all_components.n + 1, sizeof(double));
	CLEANUP(freep) const struct edge **entries = entries_of(profile);

	find_nesting(savings, components);
	profile_each(site, &profile->sites) {
		const struct edge *entry = site->function ? entries[site->function->index] : NULL;

		if (entry)
			savings->within[site->index] = fmax(savings->direct[entry->index],
							    components[entry->caller->index]);
		else if (site->edge)
			savings->within[site->index] = components[site->edge->caller->index];
	}
}

size_t savings_init(struct savings *savings, const struct profile *profile,
		    const struct speedup *speedups, size_t count)
{
	size_t unmatched = 0;

	*savings = (struct savings){ .profile = profile,
				     .direct = mem_zeroed(profile->all_edges.n + 1, sizeof(double)),
				     .within = mem_zeroed(profile->sites.n + 1, sizeof(double)),
				     .functions =
					     mem_zeroed(profile->functions.n + 1, sizeof(double)) };
	for (size_t i = 0; i < count; i++)
		if (!match_speedup(savings, &speedups[i]) && !unmatched)
			unmatched = i + 1;
	find_within(savings);
	return unmatched;
}

void savings_release(struct savings *savings)
{
	free(savings->direct);
	free(savings->within);
	free(savings->functions);
}
