#include "report/sections/finding_words.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/reasons/words.h"
#include "report/sections/paths.h"

struct formatted format_percent(double share)
{
	struct formatted out;
	double percent = fmin(fabs(share) * 100, 1e12);

	snprintf(out.text, sizeof(out.text), "%.*f", percent < 9.95, percent);
	return out;
}

/* The ways to say that something changed by a factor. */
struct degree {
	const char *times, *more, *less;
};

static const struct degree often = { "as often", "more often", "less often" };
static const struct degree long_ = { "as long", "longer", "less time" };
static const struct degree many = { "as many", "more", "fewer" };

static struct formatted by_factor(double factor, const struct degree *words)
{
	struct formatted out;

	if (!(factor >= 0 && factor < 1e9))
		snprintf(out.text, sizeof(out.text), "%s", words->more);
	else if (factor >= 9.95)
		snprintf(out.text, sizeof(out.text), "%.20s times %s",
			 format_count(round(factor)).text, words->times);
	else if (factor >= 1.995)
		snprintf(out.text, sizeof(out.text), "%.2g times %s", factor, words->times);
	else
		snprintf(out.text, sizeof(out.text), "%.20s%% %s", format_percent(factor - 1).text,
			 factor >= 1 ? words->more : words->less);
	return out;
}

static struct shift per_call(const struct finding *finding)
{
	return (struct shift){ finding->time_ns.before / finding->calls.before,
			       finding->time_ns.after / finding->calls.after };
}

static char *calls_clause(const struct finding *f, const char *caller, const char *name)
{
	if (f->calls.before == 0)
		return mem_format("%s now calls %s", caller, name);
	if (f->calls.after == 0)
		return mem_format("%s no longer calls %s", caller, name);
	return mem_format("%s calls %s %s", caller, name,
			  by_factor(shift_ratio(f->calls), &often).text);
}

static char *slower_clause(const struct finding *f, const char *name)
{
	if (isfinite(shift_ratio(per_call(f))))
		return mem_format("each call of %s in %s takes %s", name, f->component,
				  by_factor(shift_ratio(per_call(f)), &long_).text);
	return mem_format("%s%s%s takes %s", f->function ? name : "", f->function ? " in " : "",
			  f->component, by_factor(shift_ratio(f->time_ns), &long_).text);
}

static char *wait_clause(const struct finding *f, const char *caller, const char *name)
{
	const char *verb = f->reason == REASON_SPINNING ? "spins"
			   : f->cause == CAUSE_SLEEP    ? "sleeps"
							: "waits";
	const char *how = f->wall_ns < 0 ? "less" : "longer";
	CLEANUP(freep)
	char *holder = f->blame_function ? symbol_in_sentence(f->blame_function) : NULL;
	const char *blamed = holder ? holder : f->blame_component;
	const char *lead = "";

	if (f->cause == CAUSE_IMBALANCE)
		lead = f->wall_ns < 0 ? "work is shared more evenly, so "
				      : "work is shared less evenly, so ";
	if (f->reason == REASON_SPINNING && !f->caller) {
		caller = "threads";
		verb = "spin";
	}
	return mem_format("%s%s %s %s in %s%s%s", lead, caller, verb, how, name,
			  blamed ? ", for " : "", blamed ? blamed : "");
}

static char *ipc_clause(const struct finding *f)
{
	double factor = shift_ratio(f->counters.ratios[PERF_MEANS_INSTRUCTIONS]);

	return mem_format("IPC %s %s%%", factor < 1 ? "fell" : "rose",
			  format_percent(factor - 1).text);
}

static char *cause_clause(const struct finding *f)
{
	const char *component = f->component ? f->component : "the program";
	const char *caller = f->caller ? f->caller : component;
	const char *more = f->wall_ns < 0 ? "less" : "more";
	CLEANUP(freep)
	char *name = f->function ? symbol_in_sentence(f->function) : mem_string(component);

	if (f->text)
		return mem_string(f->text);
	if (f->reason && !reason_is_of_a_call(f->reason))
		return reason_clause(f);
	switch (f->cause) {
	case CAUSE_MORE_CALLS:
		return calls_clause(f, caller, name);
	case CAUSE_SLOWER_CALLS:
		return slower_clause(f, name);
	case CAUSE_OWN_CODE:
		return mem_format("%s's own code takes %s", component,
				  by_factor(shift_ratio(f->time_ns), &long_).text);
	case CAUSE_SYSCALLS:
		if (fabs(log(shift_ratio(f->calls))) > fabs(log(shift_ratio(f->time_ns))) / 2 ||
		    f->calls.before == 0 || f->calls.after == 0) {
			CLEANUP(freep) char *calls = calls_clause(f, caller, name);

			return mem_format("%s, and spends %s time in the kernel", calls, more);
		}
		return mem_format("%s spends %s time in system calls", name, more);
	case CAUSE_PAGE_FAULTS:
		return mem_format("%s takes %s page faults", name,
				  isnan(f->faults.after) && f->wall_ns < 0
					  ? many.less
					  : by_factor(shift_ratio(f->faults), &many).text);
	case CAUSE_CPU_CONTENTION:
		return mem_format("threads wait %s for a CPU, mostly in %s",
				  f->wall_ns < 0 ? "less" : "longer", name);
	case CAUSE_SERIAL_PHASE:
		return mem_format("%s of the work is done by one thread alone, in %s", more, name);
	case CAUSE_LOWER_IPC:
		return ipc_clause(f);
	case CAUSE_QUEUEING:
		return mem_format("requests wait %s for a thread to take them up",
				  f->wall_ns < 0 ? "less" : "longer");
	default:
		return wait_clause(f, caller, name);
	}
}

