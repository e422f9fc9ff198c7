/* Whether the two sides differ. causes.c says why. */
#include <sys/param.h>

#include "lib/analysis/diff/machine.h"
#include "lib/base/util.h"

/* What starting a process adds to LONE_NOISE. */
#define START_NOISE_NS (2.0 * NS_PER_MS)
/* As LONE_NOISE, of a ratio of counters. */
#define RATIO_NOISE 0.015
/* What the spread of repeats is assumed to be, before any are made. */
#define TYPICAL_NOISE 0.03
/* How far a machine's speed is assumed to move between two recordings, unseen within either. */
#define DRIFT 0.01

#define RUNS_MIN 5

void ledgers_free(ledger_list *ledgers)
{
	profile_each(ledger, ledgers)
		ledger_free(ledger);
	vec_free(ledgers);
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "unsure", "same", "slower", "faster" };

	return names[verdict];
}

/* How a run's time is taken. */
struct stopwatch {
	bool without_load;
	double call_ns; /* the shim's cost, which is left out */
	bool until_firm, at_every_look;
};

static double calls(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger_sum(ledger, MEASURE_CALLS);
}

/* The shim's time is spread as the other time on the CPU is, so it delays the run as that does. */
static double shim_delay(const struct ledger *ledger, double call_ns, double wall_ns)
{
	double cpu_ns = ledger_sum(ledger, MEASURE_CPU) + or_zero(ledger->overhead_ns);
	double shim_ns = call_ns * calls(ledger, NULL);

	return shim_ns > 0 && shim_ns < cpu_ns ? shim_ns * fmin(1, wall_ns / cpu_ns) : 0;
}

/* Logarithms make a difference a ratio, and tame the long tail that run times have. */
static double log_wall(const struct ledger *ledger, const void *context)
{
	const struct stopwatch *watch = context;
	double wall_ns = ledger->wall_ns - (watch->without_load ? ledger_lost_to_load(ledger) : 0);

	return wall_ns > 0 ? log(wall_ns - shim_delay(ledger, watch->call_ns, wall_ns)) : NAN;
}

static double other_load(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->other_load_ns / ledger->wall_ns;
}

static double parallelism(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->entries.n ? ledger_sum(ledger, MEASURE_CPU) / ledger->wall_ns : NAN;
}

static double shim_time(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->overhead_ns;
}

/*
 * One price for both sides, since each run's own estimate is noisy: equal numbers of calls then
 * cancel exactly.
 */
static double price_of_call(const struct sides *sides)
{
	struct shift shim_ns = sides_shift(sides, shim_time, NULL);
	struct shift count = sides_shift(sides, calls, NULL);
	double all = count.before + count.after;

	return all > 0 ? or_zero((shim_ns.before + shim_ns.after) / all) : 0;
}

static double preempted(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->has_switches ? ledger_preempted(ledger) : NAN;
}

static bool is_repeated(const struct sides *sides)
{
	return sides->of[BEFORE]->n > 1 && sides->of[AFTER]->n > 1;
}

static struct shift wall_of(const struct sides *sides, struct stopwatch watch)
{
	struct shift logs = sides_shift(sides, log_wall, &watch);

	return (struct shift){ exp(logs.before), exp(logs.after) };
}

/* Of the logarithm of wall time. */
static struct inferred wall_growth(const struct sides *sides, struct stopwatch watch)
{
	struct shift wall = wall_of(sides, watch);
	struct shift noise = {
		LONE_NOISE + START_NOISE_NS / (wall.before * sides->of[BEFORE]->at[0]->units),
		LONE_NOISE + START_NOISE_NS / (wall.after * sides->of[AFTER]->at[0]->units)
	};
	struct inferred growth = sides_growth(sides, log_wall, &watch, noise);

	if (watch.at_every_look)
		return stats_at_every_look(growth);
	return sides->paired ? growth
			     : stats_sum(growth, (struct inferred){ 0, DRIFT, ASSUMED_FREEDOM });
}

static enum verdict by_sign(double change)
{
	return change > 0 ? VERDICT_SLOWER : change < 0 ? VERDICT_FASTER : VERDICT_SAME;
}

/* A change and its 95% interval, as shares. */
struct range {
	double change, low, high;
};

static struct range range_of(struct inferred growth)
{
	double margin = stats_margin(growth, STATS_ALPHA);

	return (struct range){ expm1(growth.value), expm1(growth.value - margin),
			       expm1(growth.value + margin) };
}

static void widen(struct range *range, struct range other)
{
	range->low = fmin(range->low, other.low);
	range->high = fmax(range->high, other.high);
}

/* A few runs that scatter give a wider interval than the runs themselves span. */
static struct range within_extremes(const struct sides *sides, struct stopwatch watch,
				    struct range range)
{
	struct bounds extremes = sides_extreme_growth(sides, log_wall, &watch);
	double drift = sides->paired ? 0 : Z_95 * DRIFT;

