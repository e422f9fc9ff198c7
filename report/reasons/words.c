#include "report/reasons/words.h"

#include <inttypes.h>

#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/sections/finding_words.h"
#include "report/sections/paths.h"

#define METHODS_SAID 3
#define METHOD_SHARE_MIN 0.1 /* of the time of the first, for another to be worth naming */

const char *reason_subject(enum reason reason)
{
	return reason == REASON_GIL  ? "the GIL"
	       : reason == REASON_GC ? "the garbage collector"
				     : "the JIT compiler";
}

static char *tiers_clause(const struct finding *f)
{
	bool gain = finding_is_gain(f);

	if (gain && f->reason == REASON_CODE_CACHE_FULL)
		return mem_string("the JIT compiles methods that a full code cache had kept slow");
	if (!strcmp(f->function ?: "", FUNCTION_COMPILER))
		return mem_format("the JIT compiler has %s to do", gain ? "less" : "more");
	if (gain)
		return mem_string("the JIT has compiled the methods");
	switch (f->reason) {
	case REASON_CODE_CACHE_FULL:
		return mem_format("the code cache filled at %s, and the JIT stopped compiling",
				  format_ns(f->slower.full_since_ns).text);
	case REASON_DEOPTIMIZED:
		return mem_string("methods lost their compiled code");
	case REASON_WARM_UP:
		return mem_string("the JIT has yet to compile the methods");
	default:
		return mem_string("the JIT leaves methods unoptimized");
	}
}

char *reason_clause(const struct finding *f)
{
	if (reason_is_of_tiers(f->reason))
		return tiers_clause(f);
	if (cause_is_waiting(f->cause))
		return mem_format("threads wait %s for %s", f->wall_ns < 0 ? "less" : "longer",
				  reason_subject(f->reason));
	return mem_format("garbage collection takes %s", f->wall_ns < 0 ? "less time" : "longer");
}

char *holder_words(const struct conduct *conduct)
{
	spot_list path = { 0 };
	char *words = NULL;

	if (conduct->gil_holder) {
		path_of_charge(&(struct charge){ .stack = conduct->gil_holder, .placed = true },
			       &path);
		words = spot_words(path_own_spot(&path));
	}
	vec_free(&path);
	return words;
}

char *slow_method_words(const struct conduct *conduct)
{
	char *text = NULL;

	for (int i = 0; i < METHODS_SAID && conduct->methods[i].function; i++) {
		const struct slow_method *method = &conduct->methods[i];

		if (method->ns < METHOD_SHARE_MIN * conduct->methods->ns)
			break;

		CLEANUP(freep) char *name = symbol_in_sentence(method->function->name);

		words_append(&text, ", ", "%s%s", name,
			     2 * method->interpreted_ns < method->ns ? " (baseline)" : "");
	}
	return text;
}

/* The two sides of the evidence, in order of time. The first may not be measured. */
struct pair {
	const struct conduct *before, *after;
};

/* "from 3% to 61%", or without an earlier side "61%". */
static void append_change(char **text, const char *separator, const char *name, struct pair pair,
			  struct shift figure, struct formatted (*format)(double))
{
	if (pair.before->measured)
		words_append(text, separator, "%s went from %s to %s", name,
			     format(figure.before).text, format(figure.after).text);
	else
		words_append(text, separator, "%s is %s", name, format(figure.after).text);
}

#define SHIFT_OF(pair, field) ((struct shift){ (pair).before->field, (pair).after->field })

static struct shift shares_of(struct shift part, struct shift whole)
{
	return (struct shift){ part.before / whole.before, part.after / whole.after };
}

static char *gil_evidence(const struct conduct *conduct)
{
	char *text = NULL;
	size_t named = 0;

	for (; named < CONDUCT_THREADS && conduct->longest_waiters[named]; named++)
		words_append(&text, ", ", "%s (%" PRId64 ")", conduct->longest_waiters[named]->name,
			     conduct->longest_waiters[named]->tid);
	if (conduct->gil_waiters > named && named)
		words_append(&text, " ", "and %zu more", conduct->gil_waiters - named);
	if (named)
		words_append(&text, " ", "waited");
	if (conduct->gil_holder)
		words_append(&text, "; ", "that line had the lock for %s of the time meanwhile",
			     format_share(conduct->holder_share).text);
	return text;
}

