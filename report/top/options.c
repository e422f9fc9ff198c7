#include "report/top/options.h"

#include <argp.h>

#include "command/help.h"
#include "lib/base/duration.h"
#include "lib/base/util.h"
#include "lib/profile/load/follow.h"

#define DEFAULT_DELAY_NS NS_PER_S
#define DEFAULT_WINDOW_NS (5 * NS_PER_S)
#define WINDOW_MOST_NS (60 * NS_PER_S) /* each refresh sums all of it */

/* Holders are looked up as an interval ends, and a later one shows that nothing has moved since. */
#define DUMP_LEAST_NS (2 * INTERVAL_NS)

enum long_option {
	OPTION_DUMP = 256,
	OPTION_JSON,
	OPTION_PASSED, /* and those after it, to the recorder */
};

static const struct argp_option table[] = {
	{ .doc = "What to show:", .group = 1 },
	{ "pid", 'p', "PID,...", .doc = "running processes and their descendants" },
	{ "dump", OPTION_DUMP, .doc = "print every thread's stack and what it waits for, once" },
	{ "json", OPTION_JSON, .doc = "print the dump as JSON" },
	{ "delay", 'd', "TIME",
	  .doc = "refresh this often (1s); with --dump, watch so long first (200ms with -p)" },
	{ "window", 'w', "TIME", .doc = "show the last TIME, from 2s to 1m (5s)" },
	{ .doc = "As for scaler-record:" },
	{ "inject", OPTION_PASSED + 5, .doc = "with -p, load the shim, to count and time calls" },
	{ "frequency", 'F', "HZ", .doc = "take HZ clock samples a second (about 1000)" },
	{ "exact", OPTION_PASSED, .doc = "time every call, even hot and short ones" },
	{ "ignore", OPTION_PASSED + 1, "PATTERN", .doc = "leave these calls alone" },
	{ "jit", OPTION_PASSED + 2, .doc = "name code that a runtime compiles" },
	{ "wait-all", OPTION_PASSED + 3, .doc = "go on until every descendant has ended" },
	{ "max-size", OPTION_PASSED + 4, "SIZE", .doc = "keep the recording within SIZE (64M)" },
	{ .doc = "Messages:" },
	HELP_OPTIONS(0),
	{ 0 },
};

static const char description[] =
	"Watch where a program's time goes, and what its threads wait for.\n"
	"\n"
	"  scaler-top -p 4711                    a running process; press ? for the keys\n"
	"  scaler-top -p 4711 --inject           the same, with its calls counted\n"
	"  scaler-top ./app input.txt            a command, with its calls counted\n"
	"  scaler-top --dump -p 4711             why is it stuck?"
	"\v"
	"Quitting ends a COMMAND, and leaves a PID running. See scaler-top(1).";

static int64_t parse_time(const char *text, const struct argp_state *state)
{
	int64_t ns = 0;

	if (!parse_duration(text, &ns) || ns < INTERVAL_NS)
		argp_error(state, "give a time of 100ms or more, such as 2s, not '%s'", text);
	return ns;
}

static error_t pass_on(struct top_options *options, int key, const char *value)
{
	for (size_t i = 0; key && i < ARRAY_SIZE(table); i++) {
		if (table[i].key != key)
			continue;
		*vec_add(&options->for_recorder) =
			mem_format("--%s%s%s", table[i].name, value ? "=" : "", value ?: "");
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static void settle(struct top_options *options, const struct argp_state *state)
{
	if (options->attaches == !!*options->command)
		argp_error(state, "give either -p PID or a command");
	if (options->json && !options->dump)
		argp_error(state, "--json needs --dump");
	if (options->window_ns && options->dump)
		argp_error(state, "--dump shows one moment, and takes no --window");
	if (options->attaches && !options->dump && !isatty(STDOUT_FILENO))
		argp_error(state,
			   "standard output is no terminal; --dump prints to a file or a pipe");
	options->window_ns = options->window_ns ?: DEFAULT_WINDOW_NS;
	if (options->window_ns < FOLLOW_WINDOW_LEAST_NS || options->window_ns > WINDOW_MOST_NS)
		argp_error(state, "--window takes a time from 2s to 1m");
	if (!options->delay_ns)
		options->delay_ns =
			options->dump && options->attaches ? DUMP_LEAST_NS : DEFAULT_DELAY_NS;
	if (options->dump && options->delay_ns < DUMP_LEAST_NS)
		argp_error(state, "--dump needs a --delay of 200ms or more");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct top_options *options = state->input;

	help_answer(key, state, "scaler-top");
	switch (key) {
	case OPTION_DUMP:
		options->dump = true;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case 'd':
		options->delay_ns = parse_time(value, state);
		return 0;
	case 'w':
		options->window_ns = parse_time(value, state);
		return 0;
	case ARGP_KEY_ARGS:
		options->command = state->argv + state->next;
		return 0;
	case ARGP_KEY_SUCCESS:
		settle(options, state);
		return 0;
	default:
		options->attaches |= key == 'p';
		return pass_on(options, key, value);
	}
}

void top_options_parse(int argc, char **argv, struct top_options *out)
{
	static const struct argp parser = { table, parse_option,
					    "-p PID\n[--] COMMAND [ARGUMENT...]",
					    .doc = description };

	*out = (struct top_options){ .command = argv + argc };
	argp_err_exit_status = EXIT_TOP;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, out);
}

void top_options_free(struct top_options *options)
{
	vec_each(flag, &options->for_recorder)
		free(*flag);
	vec_free(&options->for_recorder);
}
