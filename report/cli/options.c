#include "report/cli/options.h"

#include <argp.h>
#include <fnmatch.h>

#include "command/help.h"
#include "lib/analysis/overview/traces/trace.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"

enum key {
	KEY_JSON = 256,
	KEY_HTML,
	KEY_EXPORT,
	KEY_REVERSE,
	KEY_FILTER,
	KEY_FROM,
	KEY_TO,
	KEY_RUN,
	KEY_THREAD,
	KEY_PID,
	KEY_RANK,
	KEY_ALIGN,
	KEY_COLOUR,
	KEY_NO_PAGER,
	KEY_VIEW_FLAGS /* and on, one for each flag of each view */
};

static const char about[] =
	"Examples:\n"
	"  scaler-report                      where the time went\n"
	"  scaler-report --vs-perf            what perf alone would miss, and why\n"
	"  scaler-report -c libz.so.1         one component's functions and callers\n"
	"  scaler-report --calls -s count     the most frequent calls\n"
	"  scaler-report --from 2s --to 3s    one second of the run\n"
	"  scaler-report -i perf.data --json  a file from perf record, as JSON\n"
	"\n"
	"Reports on a recording made by scaler-record."
	"\vExit status: 0 on success, 1 if the input cannot be read or compared, 2 for a mistake "
	"in the "
	"command line, 3 for a slowdown past --fail-above, 4 if one is neither shown nor ruled "
	"out.";

static const struct argp_option common_options[] = {
	{ .doc = "What to read:", .group = 1 },
	{ "input", 'i', "PATH", 0,
	  "a recording, perf.data, trace or perf stat's output (default: " DEFAULT_INPUT
	  "); several recordings are merged",
	  0 },
	{ "from", KEY_FROM, "TIME", 0, "start this long into the run: 1.5s, 200ms", 0 },
	{ "to", KEY_TO, "TIME", 0, "end this long into the run", 0 },
	{ "run", KEY_RUN, "N", 0, "only the Nth run (default: the mean of all)", 0 },
	{ "thread", KEY_THREAD, "TID|NAME", 0, "only this thread, or those whose name matches", 0 },
	{ "pid", KEY_PID, "PID", 0, "only the threads of this process", 0 },
	{ "rank", KEY_RANK, "N|NAME", 0, "only this rank or part of a job", 0 },
	{ "align", KEY_ALIGN, "HOW", 0, "merge recordings by their clock (default) or start", 0 },
	{ .doc = "Rows:", .group = 3 },
	{ "sort", 's', "COLUMN", 0, "sort by a column", 0 },
	{ "reverse", KEY_REVERSE, NULL, 0, "reverse the order", 0 },
	{ "filter", KEY_FILTER, "PATTERN", 0,
	  "only rows that match a word, a glob or OBJECT:SYMBOL", 0 },
	{ "limit", 'n', "N", 0, "at most N rows in a table; 0 for all", 0 },
	{ .doc = "Output:", .group = 4 },
	{ "json", KEY_JSON, NULL, 0, "one JSON object, with every row", 0 },
	{ "html", KEY_HTML, "FILE", 0, "one page with every view, and pictures", 0 },
	{ "export", KEY_EXPORT, "FORMAT", 0, "write for another tool; help lists the formats", 0 },
	{ "output", 'o', "FILE", 0, "where --export writes (default: standard output)", 0 },
	{ "wide", 'w', NULL, 0, "whole names and every column, however wide", 0 },
	{ "color", KEY_COLOUR, "WHEN", 0, "auto, always or never", 0 },
	{ "no-pager", KEY_NO_PAGER, NULL, 0, "never start $PAGER", 0 },
	{ "quiet", 'q', NULL, 0, "no progress bar", 0 },
	HELP_OPTIONS(-1),
	{ .doc = "Views (default: the summary):", .group = 2 },
};

struct owned_flag {
	const struct view *view;
	const struct flag *flag;
	int key;
};

struct parser {
	struct options *options;
	VEC(struct argp_option) table;
	VEC(struct owned_flag) flags;
};

static void add_flag(struct parser *parser, const struct view *view, const struct flag *flag)
{
	int key = flag->letter ? flag->letter : KEY_VIEW_FLAGS + (int)parser->flags.n;
	bool listed = false;

	/* Views may share a flag; argp needs it once. */
	vec_each(known, &parser->flags) {
		if (!strcmp(known->flag->name, flag->name)) {
			key = known->key;
			listed = true;
		}
	}
	*vec_add(&parser->flags) = (struct owned_flag){ view, flag, key };
	if (!listed)
		*vec_add(&parser->table) = (struct argp_option){
			.name = flag->name,
			.key = key,
			.arg = flag->argument,
			.flags = flag->optional ? OPTION_ARG_OPTIONAL : 0,
			.doc = flag->help,
		};
}