	if (isnan(range.change))
		return range;
	range.low = fmax(range.low, expm1(extremes.low - drift));
	range.high = fmin(range.high, expm1(extremes.high + drift));
	return range;
}

/*
 * On a shared machine a run may have one of two lengths. A few pairs then agree closely by chance,
 * and trimming hides the rest; so pairs that stop once they agree must pass the sign test too.
 */
static struct range wall_range(const struct sides *sides, struct stopwatch watch)
{
	struct range range = range_of(wall_growth(sides, watch));

	if (!watch.until_firm)
		return within_extremes(sides, watch, range);
	if (!sides->paired)
		return (struct range){ range.change, -1, INFINITY };

	struct bounds median = sides_median_growth(sides, log_wall, &watch);

	widen(&range, (struct range){ .low = expm1(median.low), .high = expm1(median.high) });
	return range;
}

static enum verdict judge(struct range range, double min_effect)
{
	if ((range.low > 0 || range.high < 0) && fabs(range.change) >= min_effect)
		return by_sign(range.change);
	return range.low >= -min_effect && range.high <= min_effect ? VERDICT_SAME : VERDICT_UNSURE;
}

static bool is_change(enum verdict verdict)
{
	return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}

static size_t runs_needed(const struct sides *sides, struct inferred growth, double min_effect)
{
	size_t n = sides->of[BEFORE]->n < sides->of[AFTER]->n ? sides->of[BEFORE]->n
							      : sides->of[AFTER]->n;
	double effect = fmax(fabs(growth.value), log1p(min_effect));
	size_t least = n < RUNS_MIN ? RUNS_MIN : 2 * n;

	if (n < 2) {
		n = 2;
		growth = (struct inferred){ .error = TYPICAL_NOISE, .freedom = 2 };
	}

	size_t needed = stats_needed(growth, n, effect, DIFF_RUNS_MAX);

	return MIN(MAX(needed, least), DIFF_RUNS_MAX);
}

/* By the same interval as the verdict; for single runs, that of the noise that is assumed. */
static enum gate judge_gate(struct range range, double limit)
{
	return range.high <= limit ? GATE_RULED_OUT : range.low > limit ? GATE_SHOWN : GATE_OPEN;
}

static void set_gate(const struct sides *sides, struct inferred growth, enum gate gate,
		     double limit, struct comparison *c)
{
	bool may_be_same = !(fabs(growth.value) > stats_margin(growth, STATS_ALPHA));

	c->gate = gate;
	growth.value -= log1p(limit);
	if (gate == GATE_OPEN)
		c->runs_needed = runs_needed(sides, growth, may_be_same ? limit : 0);
}

static void reverse_counters(struct counter_shift *counters)
{
	counters->instructions = 1 / counters->instructions;
	for (int i = 0; i < COUNTERS; i++)
		counters->ratios[i] = shift_reversed(counters->ratios[i]);
}

/* What made it faster is what would make it slower the other way round. */
static void find_causes(const struct sides *sides, const struct diff_options *options,
			struct comparison *c)
{
	if (!(c->wall_ns.after < c->wall_ns.before)) {
		causes_find(sides, options, c);
		return;
	}

	const struct sides back = { { sides->of[AFTER], sides->of[BEFORE] }, sides->paired };
	struct comparison reversed = *c;

	reversed.wall_ns = shift_reversed(c->wall_ns);
	reversed.common_factor = 1 / c->common_factor;
	causes_find(&back, options, &reversed);
	c->findings = reversed.findings;
	vec_each(finding, &c->findings) {
		finding->wall_ns = -finding->wall_ns;
		finding->calls = shift_reversed(finding->calls);
		finding->faults = shift_reversed(finding->faults);
		finding->time_ns = shift_reversed(finding->time_ns);
		reverse_counters(&finding->counters);
	}
}

/* Whether the runs differ only by time on the run queue, of which the cause is never certain. */
static bool differs_only_by_load(const struct sides *sides, struct stopwatch watch,
				 double min_effect)
{
	if (!watch.without_load || is_change(judge(wall_range(sides, watch), min_effect)))
		return false;
	watch.without_load = false;
	return is_change(judge(wall_range(sides, watch), min_effect));
}

/* Reads the comparison's wall times, change and common factor. */
static enum machine_effect blame_machine(const struct sides *sides, double min_effect,
					 const struct comparison *c)
{
	if (!(fabs(c->change) >= min_effect))
		return MACHINE_NONE;
	return machine_explains_by_theft(sides, c)   ? MACHINE_LOAD
	       : machine_explains_by_speed(sides, c) ? MACHINE_SPEED
						     : MACHINE_NONE;
}

