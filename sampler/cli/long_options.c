#include "sampler/cli/long_options.h"

#include <ctype.h>

#include "lib/base/duration.h"
#include "lib/base/util.h"
#include "sampler/cli/options.h"
#include "sampler/output/budget.h"

#define TIME_LEAST_MS 10
#define SIZE_MOST 1e18

int64_t long_options_time(const char *flag, const char *text, const struct argp_state *state)
{
	int64_t ns = 0;

	if (!parse_duration(text, &ns) || ns < TIME_LEAST_MS * NS_PER_MS)
		argp_error(state,
			   "%s takes a time of %dms or more, such as 3s, 10m or 2h, not '%s'", flag,
			   TIME_LEAST_MS, text);
	return ns;
}

/* K, M, G and T are powers of 1024, as in du; with a B they are powers of 1000. */
uint64_t long_options_size(const char *text, const struct argp_state *state)
{
	static const char prefixes[] = "KMGT";
	char *unit;
	double bytes = strtod(text, &unit);
	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	unit += !!prefix;
	for (const char *step = prefixes; prefix && step <= prefix; step++)
		bytes *= strcasecmp(unit, "B") ? 1024 : 1000;
	if ((*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0) ||
	    !(bytes >= BUDGET_LEAST && bytes < SIZE_MOST)) {
		argp_error(state, "--max-size takes a size of 1M or more, such as 200M, not '%s'",
			   text);
		return 0;
	}
	return (uint64_t)bytes;
}

void long_options_duty(struct options *options, const char *text, const struct argp_state *state)
{
	const char *slash = strchrnul(text, '/');
	CLEANUP(freep) char *on = mem_format("%.*s", (int)(slash - text), text);

	if (*slash) {
		options->duty_ns = long_options_time("--duty", on, state);
		options->duty_period_ns = long_options_time("--duty", slash + 1, state);
	}
	if (!*slash || options->duty_ns > options->duty_period_ns)
		argp_error(state,
			   "--duty takes the time to record in each period, as in 3s/10s, "
			   "not '%s'",
			   text);
}

/* The first of these options that was given, as the recording lists it, or NULL. */
static const char *given_among(const struct options *options, const char *const names[])
{
	vec_each(given, &options->given)
		for (const char *const *name = names; *name; name++)
			if (strcspn(*given, "=") == strlen(*name) &&
			    !strncmp(*given, *name, strlen(*name)))
				return *name;
	return NULL;
}

#define GIVEN(options, ...) given_among(options, (const char *const[]){ __VA_ARGS__, NULL })

static void check_order(const struct options *options, const struct argp_state *state)
{
	size_t others = options->given.n - 1 - !!GIVEN(options, "--output") - options->quiet;

	if (*options->command || others)
		argp_error(state,
			   "%s acts on a running recorder, and takes only -o; to start a command "
			   "paused, use --paused",
			   GIVEN(options, "--pause", "--resume", "--stop"));
}

void long_options_check(const struct options *options, const struct argp_state *state)
{
	const char *single =
		GIVEN(options, "--pid", "--duration", "--max-size", "--duty", "--paused");
	const char *several = GIVEN(options, "--repeat", "--warmup", "--baseline");
	const char *comparing =
		options->until_firm ? "--repeat auto"
				    : GIVEN(options, "--together", "--min-effect", "--max-time");
	const char *from_start = GIVEN(options, "--jit", "--no-perf", "--wait-all");
	const char *of_calls = GIVEN(options, "--exact", "--count-only", "--ignore", "--focus",
				     "--request", "--progress");

	if (options->symbolize &&
	    options->given.n > 1U + !!GIVEN(options, "--output") + options->quiet)
		argp_error(state,
			   "--symbolize adds names to a finished recording, and takes only -o, "
			   "-q and the files to look in");
	if (options->order)
		check_order(options, state);
	if (comparing && !options->baseline.we_wordc)
		argp_error(state, "%s is for a comparison, and needs --baseline", comparing);
	if (single && several)
		argp_error(state, "%s is for one long run, and cannot go with %s", single, several);
	if (options->pid && *options->command)
		argp_error(state, "-p takes no command; --duration ends its recording");
	if (options->inject && !options->pid)
		argp_error(state,
			   "--inject needs -p: a program that is started gets the shim anyway");
	if (options->pid && of_calls && !options->inject)
		argp_error(state, "%s needs the shim, so with -p it needs --inject", of_calls);
	if (options->pid && from_start)
		argp_error(state,
			   "%s needs scaler-record to start the program, so cannot go with -p",
			   from_start);
}
