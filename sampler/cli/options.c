#include "sampler/cli/options.h"

#include <argp.h>
#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "command/help.h"
#include "lib/base/percent.h"
#include "lib/base/util.h"
#include "lib/formats/recording/records.h"
#include "sampler/cli/long_options.h"
#include "sampler/launch/launch.h"
#include "sampler/output/rank.h"

#define DEFAULT_OUTPUT "scaler.data"
#define FREQUENCY_MAX 100000 /* the kernel's clocks have no period under 10 us */
#define RUNS_MAX 1000
#define DEFAULT_MAX_TIME_NS (120 * NS_PER_S)

enum long_option {
	OPTION_EXACT = 256,
	OPTION_COUNT_ONLY,
	OPTION_IGNORE,
	OPTION_REQUEST,
	OPTION_PROGRESS,
	OPTION_FOCUS,
	OPTION_CPUS,
	OPTION_NO_STACKS,
	OPTION_NO_PERF,
	OPTION_NO_COUNTERS,
	OPTION_PART,
	OPTION_WAIT_ALL,
	OPTION_SYMBOLIZE,
	OPTION_JIT,
	OPTION_SCHED,
	OPTION_SCOPE,
	OPTION_SYSCALLS,
	OPTION_LIST_EVENTS,
	OPTION_CHECK,
	OPTION_CHECK_COUNTERS,
	OPTION_REPEAT,
	OPTION_WARM_UP,
	OPTION_BASELINE,
	OPTION_TOGETHER,
	OPTION_MIN_EFFECT,
	OPTION_MAX_TIME,
	OPTION_INJECT,
	OPTION_DURATION,
	OPTION_DUTY,
	OPTION_MAX_SIZE,
	OPTION_PAUSED,
	OPTION_PAUSE,
	OPTION_RESUME,
	OPTION_STOP,
};