static void list_options(struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_options); i++)
		*vec_add(&parser->table) = common_options[i];
	for (const struct view *const *view = views; *view; view++) {
		add_flag(parser, *view, &(*view)->flag);
		for (const struct flag *flag = (*view)->flags; flag && flag->name; flag++)
			add_flag(parser, *view, flag);
	}
	vec_add(&parser->table);
}

static void refuse(const struct argp_state *state, const char *flag, const char *wanted,
		   const char *value)
{
	CLEANUP(freep) char *shown = name_printable(value);

	argp_failure(state, EXIT_USAGE, 0, "%s takes %s, not '%s'", flag, wanted, shown);
}

static void take_view(const struct argp_state *state, struct options *options,
		      const struct view *view)
{
	const struct view *earlier = options->request.compared ?: options->view;

	if (view == options->view || view == earlier)
		return;
	if (earlier == &diff_view && view->comparable) {
		options->request.compared = view;
		return;
	}
	if (view == &diff_view && earlier && earlier->comparable)
		options->request.compared = earlier;
	else if (earlier)
		argp_failure(state, EXIT_USAGE, 0, "choose one of --%s and --%s",
			     earlier->flag.name, view->flag.name);
	options->view = view;
}

static error_t take_view_flag(const struct argp_state *state, int key, const char *value)
{
	struct parser *parser = state->input;
	struct options *options = parser->options;

	vec_each(owned, &parser->flags) {
		if (owned->key != key)
			continue;
		if (owned->flag == &owned->view->flag)
			take_view(state, options, owned->view);
		*vec_add(&options->request.flags) =
			(struct given_flag){ owned->flag, value ? value : "" };
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static bool keep_thread(const struct thread *thread, const void *context)
{
	const struct options *options = context;
	size_t tid;

	if (options->pid && (size_t)thread->pid != options->pid)
		return false;
	if (!options->thread)
		return true;
	if (parse_count(options->thread, &tid))
		return (size_t)thread->tid == tid;
	return !fnmatch(options->thread, thread->name, 0) || !strcmp(options->thread, thread->name);
}

static void take_selection(const struct argp_state *state, int key, const char *flag,
			   const char *value)
{
	struct options *options = ((struct parser *)state->input)->options;
	struct request *request = &options->request;
	struct selection *selection = &request->selection;

	if (key == KEY_FROM && !parse_duration(value, &selection->from_ns))
		refuse(state, flag, "a time such as 1.5s or 200ms", value);
	if (key == KEY_TO && !(parse_duration(value, &selection->to_ns) && selection->to_ns))
		refuse(state, flag, "a time after the start, such as 1.5s or 200ms", value);
	if (key == KEY_RUN && !(parse_count(value, &selection->run) && selection->run))
		refuse(state, flag, "a run's number, from 1", value);
	if (key == KEY_PID && !(parse_count(value, &options->pid) && options->pid))
		refuse(state, flag, "a process id", value);
	if (key == KEY_RANK)
		selection->parts.part = value;
	if (key == KEY_ALIGN && strcmp(value, "start") != 0 && strcmp(value, "clock") != 0)
		refuse(state, flag, "clock or start", value);
	if (key == KEY_ALIGN)
		selection->parts.align_starts = !strcmp(value, "start");
	if (key == KEY_THREAD)
		options->thread = value;
	if (key == KEY_THREAD || key == KEY_PID) {
		selection->keep_thread = keep_thread;
		selection->context = options;
	}
	*vec_add(&request->selection_flags) = mem_format("%s=%s", flag, value);
}

static enum colour_choice take_colour(const struct argp_state *state, const char *value)
{
	static const char *const words[] = { "auto", "always", "never" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(value, words[i]))
			return (enum colour_choice)i;
	refuse(state, "--color", "auto, always or never", value);
	return COLOUR_AUTO;
}

static void take_export(const struct argp_state *state, struct options *options, const char *value)
{
	CLEANUP(freep) char *names = export_names();
	CLEANUP(freep) char *wanted = mem_format("one of %s", names);

	if (!strcmp(value, "help")) {
		puts(names);
		exit(EXIT_SUCCESS);
	}
	if (!export_choose(value, &options->export))
		refuse(state, "--export", wanted, value);
}

static void check_export(const struct argp_state *state, const struct options *options)
{
	const struct export_format *format = options->export.format;

	if (!format && options->output)
		argp_failure(state, EXIT_USAGE, 0, "-o goes with --export");
	if (!!format + options->json + !!options->html > 1)
		argp_failure(state, EXIT_USAGE, 0, "choose one of --json, --html and --export");
	if (format && !format->of_page && options->view)
		argp_failure(state, EXIT_USAGE, 0, "--export %s does not go with --%s",
			     format->name, options->view->flag.name);
}

static bool view_takes(const struct view *view, const char *name)
{
	for (const struct flag *flag = view->flags; flag && flag->name; flag++)
		if (!strcmp(flag->name, name))
			return true;
	return !strcmp(view->flag.name, name);
}

static void finish(const struct argp_state *state, struct options *options)
{
	struct request *request = &options->request;

	if (!options->view && request->inputs.n == 1 && trace_is_foreign(request->inputs.at[0]))
		options->view = &overview_view;

	const struct view *view = options->view = options->view ? options->view : views[0];

	vec_each(given, &request->flags)
		if (!view_takes(view, given->flag->name) &&
		    !(request->compared && view_takes(request->compared, given->flag->name)))
			argp_failure(state, EXIT_USAGE, 0, "--%s does not go with --%s",
				     given->flag->name, view->flag.name);
	if (request->operands.n > view->operands_max) {
		CLEANUP(freep) char *word = name_quoted(request->operands.at[view->operands_max]);

		if (view->flag.optional && !view->operands_max)
			argp_failure(state, EXIT_USAGE, 0,
				     "unexpected %s; write --%s=%s, or -i %s to read it", word,
				     view->flag.name, word, word);
		argp_failure(state, EXIT_USAGE, 0, "unexpected %s; to read it, give -i %s", word,
			     word);
	}
	if (request->selection.to_ns && request->selection.to_ns <= request->selection.from_ns)
		argp_failure(state, EXIT_USAGE, 0, "--to must be later than --from");
	if (!request->inputs.n)
		*vec_add(&request->inputs) = DEFAULT_INPUT;
	request->load = profile_load;
	request->shelf = &options->shelf;
	request->progress = options->quiet ? NULL : terminal_progress;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct options *options = ((struct parser *)state->input)->options;

	help_answer(key, state, "scaler-report");
	switch (key) {
	case 'i':
		*vec_add(&options->request.inputs) = value;
		break;
	case KEY_FROM:
		take_selection(state, key, "--from", value);
		break;
	case KEY_TO:
		take_selection(state, key, "--to", value);
		break;
	case KEY_RUN:
		take_selection(state, key, "--run", value);
		break;
	case KEY_THREAD:
		take_selection(state, key, "--thread", value);
		break;
	case KEY_PID:
		take_selection(state, key, "--pid", value);
		break;
	case KEY_RANK:
		take_selection(state, key, "--rank", value);
		break;
	case KEY_ALIGN:
		take_selection(state, key, "--align", value);
		break;
	case 's':
		options->arrangement.sort = value;
		break;
	case KEY_REVERSE:
		options->arrangement.reverse = true;
		break;
	case KEY_FILTER:
		options->arrangement.filter = value;
		break;
	case 'n':
		options->arrangement.limited = true;
		if (!parse_count(value, &options->arrangement.limit))
			refuse(state, "--limit", "a number of rows", value);
		break;
	case KEY_JSON:
		options->json = true;
		break;
	case KEY_HTML:
		if (value[0] == '-' && value[1])
			refuse(state, "--html", "a file's name", value);
		options->html = value;
		break;
	case KEY_EXPORT:
		take_export(state, options, value);
		break;
	case 'o':
		options->output = value;
		break;
	case 'w':
		options->wide = true;
		break;
	case KEY_COLOUR:
		options->colour = take_colour(state, value);
		break;
	case KEY_NO_PAGER:
		options->no_pager = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	case ARGP_KEY_ARG:
		*vec_add(&options->request.operands) = value;
		break;
	case ARGP_KEY_END:
		check_export(state, options);
		finish(state, options);
		break;
	default:
		return take_view_flag(state, key, value);
	}
	return 0;
}

void options_parse(struct options *options, int argc, char **argv)
{
	struct parser parser = { .options = options };

	*options = (struct options){ 0 };
	list_options(&parser);
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(
		&(struct argp){ .options = parser.table.at, .parser = take_option, .doc = about },
		argc, argv, ARGP_NO_HELP, NULL, &parser);
	vec_free(&parser.table);
	vec_free(&parser.flags);
}

void options_release(struct options *options)
{
	profile_each(word, &options->request.selection_flags)
		free(word);
	vec_free(&options->request.selection_flags);
	vec_free(&options->request.inputs);
	vec_free(&options->request.operands);
	vec_free(&options->request.flags);
	shelf_release(&options->shelf);
}