static void compare_times(const struct sides *sides, const struct diff_options *options,
			  struct comparison *c)
{
	struct stopwatch watch = {
		.without_load = !options->established && machine_is_loaded(sides),
		.call_ns = options->established || options->net_of_shim ? 0 : price_of_call(sides),
		.until_firm = options->until_firm && (sides->paired || !is_repeated(sides)),
		.at_every_look = c->at_every_look
	};
	const struct range unloaded = wall_range(sides, watch);
	bool by_load = differs_only_by_load(sides, watch, options->min_effect);

	c->load_set_aside = watch.without_load &= !by_load;

	const struct inferred growth = wall_growth(sides, watch);
	struct range range = wall_range(sides, watch);

	c->wall_ns = wall_of(sides, watch);
	c->change = range.change;
	c->common_factor = machine_common_factor(sides);
	c->machine = by_load ? MACHINE_LOAD : blame_machine(sides, options->min_effect, c);
	/* The program's own part of a change that the machine may have made can be nothing. */
	if (c->machine && !options->established) {
		widen(&range, unloaded);
		widen(&range, range_of((struct inferred){ 0, growth.error, growth.freedom }));
	}
	if (is_repeated(sides)) {
		c->low = range.low;
		c->high = range.high;
	}
	c->verdict = options->established ? by_sign(c->change) : judge(range, options->min_effect);
	find_causes(sides, options, c);
	if (c->verdict == VERDICT_UNSURE)
		c->runs_needed = runs_needed(sides, growth, options->min_effect);
	/* The machine may also have hidden a change. */
	if (options->gated)
		set_gate(sides, growth, c->machine ? GATE_OPEN : judge_gate(range, options->limit),
			 options->limit, c);
}

/* Counts alone do not tell how much work was done, so time per instruction is what is compared. */
static void compare_ratios(const struct sides *sides, const struct diff_options *options,
			   struct comparison *c)
{
	double ipc = shift_ratio(c->counters.ratios[PERF_MEANS_INSTRUCTIONS]);
	double clock = shift_ratio(c->counters.ratios[PERF_MEANS_CYCLES]);
	struct inferred growth = { -log(ipc) - or_zero(log(clock)), RATIO_NOISE, ASSUMED_FREEDOM };

	c->by_ratios = true;
	c->wall_ns = wall_of(sides, (struct stopwatch){ 0 });
	c->change = expm1(growth.value);
	c->verdict = judge(range_of(growth), options->min_effect);
	if (is_change(c->verdict) && log(clock) / -growth.value > 0.5) {
		c->machine = MACHINE_SPEED;
		c->common_factor = 1 / clock;
	}
	if (is_change(judge(range_of((struct inferred){ -log(ipc), RATIO_NOISE, ASSUMED_FREEDOM }),
			    options->min_effect))) {
		struct finding *finding =
			findings_add(&c->findings, CAUSE_LOWER_IPC, NULL, NULL, NULL);

		finding->wall_ns = c->wall_ns.after * (1 - ipc);
		finding->counters = c->counters;
		finding->counters.instructions = NAN;
	}

	/* More instructions are a slowdown too, if the work was the same. */
	double whole = isnan(shift_ratio(c->wall_ns)) ? (1 + c->change) * c->counters.instructions
						      : shift_ratio(c->wall_ns);
	enum gate gate = judge_gate(range_of(growth), options->limit);

	if (options->gated)
		set_gate(sides, growth,
			 gate == GATE_RULED_OUT && whole > 1 + options->limit ? GATE_OPEN : gate,
			 options->limit, c);
}

static bool has_entries(const ledger_list *ledgers)
{
	return ledgers->at[0]->entries.n > 0;
}

void diff_compare(const ledger_list *before, const ledger_list *after,
		  const struct diff_options *options, struct comparison *out)
{
	const struct sides sides = { { before, after },
				     options->paired && before->n == after->n && before->n > 1 };

	*out = (struct comparison){ .low = NAN, .high = NAN, .common_factor = 1 };
	out->paired = sides.paired;
	out->at_every_look = sides.paired && options->until_firm && before->n >= STATS_FIRST_LOOK;
	out->other_load = sides_shift(&sides, other_load, NULL);
	out->parallelism = sides_shift(&sides, parallelism, NULL);
	out->together = before->at[0]->together && after->at[0]->together;
	out->one_cpu = before->at[0]->one_at_a_time && after->at[0]->one_at_a_time;
	out->preempted_ns = sides_shift(&sides, preempted, NULL);
	counters_compare(&sides, NULL, &out->counters);
	if (!(has_entries(before) && has_entries(after)) &&
	    isfinite(log(shift_ratio(out->counters.ratios[PERF_MEANS_INSTRUCTIONS]))))
		compare_ratios(&sides, options, out);
	else
		compare_times(&sides, options, out);
}