static const struct argp_option table[] = {
	{ .doc = "The recording:", .group = 1 },
	{ "output", 'o', "DIR",
	  .doc = "write to DIR (" DEFAULT_OUTPUT
		 "); the recording that was there becomes DIR.old" },
	{ "part", OPTION_PART, "NAME", OPTION_ARG_OPTIONAL,
	  .doc = "write one part of DIR, as each rank does by itself under MPI or Slurm" },
	{ "wait-all", OPTION_WAIT_ALL,
	  .doc = "record until every descendant has ended, daemons included" },
	{ "symbolize", OPTION_SYMBOLIZE,
	  .doc = "add names and lines to DIR, from debug files that are now installed, or given "
		 "in place of a command" },
	{ .doc = "Runs, for scaler-report --diff:" },
	{ "repeat", OPTION_REPEAT, "N|auto",
	  .doc = "record N runs, or until the verdict is firm (the default with --baseline)" },
	{ "warmup", OPTION_WARM_UP, "N",
	  .doc = "first make N runs that are not recorded (1 if runs are repeated)" },
	{ "baseline", OPTION_BASELINE, "COMMAND",
	  .doc = "record this command too, interleaved, to DIR" RECORDING_BASELINE_SUFFIX },
	{ "together", OPTION_TOGETHER,
	  .doc = "run both commands at once on the same CPUs, so that noise hits both alike" },
	{ "min-effect", OPTION_MIN_EFFECT, "PERCENT",
	  .doc = "the smallest change that matters (3)" },
	{ "max-time", OPTION_MAX_TIME, "TIME",
	  .doc = "start no pair of runs that would end later (2m with --repeat auto)" },
	{ .doc = "Calls (a PATTERN is OBJECT:SYMBOL, two globs that name the callee):" },
	{ "exact", OPTION_EXACT, .doc = "time every call, even hot and short ones" },
	{ "count-only", OPTION_COUNT_ONLY, "PATTERN",
	  .doc = "count these calls, but do not time them" },
	{ "ignore", OPTION_IGNORE, "PATTERN", .doc = "leave these calls alone" },
	{ "focus", OPTION_FOCUS, "PATTERN",
	  .doc = "record each of these calls, with its nested calls and counters" },
	{ .doc = "Requests and iterations (a FUNC is a SYMBOL or a PATTERN):" },
	{ "request", OPTION_REQUEST, "FUNC[,END]",
	  .doc = "each call of FUNC, or each span from FUNC to END, is a request" },
	{ "progress", OPTION_PROGRESS, "FUNC", .doc = "each call of FUNC ends an iteration" },
	{ .doc = "Long runs (a TIME is such as 500ms, 3s, 10m or 2h):" },
	{ "pid", 'p', "PID,...", .doc = "record running processes and their descendants" },
	{ "inject", OPTION_INJECT,
	  .doc = "with -p: load the shim into them, to count their calls" },
	{ "duration", OPTION_DURATION, "TIME",
	  .doc = "end the recording then, and leave the program running" },
	{ "duty", OPTION_DUTY, "TIME/TIME", .doc = "record so long in each period: 3s/10s" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE",
	  .doc = "keep totals and the newest detail within SIZE: 200M" },
	{ "paused", OPTION_PAUSED, .doc = "start paused" },
	{ "pause", OPTION_PAUSE, .doc = "pause the recorder that is writing to DIR" },
	{ "resume", OPTION_RESUME, .doc = "resume it" },
	{ "stop", OPTION_STOP, .doc = "end its recording; the program runs on" },
	{ .doc = "Samples:" },
	{ "frequency", 'F', "HZ", .doc = "take HZ clock samples a second (about 1000)" },
	{ "events", 'e', "EVENT,...", .doc = "sample these events or presets too" },
	{ "call-graph", 'g', .doc = "record call stacks (the default)" },
	{ "no-stacks", OPTION_NO_STACKS, .doc = "record none: a sample has only its own address" },
	{ "jit", OPTION_JIT, .doc = "name generated code from perf maps and jitdumps" },
	{ "cpus", OPTION_CPUS, "LIST",
	  .doc = "open events on these CPUs, not on the cpuset: 0-3,8, affinity or all" },
	{ "scope", OPTION_SCOPE, "SCOPE",
	  .doc = "open events on the program's threads or, as root, on its cgroup or the machine; "
		 "auto takes the cgroup if there are over 16 CPUs" },
	{ "no-counters", OPTION_NO_COUNTERS,
	  .doc = "open no hardware counter that -e does not name; a VM makes them costly" },
	{ "no-perf", OPTION_NO_PERF, .doc = "open no perf events: samples come from timers" },
	{ "list-events", OPTION_LIST_EVENTS, .doc = "list the events that open on this machine" },
	{ .doc = "Tracepoints, which need root:" },
	{ "sched", OPTION_SCHED, "WHEN",
	  .doc = "record wakers and run-queue delay: auto (where allowed, and not too frequent), "
		 "always or never" },
	{ "syscalls", OPTION_SYSCALLS, .doc = "count and time every system call" },
	{ .doc = "Messages:" },
	{ "check", OPTION_CHECK, .doc = "say what this machine allows, and how to allow more" },
	{ "check-counters", OPTION_CHECK_COUNTERS,
	  .doc = "try the hardware counters on programs whose counts are known" },
	{ "quiet", 'q', .doc = "print only errors" },
	{ "verbose", 'v', .doc = "print notes too" },
	HELP_OPTIONS(0),
	{ 0 },
};

static const char description[] =
	"Count and time the calls between a program's shared objects, and sample it.\n"
	"\n"
	"  scaler-record ./app input.txt         record, then run scaler-report\n"
	"  scaler-record -o before ./app         keep a recording to compare with\n"
	"  scaler-record --baseline './old input.txt' ./app input.txt\n"
	"  scaler-record --exact ./app           time every call, at a higher cost\n"
	"  scaler-record --ignore 'libm*:*' ./app\n"
	"  scaler-record java -jar app.jar"
	"\v"
	"Exits as the command did; or with 125 if scaler-record failed, 126 if the command could "
	"not be run, and 127 if it was not found. See scaler-record(1).";

static unsigned parse_number(const char *flag, const char *text, unsigned least, unsigned most,
			     const struct argp_state *state)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || number < least || number > most)
		argp_error(state, "%s takes a whole number from %u to %u, not '%s'", flag, least,
			   most, text);
	return number;
}

/* pidof parts them by spaces, and pgrep by newlines. */
static void add_pids(struct options *options, const char *list, const struct argp_state *state)
{
	CLEANUP(freep) char *copy = mem_string(list);

	for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));) {
		pid_t pid = (pid_t)parse_number("-p", word, 1, INT_MAX, state);

		if (!tid_list_has(&options->pids, pid))
			*vec_add(&options->pids) = pid;
		options->pid = options->pid ?: pid;
	}
}

