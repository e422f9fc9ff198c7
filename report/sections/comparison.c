#include "report/sections/comparison.h"

#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/percent.h"
#include "lib/base/util.h"
#include "report/sections/finding_words.h"

/* Counts that differ by more than this factor are not of the same work. */
#define SAME_WORK 1.1

int request_percent(const struct request *request, const char *flag, double *share,
		    struct error *err)
{
	const char *text = request_flag(request, flag);

	if (text && !parse_percent(text, share))
		return error_set(err, -EINVAL, "--%s takes a percentage such as 5, not '%s'", flag,
				 text);
	return 0;
}

static const char *direction(double change)
{
	return change < 0 ? "faster" : "slower";
}

char *comparison_reason(const struct comparison *c)
{
	const struct finding *first = c->findings.n ? c->findings.at : NULL;
	bool is_alike = log(c->common_factor) / log1p(c->change) >= 0.75;

	if (c->machine == MACHINE_LOAD)
		return mem_format("other programs took %s of the CPU",
				  c->change < 0 ? "less" : "more");
	if (c->machine == MACHINE_SPEED && c->by_ratios)
		return mem_format("the clock rate %s", c->change < 0 ? "rose" : "fell");
	if (c->machine == MACHINE_SPEED)
		return mem_format("most code ran %s alike, which points to the machine",
				  direction(c->change));
	if (is_alike)
		return mem_format("most code ran %s alike, so compare the machines, the inputs and "
				  "the compiler flags",
				  direction(c->change));
	return first ? finding_clause(first) : NULL;
}

/* " (15 to 21%)", with a sign on a bound that lies the other way; or "" if there is none. */
static char *interval(const struct comparison *c)
{
	double sign = c->change < 0 ? -1 : 1;
	double near = fmin(sign * c->low, sign * c->high),
	       far = fmax(sign * c->low, sign * c->high);

	if (isnan(c->low))
		return mem_string(c->by_ratios ? " per instruction" : " in a single run");
	return mem_format(" (%s%s to %s%%)", near < 0 ? "-" : "", format_percent(near).text,
			  format_percent(far).text);
}

char *comparison_headline(const struct comparison *c, double min_effect)
{
	CLEANUP(freep) char *range = interval(c);
	CLEANUP(freep) char *reason = comparison_reason(c);
	static const char *const subjects[BASES] = { "", " for each request",
						     " in CPU time for each request" };
	CLEANUP(freep)
	char *size = mem_format("%s%% %s%s%s", format_percent(c->change).text, direction(c->change),
				subjects[c->basis], range);

	if (c->verdict == VERDICT_SAME)
		return mem_format("No change of %g%% or more: %s.", min_effect * 100, size);
	if (c->verdict != VERDICT_UNSURE)
		return mem_format("%s: %s.", size, reason ? reason : "no one cause stands out");
	if (c->machine)
		return mem_format("Unsure: %s, but %s. %s.", size, reason,
				  c->paired ? "Compare them on an idle machine"
					    : "Record both with --baseline");
	if (!c->runs_needed)
		return mem_format("Unsure: %s, which noise could account for.", size);
	return mem_format("Unsure: %s. About %zu runs of each would settle it.", size,
			  c->runs_needed);
}

void page_whole_counters(struct page *page, const struct comparison *c)
{
	CLEANUP(freep)
	char *evidence = c->by_ratios && (!c->counters.placement || c->findings.n)
				 ? NULL
				 : counters_evidence(&c->counters);
	double work = c->counters.instructions;

	if (evidence)
		page_add(page, SECTION_SENTENCE, "In all: %s.", evidence);
	if (c->by_ratios)
		page_add(page, SECTION_NOTE,
			 "Counts do not tell how much work was done, so only ratios are compared.");
	if (c->by_ratios && fabs(log(work)) > log(SAME_WORK))
		page_add(page, SECTION_WARNING,
			 "The new one ran %s%% %s instructions. If both did the same work, that is "
			 "a "
			 "cause too; scaler-record would say where.",
			 format_percent(work - 1).text, work < 1 ? "fewer" : "more");
}
