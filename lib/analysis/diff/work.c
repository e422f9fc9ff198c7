#include "lib/analysis/diff/work.h"

#include "lib/analysis/hot/counters.h"
#include "lib/base/util.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wait_kinds.h"

#define KIB 1024.0

/*
 * The kernel's counts hold the work of the loader and of the shim too, which moves with paths,
 * addresses and timing. `least` is more than that moves by; a smaller difference says nothing.
 */
static const struct {
	const char *name;
	double least;
} kinds[WORKS] = {
	[WORK_CALLS] = { "calls", 0 },
	[WORK_ALLOCATIONS] = { "allocations", 0 },
	[WORK_INSTRUCTIONS] = { "instructions", 1e6 },
	[WORK_SYSCALLS] = { "syscalls", 16 },
	[WORK_IO_CALLS] = { "io-calls", 16 },
	[WORK_READ] = { "bytes-read", 16 * KIB },
	[WORK_WRITTEN] = { "bytes-written", 4 * KIB },
	[WORK_FAULTS] = { "faults", 256 },
	[WORK_MEMORY] = { "peak-memory", 2 * KIB *KIB },
};

const char *work_name(enum work work)
{
	return kinds[work].name;
}

const char *work_verdict_name(enum verdict verdict)
{
	return verdict == VERDICT_SLOWER   ? "more"
	       : verdict == VERDICT_FASTER ? "less"
					   : verdict_name(verdict);
}

static bool takes_memory(const char *symbol)
{
	/* The C library's calls to its own malloc are not seen. */
	if (name_matches(symbol,
			 GLOBS("strdup", "strndup", "wcsdup", "*asprintf", "*asprintf_chk")))
		return true;
	return symbol_allocates(symbol) &&
	       !name_matches(symbol, GLOBS("free*", "*dallocx", "_Zd*"));
}

/* C++'s own operator new hands each allocation on, and it is counted there. */
static bool hands_on(const struct profile *profile, const struct edge *call)
{
	if (!name_matches(call->symbol, GLOBS("_Zn*")))
		return false;
	profile_each(edge, &profile->edges)
		if (edge->caller == call->callee && takes_memory(edge->symbol))
			return true;
	return false;
}

/* How often these are called says how long a thread waited. */
static bool polls(const char *symbol)
{
	return name_matches(symbol, GLOBS("sched_yield", "opal_progress", "*MPI_Test",
					  "*MPI_Test[as]*", "*MPI_I*probe"));
}

static void count_calls(double *work, const struct profile *profile)
{
	if (!profile->has_calls || profile->attached)
		return;
	work[WORK_CALLS] = work[WORK_ALLOCATIONS] = 0;
	profile_each(edge, &profile->edges) {
		work[WORK_CALLS] += polls(edge->symbol) ? 0 : edge->figures.count;
		if (takes_memory(edge->symbol) && !hands_on(profile, edge))
			work[WORK_ALLOCATIONS] += edge->figures.count;
	}
}

static void count_instructions(struct ledger *ledger, const struct profile *profile)
{
	struct estimate all = counters_sum(profile, &profile->tally, PERF_MEANS_INSTRUCTIONS);
	struct estimate shim = tally_sum(&profile->shim->tally, PERF_MEANS_INSTRUCTIONS);

	ledger->work[WORK_INSTRUCTIONS] = all.value - shim.value;
	ledger->instructions_error = hypot(all.error, shim.error) / Z_95;
}

static double count_syscalls(const struct run *run)
{
	double count = 0;

	profile_each(calls, &run->timeline->syscalls)
		count += calls->count;
	return run->start.flags & RUN_SYSCALLS ? count : NAN;
}

static void add_accounts(struct ledger *ledger, const struct profile *profile)
{
	double runs = (double)profile->selected_runs, *work = ledger->work;

	for (int i = WORK_SYSCALLS; i < WORKS; i++)
		work[i] = 0;
	profile_each(run, &profile->selected) {
		const struct record_run_end *end = &run->end;

		work[WORK_SYSCALLS] += count_syscalls(run) / runs;
		work[WORK_IO_CALLS] += end->has_io ? (double)end->io_calls / runs : NAN;
		work[WORK_READ] += end->has_io ? (double)end->read_bytes / runs : NAN;
		work[WORK_WRITTEN] += end->has_io ? (double)end->written_bytes / runs : NAN;
		work[WORK_FAULTS] += end->faults > 0 ? (double)end->faults / runs : NAN;
		ledger->memory_bound += KIB * (double)end->max_rss_kb / runs;
	}
	/* An older recording does not say whether its peak is the recorder's. */
	work[WORK_MEMORY] = isnan(work[WORK_FAULTS]) ? NAN : KIB * profile->max_rss_kb;
}