static void split_command(wordexp_t *words, const char *text, const struct argp_state *state)
{
	if (words->we_wordc)
		argp_error(state, "there can be only one --baseline");
	else if (wordexp(text, words, WRDE_NOCMD) != 0 || !words->we_wordc)
		argp_error(
			state,
			"--baseline takes a command and its arguments, not '%s'; for a pipe or a "
			"redirection, use sh -c",
			text);
}

static enum sched_mode parse_sched(const char *text, const struct argp_state *state)
{
	if (!strcmp(text, "always"))
		return SCHED_ALWAYS;
	if (!strcmp(text, "never"))
		return SCHED_NEVER;
	if (strcmp(text, "auto") != 0)
		argp_error(state, "--sched takes auto, always or never, not '%s'", text);
	return SCHED_AUTO;
}

static enum scope_kind parse_scope(const char *text, const struct argp_state *state)
{
	static const char *const names[] = { [SCOPE_THREADS] = "threads",
					     [SCOPE_CGROUP] = "cgroup",
					     [SCOPE_MACHINE] = "machine",
					     [SCOPE_AUTO] = "auto" };

	for (enum scope_kind kind = 0; kind < ARRAY_SIZE(names); kind++)
		if (!strcmp(text, names[kind]))
			return kind;
	argp_error(state, "--scope takes auto, threads, cgroup or machine, not '%s'", text);
	return SCOPE_AUTO;
}

static void add_pattern(pattern_list *patterns, const char *text, const struct argp_state *state)
{
	const char *colon = strchr(text, ':');
	int length = colon ? (int)(colon - text) : 0;

	if (!length || !colon[1])
		argp_error(state, "'%s' is not OBJECT:SYMBOL, as in 'libz.so*:*' or '*:malloc'",
			   text);
	else if (colon[1] == ':')
		argp_error(state, "in '%s', give the symbol as linked, as in '*:_ZN3foo*'", text);
	else if (memchr(text, '/', length))
		argp_error(state, "in '%s', name the object without its folder", text);
	else
		*vec_add(patterns) = (struct pattern){ .object = mem_format("%.*s", length, text),
						       .symbol = mem_string(colon + 1) };
}

static void set_caller(struct pattern *pattern, const char *text, bool takes_function,
		       const struct argp_state *state)
{
	size_t length = strcspn(text, ":");

	if (!length || memchr(text, '/', length) || (text[length] && !text[length + 1]))
		argp_error(state, "after @, name the calling object without its folder, as in "
				  "write@libjava.so");
	if (text[length] && !takes_function)
		argp_error(state, "in '@%s', --request takes only the calling object", text);
	pattern->caller = mem_format("%.*s", (int)length, text);
	pattern->calling_function = text[length] ? mem_string(text + length + 1) : NULL;
}

static void add_function(pattern_list *patterns, const char *text, bool is_progress,
			 const struct argp_state *state)
{
	const char *at = strchrnul(text, '@');
	CLEANUP(freep) char *callee = mem_format("%.*s", (int)(at - text), text);
	CLEANUP(freep) char *anywhere = mem_format("*:%s", callee);

	if (!*callee || strchr(text, ','))
		argp_error(state, "give --request FUNC, --request FUNC,END or --progress FUNC");
	add_pattern(patterns, strchr(callee, ':') ? callee : anywhere, state);
	if (*at && patterns->n)
		set_caller(&patterns->at[patterns->n - 1], at + 1, is_progress, state);
}

static void set_iteration(struct options *options, int key, const char *text,
			  const struct argp_state *state)
{
	const char *comma = key == OPTION_REQUEST ? strchr(text, ',') : NULL;
	CLEANUP(freep)
	char *first = comma ? mem_format("%.*s", (int)(comma - text), text) : mem_string(text);

	if (options->request.n || options->progress.n)
		argp_error(
			state,
			"give one --request or one --progress; a glob can name several functions");
	add_function(key == OPTION_REQUEST ? &options->request : &options->progress, first,
		     key != OPTION_REQUEST, state);
	if (comma)
		add_function(&options->request_end, comma + 1, false, state);
}