static char *gc_evidence(struct pair pair)
{
	char *text = NULL;

	if (pair.before->collecting_ns + pair.after->collecting_ns > 0 &&
	    !pair.after->collector_unseen)
		append_change(&text, "; ", "the collector's share of the CPU time", pair,
			      shares_of(SHIFT_OF(pair, collecting_ns), SHIFT_OF(pair, cpu_ns)),
			      format_share);
	if (pair.before->paused_ns + pair.after->paused_ns > 0) {
		append_change(&text, "; ", "the time paused", pair, SHIFT_OF(pair, paused_ns),
			      format_ns);
		append_change(&text, "; ", "the longest pause", pair,
			      SHIFT_OF(pair, longest_pause_ns), format_ns);
	}
	return text;
}

static char *tiers_evidence(struct pair pair, const struct conduct *slower)
{
	struct shift all = { conduct_methods_ns(pair.before), conduct_methods_ns(pair.after) };
	CLEANUP(freep) char *methods = slow_method_words(slower);
	char *text = NULL;

	if (!(all.after > 0))
		return NULL;
	append_change(&text, "; ", "the interpreter's share of the time in methods", pair,
		      shares_of(SHIFT_OF(pair, tier_ns[TIER_INTERPRETED]), all), format_share);
	if (pair.before->tier_ns[TIER_BASELINE] + pair.after->tier_ns[TIER_BASELINE] > 0)
		append_change(&text, "; ", "baseline code's", pair,
			      shares_of(SHIFT_OF(pair, tier_ns[TIER_BASELINE]), all), format_share);
	if (methods)
		words_append(&text, "; ", "the longest in those tiers: %s", methods);
	return text;
}

char *reason_evidence(enum reason reason, const struct conduct *faster,
		      const struct conduct *slower, bool gain)
{
	struct pair pair = { gain ? slower : faster, gain ? faster : slower };
	char *text = NULL;

	if (reason == REASON_GIL)
		return gil_evidence(slower);
	if (reason == REASON_GC)
		return gc_evidence(pair);
	if (reason_is_of_tiers(reason))
		return tiers_evidence(pair, slower);
	if (reason == REASON_SPINNING && slower->spinning_ns > 0)
		append_change(&text, "", "the share of the CPU time that all spinning burns", pair,
			      shares_of(SHIFT_OF(pair, spinning_ns), SHIFT_OF(pair, cpu_ns)),
			      format_share);
	return text;
}

const char *reason_remedy(enum reason reason, const struct conduct *conduct)
{
	static const char *const collectors[] = {
		[COLLECTOR_UNKNOWN] = "Allocate less, or give the heap more room.",
		[COLLECTOR_JVM] = "Allocate or keep less, or give the heap more room (-Xmx, -Xmn).",
		[COLLECTOR_V8] = "Allocate or keep less, or raise --max-semi-space-size and "
				 "--max-old-space-size.",
		[COLLECTOR_GO] = "Allocate less, or raise GOGC or GOMEMLIMIT.",
		[COLLECTOR_CPYTHON] = "Make fewer container objects, raise gc.set_threshold(), or "
				      "gc.freeze() those that last.",
	};
	static const char *const remedies[] = {
		/* NOLINTNEXTLINE(bugprone-suspicious-missing-comma): each has its index */
		[REASON_GIL] = "Only one thread runs Python at a time: use processes, or a library "
			       "that releases the GIL.",
		[REASON_SPINNING] = "That is waiting, not work: share the work evenly, hold locks "
				    "briefly, and run no more threads than CPUs.",
		[REASON_DEVICE_SYNC] =
			"Shorten that, wait less often, or give the host other work meanwhile.",
		[REASON_DEVICE_STARVED] = "Issue the next work before the last has ended.",
		[REASON_DEVICE_COPIES] = "Keep data on the device, or copy while kernels run.",
		[REASON_SMALL_KERNELS] = "Do more in each launch.",
		[REASON_LATE_SENDER] = "Share the work evenly, or send sooner and wait later.",
		[REASON_LATE_RECEIVER] = "Share the work evenly, or post the receive sooner.",
		[REASON_SMALL_TASKS] = "Do more in each task: use final, if or a cut-off.",
		[REASON_CODE_CACHE_FULL] = "Raise -XX:ReservedCodeCacheSize.",
		[REASON_DEOPTIMIZED] =
			"Look for a new type or branch in hot code, reloaded classes, "
			"or a code cache so small that it is flushed.",
		[REASON_WARM_UP] =
			"It passes once the JIT has caught up; warm up before measuring.",
		[REASON_NOT_COMPILED] =
			"Check the JIT's flags, and for methods too large to compile.",
	};

	return reason == REASON_GC ? collectors[conduct->collector] : remedies[reason];
}