void work_measure(struct ledger *ledger, const struct profile *profile)
{
	count_calls(ledger->work, profile);
	count_instructions(ledger, profile);
	if (profile->source == SOURCE_RECORDING && !profile->partial)
		add_accounts(ledger, profile);
}

static const struct ledger *compared(const struct ledger *run, bool per_request)
{
	return per_request ? run->per_request[BASIS_LATENCY] : run;
}

/* Over the runs that measured it. A count from a single run is taken to repeat. */
static struct inferred amount_of(const ledger_list *runs, enum work work, bool per_request)
{
	CLEANUP(freep) double *amounts = mem_zeroed(runs->n, sizeof(*amounts));
	double lone_error = 0;
	size_t n = 0;

	profile_each(run, runs) {
		const struct ledger *ledger = compared(run, per_request);

		if (isnan(ledger->work[work]))
			continue;
		amounts[n++] = ledger->work[work];
		lone_error = work == WORK_INSTRUCTIONS ? ledger->instructions_error : 0;
	}
	return n == 1 ? (struct inferred){ *amounts, lone_error, ASSUMED_FREEDOM }
		      : stats_mean((struct values){ amounts, n }, STATS_TRIM);
}

static void judge(struct work_change *change, const struct diff_options *options, double least)
{
	double grown = shift_growth(change->amount), margin = change->margin;
	double matters = fmax(options->min_effect * change->amount.before, least);
	double limit = fmax(options->limit * change->amount.before, least);

	if (fabs(grown) > margin && fabs(grown) > matters)
		change->verdict = grown > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
	else if (fabs(grown) + margin <= matters)
		change->verdict = VERDICT_SAME;
	change->gate = grown + margin <= limit  ? GATE_RULED_OUT
		       : grown - margin > limit ? GATE_SHOWN
						: GATE_OPEN;
}

/* The recorder's own size hid the base's peak. A rise past the most that it can have been is sure.
 */
static void compare_with_bound(const ledger_list *before, const struct diff_options *options,
			       struct inferred after, struct work_change *change)
{
	struct work_change least = { { INFINITY, after.value },
				     stats_margin(after, STATS_ALPHA),
				     .at_least = true };

	profile_each(run, before)
		if (run->memory_bound > 0)
			least.amount.before = fmin(least.amount.before, run->memory_bound);
	judge(&least, options, kinds[WORK_MEMORY].least);
	least.gate = least.gate == GATE_SHOWN ? GATE_SHOWN : GATE_OPEN;
	if (least.verdict == VERDICT_SLOWER)
		*change = least;
}

static struct work_change compare_one(const struct sides *sides, enum work work, bool per_request,
				      const struct diff_options *options)
{
	struct inferred a = amount_of(sides->of[BEFORE], work, per_request);
	struct inferred b = amount_of(sides->of[AFTER], work, per_request);
	struct work_change change = { { a.value, b.value }, .gate = GATE_OPEN };

	if (work_is_known(&change)) {
		change.margin = stats_margin(stats_sum(a, b), STATS_ALPHA);
		judge(&change, options,
		      kinds[work].least / compared(sides->of[AFTER]->at[0], per_request)->units);
	} else if (work == WORK_MEMORY && !isnan(b.value)) {
		compare_with_bound(sides->of[BEFORE], options, b, &change);
	}
	return change;
}

double work_ratio(const struct sides *sides, enum work work)
{
	struct work_change change = compare_one(sides, work, false, &(struct diff_options){ 0 });

	return change.verdict == VERDICT_SLOWER || change.verdict == VERDICT_FASTER
		       ? shift_ratio(change.amount)
		       : 1;
}

static int gravity(enum verdict verdict)
{
	static const int of[] = {
		[VERDICT_FASTER] = 1, [VERDICT_UNSURE] = 2, [VERDICT_SLOWER] = 3
	};

	return of[verdict];
}

void work_compare(const ledger_list *before, const ledger_list *after,
		  const struct diff_options *options, const struct judgement *judgement,
		  struct work_comparison *out)
{
	const struct sides sides = { .of = { before, after } };

	*out = (struct work_comparison){ .per_request = !judgement->compared[BASIS_WALL] };
	for (int i = 0; i < WORKS; i++) {
		struct work_change *change = &out->of[i];

		*change = compare_one(&sides, i, out->per_request, options);
		if (!work_is_known(change))
			continue;
		/* Runs that a time limit ends do more work by being faster. */
		if (judgement->timed_work) {
			change->verdict = VERDICT_UNSURE;
			change->gate = GATE_OPEN;
		}
		if (!out->measured || gravity(change->verdict) > gravity(out->verdict))
			out->verdict = change->verdict;
		out->measured = true;
	}
}