static void add_events(struct options *options, const char *list, const struct argp_state *state)
{
	CLEANUP(freep) char *earlier = options->events;

	if (!*list)
		argp_error(state, "-e needs an event; see --list-events");
	options->events = earlier ? mem_format("%s,%s", earlier, list) : mem_string(list);
}

/* Ranks cannot agree on when to stop, and one that stopped would leave the others waiting. */
static void settle_runs(struct options *options, const struct argp_state *state)
{
	struct rank rank;

	rank_find(&rank, options);
	if (rank.path && (options->until_firm || options->together || options->max_time_ns))
		argp_error(state, "a part of a recording takes --repeat N, and no %s",
			   options->until_firm ? "--repeat auto"
			   : options->together ? "--together"
					       : "--max-time");
	if (!options->repeats && options->baseline.we_wordc && !rank.path && !options->until_firm) {
		options->until_firm = true;
		*vec_add(&options->given) = mem_string("--repeat=auto");
	}
	rank_release(&rank);
	options->repeats = options->until_firm ? RUNS_MAX : options->repeats ?: 1;
	if (options->until_firm && !options->max_time_ns)
		options->max_time_ns = DEFAULT_MAX_TIME_NS;
}

static void check_together(const struct options *options, const struct argp_state *state)
{
	const char *sampling = options->events                  ? "-e"
			       : options->cpus                  ? "--cpus"
			       : options->scope != SCOPE_AUTO   ? "--scope"
			       : options->syscalls              ? "--syscalls"
			       : options->sched == SCHED_ALWAYS ? "--sched=always"
			       : options->jit                   ? "--jit"
								: NULL;

	if (!*options->output)
		argp_error(state, "-o needs the name of a folder");
	if (options->no_perf && sampling)
		argp_error(state, "%s needs the perf events that --no-perf turns off", sampling);
	if (options->no_stacks && (options->call_stacks || options->jit))
		argp_error(state, "%s needs the stacks that --no-stacks turns off",
			   options->jit ? "--jit" : "-g");
	if (options->no_perf && options->together)
		argp_error(state, "--together needs the context switches that --no-perf turns off");
	if (options->quiet && options->verbose)
		argp_error(state, "-q and -v contradict each other");
	if (options->list_events && *options->command)
		argp_error(state, "--list-events takes no command");
	if (options->check && *options->command)
		argp_error(state, "--check takes no command");
	if (options->check_counters && *options->command)
		argp_error(state, "--check-counters takes no command");
	long_options_check(options, state);
	if (!options->list_events && !options->check && !options->check_counters &&
	    !*options->command && !options->pid && !options->order && !options->symbolize)
		argp_error(state, "no command to record");
}

static bool *switch_of(struct options *options, int key)
{
	switch (key) {
	case 'g':
		return &options->call_stacks;
	case 'q':
		return &options->quiet;
	case 'v':
		return &options->verbose;
	case OPTION_EXACT:
		return &options->exact;
	case OPTION_INJECT:
		return &options->inject;
	case OPTION_NO_PERF:
		return &options->no_perf;
	case OPTION_NO_STACKS:
		return &options->no_stacks;
	case OPTION_NO_COUNTERS:
		return &options->no_counters;
	case OPTION_SYMBOLIZE:
		return &options->symbolize;
	case OPTION_TOGETHER:
		return &options->together;
	case OPTION_WAIT_ALL:
		return &options->wait_all;
	case OPTION_SYSCALLS:
		return &options->syscalls;
	case OPTION_PAUSED:
		return &options->paused;
	case OPTION_JIT:
		return &options->jit;
	case OPTION_CHECK:
		return &options->check;
	case OPTION_CHECK_COUNTERS:
		return &options->check_counters;
	case OPTION_LIST_EVENTS:
		return &options->list_events;
	default:
		return NULL;
	}
}