void words_append(char **text, const char *separator, const char *format, ...)
{
	CLEANUP(freep) char *before = *text;
	CLEANUP(freep) char *part = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&part, format, args) < 0)
		abort();
	va_end(args);
	*text = before ? mem_format("%s%s%s", before, separator, part) : TAKE(part);
}

char *finding_clause(const struct finding *f)
{
	CLEANUP(freep) char *clause = cause_clause(f);
	const struct spot *own = reason_is_of_tiers(f->reason) ? NULL : path_own_spot(&f->path);
	CLEANUP(freep) char *place = own && own->line && own->file ? spot_words(own) : NULL;
	CLEANUP(freep) char *under = f->under ? symbol_in_sentence(f->under) : NULL;
	CLEANUP(freep) char *holder = f->reason == REASON_GIL ? holder_words(&f->slower) : NULL;

	if (holder)
		return mem_format("%s, held by %s", clause, holder);
	if (under || place)
		words_append(&clause, ", ", "%s %s", under ? "under" : "at", under ?: place);
	if (!f->text && f->reason == REASON_SMALL_TASKS)
		words_append(&clause, ", ", "for %s tasks", f->wall_ns < 0 ? "larger" : "smaller");
	/* A waiting call of MPI's is itself the one that is kept waiting. */
	if (!f->text && reason_is_lateness(f->reason) && f->cause != CAUSE_IMBALANCE)
		words_append(&clause, ", ", "so other ranks wait %s",
			     f->wall_ns < 0 ? "less" : "longer");
	return TAKE(clause);
}

static const struct {
	const char *name;
	enum perf_meaning counter;
	bool share; /* of cycles or slots; else a count for each instruction */
} losses[] = {
	{ "cache misses", PERF_MEANS_CACHE_MISSES, false },
	{ "last-level cache misses", PERF_MEANS_LLC_MISSES, false },
	{ "L2 misses", PERF_MEANS_L2_MISSES, false },
	{ "L1 data misses", PERF_MEANS_L1D_MISSES, false },
	{ "data TLB misses", PERF_MEANS_DTLB_MISSES, false },
	{ "branch misses", PERF_MEANS_BRANCH_MISSES, false },
	{ "L1 instruction misses", PERF_MEANS_L1I_MISSES, false },
	{ "instruction TLB misses", PERF_MEANS_ITLB_MISSES, false },
	{ "front-end stalls", PERF_MEANS_STALLED_FRONTEND, true },
	{ "back-end stalls", PERF_MEANS_STALLED_BACKEND, true },
	{ "front-end-bound slots", PERF_MEANS_SLOTS_FRONTEND, true },
	{ "back-end-bound slots", PERF_MEANS_SLOTS_BACKEND, true },
};

static bool moved(double factor)
{
	return fabs(factor - 1) >= MOVED_MIN;
}

/* Which rate explains a change of IPC; or else all that do not. */
static void explain_ipc(char **text, const struct counter_shift *counters)
{
	double clock = shift_ratio(counters->ratios[PERF_MEANS_CYCLES]);
	CLEANUP(freep) char *innocent = NULL;
	const char *last = isnan(clock) || moved(clock) ? NULL : "the clock rate";

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		struct shift rate = counters->ratios[losses[i].counter];

		if (losses[i].counter == counters->culprit && losses[i].share) {
			words_append(text, "; ", "%s went from %s to %s", losses[i].name,
				     format_share(rate.before).text, format_share(rate.after).text);
			return;
		}
		if (losses[i].counter == counters->culprit) {
			const char *level = counters->culprit == PERF_MEANS_CACHE_MISSES
						    ? cache_level_name(counters->missed)
						    : NULL;

			words_append(text, "; ", "%s%s%s went from %s to %s per 1,000 instructions",
				     level ?: "", level ? " " : "", losses[i].name,
				     format_ratio(1000 * rate.before).text,
				     format_ratio(1000 * rate.after).text);
			return;
		}
		if (isnan(shift_growth(rate)) ||
		    (counters->cache_in_doubt && losses[i].counter == PERF_MEANS_CACHE_MISSES))
			continue;
		if (last)
			words_append(&innocent, ", ", "%s", last);
		last = losses[i].name;
	}
	if (innocent)
		words_append(text, "; ", "%s and %s do not explain it", innocent, last);
	else if (last)
		words_append(text, "; ", "it is not explained by %s", last);
	if (counters->cache_in_doubt)
		words_append(text, "; ", "cache misses would, if they went on to memory");
}

