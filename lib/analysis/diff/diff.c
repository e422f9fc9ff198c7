/* Whether the two sides differ. causes.c says why. */
#include <sys/param.h>

#include "lib/analysis/diff/machine.h"
#include "lib/base/util.h"

/* What a wall time that was measured once is assumed to vary by, as a standard deviation. */
#define LONE_NOISE 0.1
#define LONE_NOISE_NS (2.0 * NS_PER_MS)
/* The same, of a ratio of counters. */
#define RATIO_NOISE 0.015
/* What the spread of repeats is assumed to be, before any are made. */
#define TYPICAL_NOISE 0.03
/* How far a machine's speed is assumed to move between two recordings, unseen within either. */
#define DRIFT 0.01

/* Counts make a single run's evidence plain from this change on. */
#define PLAIN_CHANGE 0.1
#define PLAIN_FACTOR 2 /* times as long */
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

/* Logarithms make a difference a ratio, and tame the long tail that run times have. */
static double log_wall(const struct ledger *ledger, const void *without_load)
{
	double lost_ns = *(const bool *)without_load ? ledger_lost_to_load(ledger) : 0;

	return ledger->wall_ns > 0 ? log(ledger->wall_ns - lost_ns) : NAN;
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

static double overhead(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->overhead_ns;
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

static struct shift wall_of(const struct sides *sides, bool without_load)
{
	struct shift logs = sides_shift(sides, log_wall, &without_load);

	return (struct shift){ exp(logs.before), exp(logs.after) };
}

/* Of the logarithm of wall time. */
static struct inferred wall_growth(const struct sides *sides, bool without_load)
{
	struct shift wall = wall_of(sides, without_load);
	struct shift noise = {
		LONE_NOISE + LONE_NOISE_NS / (wall.before * sides->of[BEFORE]->at[0]->units),
		LONE_NOISE + LONE_NOISE_NS / (wall.after * sides->of[AFTER]->at[0]->units)
	};
	struct inferred growth = sides_growth(sides, log_wall, &without_load, noise);

	return sides->paired ? growth
			     : stats_sum(growth, (struct inferred){ 0, DRIFT, ASSUMED_FREEDOM });
}

static enum verdict by_sign(double change)
{
	return change > 0 ? VERDICT_SLOWER : change < 0 ? VERDICT_FASTER : VERDICT_SAME;
}

static enum verdict judge(struct inferred growth, double min_effect)
{
	double margin = stats_margin(growth, STATS_ALPHA), least = log1p(min_effect);

	if (fabs(growth.value) > margin && fabs(growth.value) >= least)
		return by_sign(growth.value);
	return fabs(growth.value) + margin <= least ? VERDICT_SAME : VERDICT_UNSURE;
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
static enum gate judge_gate(struct inferred growth, double limit)
{
	double excess = growth.value - log1p(limit), margin = stats_margin(growth, STATS_ALPHA);

	return excess + margin <= 0 ? GATE_RULED_OUT : excess > margin ? GATE_SHOWN : GATE_OPEN;
}

/* `doubted`: the machine may have made the change, or hidden one. */
static void set_gate(const struct sides *sides, struct inferred growth, bool doubted, double limit,
		     struct comparison *c)
{
	bool may_be_same = !(fabs(growth.value) > stats_margin(growth, STATS_ALPHA));

	c->gate = doubted ? GATE_OPEN : judge_gate(growth, limit);
	growth.value -= log1p(limit);
	if (c->gate == GATE_OPEN)
		c->runs_needed = runs_needed(sides, growth, may_be_same ? limit : 0);
}

/* Counts do not vary as times do, so one run of each can show that they explain a large change. */
static bool is_plain(const struct comparison *c, double min_effect)
{
	const struct finding *first = c->findings.at;
	double change = log(shift_ratio(c->wall_ns));

	if (!c->findings.n || first->tentative || first->wall_ns / shift_growth(c->wall_ns) < 0.5 ||
	    fabs(change) < log1p(fmax(PLAIN_CHANGE, min_effect)) ||
	    fabs(shift_growth(c->wall_ns)) < LONE_NOISE_NS)
		return false;

	double time = log(shift_ratio(first->time_ns));

	return first->cause == CAUSE_MORE_CALLS || log(shift_ratio(first->calls)) / time >= 0.5 ||
	       log(shift_ratio(first->faults)) / time >= 0.5 ||
	       log(first->counters.instructions) / time >= 0.5;
}

/* The machine's speed can blur the wall time, but does not double one call or one wait alone. */
static bool has_doubled(const struct comparison *c, double min_effect)
{
	const struct finding *first = c->findings.at;

	return c->findings.n && !first->tentative && fabs(c->change) >= min_effect &&
	       (first->cause == CAUSE_IO_WAIT || first->cause == CAUSE_SLEEP ||
		first->cause <= CAUSE_PAGE_FAULTS) &&
	       first->wall_ns / shift_growth(c->wall_ns) >= 0.5 &&
	       fabs(first->wall_ns) >= PLAIN_CHANGE * c->wall_ns.before &&
	       fabs(log(shift_ratio(first->time_ns))) >= log(PLAIN_FACTOR);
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

/* A change of wall time. */
struct measured {
	struct shift wall_ns;
	struct inferred growth;
};

static struct measured measure(const struct sides *sides, bool without_load)
{
	return (struct measured){ wall_of(sides, without_load), wall_growth(sides, without_load) };
}

static void state_change(const struct sides *sides, struct measured change, struct comparison *c)
{
	c->wall_ns = change.wall_ns;
	c->change = expm1(change.growth.value);
	if (is_repeated(sides)) {
		c->low = expm1(change.growth.value - stats_margin(change.growth, STATS_ALPHA));
		c->high = expm1(change.growth.value + stats_margin(change.growth, STATS_ALPHA));
	}
}

static void compare_times(const struct sides *sides, const struct diff_options *options,
			  struct comparison *c)
{
	bool without_load = !options->established && machine_is_loaded(sides);
	struct measured change = measure(sides, without_load);

	c->verdict = judge(change.growth, options->min_effect);
	if (without_load && !is_change(c->verdict) &&
	    is_change(judge(wall_growth(sides, false), options->min_effect))) {
		c->machine = MACHINE_LOAD;
		without_load = false;
		change = measure(sides, without_load);
	}
	c->load_set_aside = without_load;
	state_change(sides, change, c);
	if (options->established)
		c->verdict = by_sign(c->change);
	c->common_factor = machine_common_factor(sides);
	if (!c->machine && fabs(c->change) >= options->min_effect &&
	    machine_explains_by_speed(sides, c))
		c->machine = MACHINE_SPEED;
	if (is_change(c->verdict) && machine_explains_by_theft(sides, c))
		c->machine = MACHINE_LOAD;
	if (c->machine && !options->established)
		c->verdict = VERDICT_UNSURE;
	find_causes(sides, options, c);
	if (!c->machine && (is_repeated(sides) ? has_doubled : is_plain)(c, options->min_effect))
		c->verdict = by_sign(c->change);
	if (c->verdict == VERDICT_UNSURE)
		c->runs_needed = runs_needed(sides, change.growth, options->min_effect);
	if (options->gated)
		set_gate(sides, change.growth, c->machine, options->limit, c);
}

/* Counts alone do not tell how much work was done, so time per instruction is what is compared. */
static void compare_ratios(const struct sides *sides, const struct diff_options *options,
			   struct comparison *c)
{
	double ipc = shift_ratio(c->counters.ratios[PERF_MEANS_INSTRUCTIONS]);
	double clock = shift_ratio(c->counters.ratios[PERF_MEANS_CYCLES]);
	struct inferred growth = { -log(ipc) - or_zero(log(clock)), RATIO_NOISE, ASSUMED_FREEDOM };

	c->by_ratios = true;
	c->wall_ns = wall_of(sides, false);
	c->change = expm1(growth.value);
	c->verdict = judge(growth, options->min_effect);
	if (is_change(c->verdict) && log(clock) / -growth.value > 0.5) {
		c->machine = MACHINE_SPEED;
		c->common_factor = 1 / clock;
	}
	if (judge((struct inferred){ log(ipc), RATIO_NOISE, ASSUMED_FREEDOM },
		  options->min_effect) >= VERDICT_SLOWER) {
		struct finding *finding =
			findings_add(&c->findings, CAUSE_LOWER_IPC, NULL, NULL, NULL);

		finding->wall_ns = c->wall_ns.after * (1 - ipc);
		finding->counters = c->counters;
		finding->counters.instructions = NAN;
	}

	/* More instructions are a slowdown too, if the work was the same. */
	double whole = isnan(shift_ratio(c->wall_ns)) ? (1 + c->change) * c->counters.instructions
						      : shift_ratio(c->wall_ns);

	if (options->gated)
		set_gate(sides, growth,
			 whole > 1 + options->limit &&
				 judge_gate(growth, options->limit) == GATE_RULED_OUT,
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
	out->other_load = sides_shift(&sides, other_load, NULL);
	out->parallelism = sides_shift(&sides, parallelism, NULL);
	out->overhead_ns = sides_shift(&sides, overhead, NULL);
	out->preempted_ns = sides_shift(&sides, preempted, NULL);
	counters_compare(&sides, NULL, &out->counters);
	if (!(has_entries(before) && has_entries(after)) &&
	    isfinite(log(shift_ratio(out->counters.ratios[PERF_MEANS_INSTRUCTIONS]))))
		compare_ratios(&sides, options, out);
	else
		compare_times(&sides, options, out);
}