static void note_given(struct options *options, int key, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (table[i].name && table[i].key == key)
			*vec_add(&options->given) =
				value ? mem_format("--%s=%s", table[i].name, value)
				      : mem_format("--%s", table[i].name);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;
	bool *flag = switch_of(options, key);

	note_given(options, key, value);
	help_answer(key, state, "scaler-record");
	switch (key) {
	case 'o':
		options->output = value;
		return 0;
	case OPTION_PART:
		options->part = value ? value : "";
		if (strchr(options->part, '/') || strstr(options->part, ".old"))
			argp_error(state, "a part's name cannot hold '/' or '.old'");
		return 0;
	case 'F':
		options->frequency = parse_number("-F", value, 1, FREQUENCY_MAX, state);
		return 0;
	case OPTION_REPEAT:
		options->until_firm = !strcmp(value, "auto");
		if (!options->until_firm)
			options->repeats = parse_number("--repeat", value, 1, RUNS_MAX, state);
		return 0;
	case OPTION_MIN_EFFECT:
		if (!parse_percent(value, &(double){ 0 }))
			argp_error(state, "--min-effect takes a percentage such as 5, not '%s'",
				   value);
		return 0;
	case OPTION_MAX_TIME:
		options->max_time_ns = long_options_time("--max-time", value, state);
		return 0;
	case OPTION_WARM_UP:
		options->warm_ups = (int)parse_number("--warmup", value, 0, RUNS_MAX, state);
		return 0;
	case 'p':
		add_pids(options, value, state);
		return 0;
	case OPTION_DURATION:
		options->duration_ns = long_options_time("--duration", value, state);
		return 0;
	case OPTION_DUTY:
		long_options_duty(options, value, state);
		return 0;
	case OPTION_MAX_SIZE:
		options->max_size = long_options_size(value, state);
		return 0;
	case OPTION_PAUSE ... OPTION_STOP:
		options->order = ORDER_PAUSE + key - OPTION_PAUSE;
		return 0;
	case OPTION_BASELINE:
		split_command(&options->baseline, value, state);
		return 0;
	case 'e':
		add_events(options, value, state);
		return 0;
	case OPTION_CPUS:
		options->cpus = value;
		return 0;
	case OPTION_SCOPE:
		options->scope = parse_scope(value, state);
		return 0;
	case OPTION_SCHED:
		options->sched = parse_sched(value, state);
		return 0;
	case OPTION_COUNT_ONLY:
		add_pattern(&options->count_only, value, state);
		return 0;
	case OPTION_IGNORE:
		add_pattern(&options->ignore, value, state);
		return 0;
	case OPTION_FOCUS:
		add_pattern(&options->focus, value, state);
		return 0;
	case OPTION_REQUEST:
	case OPTION_PROGRESS:
		set_iteration(options, key, value, state);
		return 0;
	case ARGP_KEY_ARGS:
		options->command = state->argv + state->next;
		return 0;
	case ARGP_KEY_SUCCESS:
		check_together(options, state);
		settle_runs(options, state);
		return 0;
	default:
		if (flag)
			*flag = true;
		return flag ? 0 : ARGP_ERR_UNKNOWN;
	}
}

void options_parse(int argc, char **argv, struct options *out)
{
	static const struct argp parser = { table, parse_option, "[--] COMMAND [ARGUMENT...]",
					    .doc = description };

	*out = (struct options){ .output = DEFAULT_OUTPUT, .command = argv + argc };
	out->sched = SCHED_AUTO;
	out->scope = SCOPE_AUTO;
	out->warm_ups = -1;
	argp_err_exit_status = EXIT_RECORDER;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, out);
}

static void free_patterns(pattern_list *patterns)
{
	vec_each(pattern, patterns) {
		free(pattern->object);
		free(pattern->symbol);
		free(pattern->caller);
		free(pattern->calling_function);
	}
	vec_free(patterns);
}

void options_free(struct options *options)
{
	free_patterns(&options->count_only);
	free_patterns(&options->ignore);
	free_patterns(&options->request);
	free_patterns(&options->request_end);
	free_patterns(&options->progress);
	free_patterns(&options->focus);
	vec_each(text, &options->given)
		free(*text);
	vec_free(&options->given);
	free(options->events);
	free(options->pair);
	vec_free(&options->pids);
	if (options->pid)
		free(options->command);
	wordfree(&options->baseline);
}

bool patterns_match(const pattern_list *patterns, const char *object, const char *symbol)
{
	vec_each(pattern, patterns)
		if (fnmatch(pattern->object, object, 0) == 0 &&
		    fnmatch(pattern->symbol, symbol, 0) == 0)
			return true;
	return false;
}