static void append_ratio(char **text, const char *name, struct shift ratio, const char *unit)
{
	double factor = shift_ratio(ratio);

	if (moved(factor))
		words_append(text, "; ", "%s %s %s%% (%s to %s%s)", name,
			     factor < 1 ? "fell" : "rose", format_percent(factor - 1).text,
			     format_ratio(ratio.before).text, format_ratio(ratio.after).text, unit);
}

char *counters_evidence(const struct counter_shift *counters)
{
	struct shift ipc = counters->ratios[PERF_MEANS_INSTRUCTIONS];
	const char *name = counters->placement ? "IPC on like cores" : "IPC";
	char *text = NULL;

	if (moved(counters->instructions))
		words_append(&text, "; ", "%s instructions",
			     by_factor(counters->instructions, &many).text);
	else if (!isnan(counters->instructions))
		words_append(&text, "; ", "as many instructions");
	if (counters->placement)
		words_append(&text, "; ", "the share of them that ran on %s went from %s to %s",
			     counters->kind,
			     format_share(counters->ratios[counters->placement].before).text,
			     format_share(counters->ratios[counters->placement].after).text);
	append_ratio(&text, "the clock rate", counters->ratios[PERF_MEANS_CYCLES], " GHz");
	append_ratio(&text, name, ipc, "");
	if (moved(shift_ratio(ipc)))
		explain_ipc(&text, counters);
	else if (!isnan(shift_ratio(ipc)))
		words_append(&text, "; ", "%s stayed at %s", name, format_ratio(ipc.after).text);
	return text;
}

static const char *kind_of_time(enum cause cause)
{
	switch (cause) {
	case CAUSE_LOCK_WAIT:
	case CAUSE_IO_WAIT:
	case CAUSE_SLEEP:
	case CAUSE_IMBALANCE:
		return "waiting";
	case CAUSE_CPU_CONTENTION:
		return "runnable but not running";
	case CAUSE_SERIAL_PHASE:
		return "alone";
	case CAUSE_QUEUEING:
		return "queued";
	default:
		return "on the CPU";
	}
}

/* A mean below 10 keeps its fraction. */
static struct formatted format_mean(double count)
{
	return count < 10 && count != round(count) ? format_ratio(count)
						   : format_count(round(count));
}

static void append_count(char **text, struct shift count, const char *noun)
{
	if (isnan(shift_growth(count)))
		return;
	if (!strcmp(format_mean(count.before).text, format_mean(count.after).text))
		words_append(text, "; ", "%s %s%s on both sides", format_mean(count.after).text,
			     noun, plural(count.after));
	else
		words_append(text, "; ", "%s to %s %ss", format_mean(count.before).text,
			     format_mean(count.after).text, noun);
}

static void append_symbol(char **text, const char *lead, const char *symbol)
{
	CLEANUP(freep) char *name = symbol ? symbol_in_sentence(symbol) : NULL;

	if (name)
		words_append(text, "; ", "%s %s", lead, name);
}

char *finding_evidence(const struct finding *f)
{
	CLEANUP(freep) char *counters = counters_evidence(&f->counters);
	CLEANUP(freep)
	char *reason = reason_evidence(f->reason, &f->faster, &f->slower, finding_is_gain(f));
	struct shift each = per_call(f);
	char *text = NULL;

	if (!isnan(shift_growth(f->time_ns)))
		words_append(&text, "; ", "%s to %s %s", format_ns(f->time_ns.before).text,
			     format_ns(f->time_ns.after).text, kind_of_time(f->cause));
	else if (!isnan(f->time_ns.after) && !f->text)
		words_append(&text, "; ", "%s %s", format_ns(f->time_ns.after).text,
			     kind_of_time(f->cause));
	append_count(&text, f->calls, "call");
	if (isfinite(shift_growth(each)))
		words_append(&text, ", ", "%s to %s each", format_ns(each.before).text,
			     format_ns(each.after).text);
	append_count(&text, f->faults, "fault");
	if (reason)
		words_append(&text, "; ", "%s", reason);
	append_symbol(&text, "samples moved most in", f->within);
	append_symbol(&text, "in step with the calls of", f->driver);
	if (counters)
		words_append(&text, "; ", "%s", counters);
	return text;
}
