#include "report/sections/paths.h"

#include "lib/analysis/hot/hot_paths.h"
#include "lib/base/util.h"
#include "lib/symbols/package.h"
#include "lib/symbols/shorten.h"
#include "lib/symbols/symbols.h"
#include "report/page/format.h"
#include "report/sections/counters.h"

#define HOT_PATHS_LISTED 10
#define HOT_PATHS_SAID 2
#define SECOND_SHARE_MIN 0.1 /* for one to stand out, and be worth lines of the first screen */
#define CALLERS_SAID 2

const struct column path_columns[] = {
	{ .key = "source", .unit = UNIT_TABLE },
	{ .key = "stack", .unit = UNIT_TABLE },
	{ 0 },
};

static const struct column spot_columns[] = {
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "component", .unit = UNIT_NAME },
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "line", .unit = UNIT_ID },
	{ 0 },
};

static const struct column hot_columns[] = {
	{ .key = "share", .unit = UNIT_SHARE },
	{ .key = "path_share", .unit = UNIT_SHARE },
	{ 0 },
};

char *spot_place(const struct spot *spot)
{
	return spot->file && spot->line
		       ? mem_format("%s:%d", basename(spot->file->path), spot->line)
		       : NULL;
}

void table_spot(struct table *table, const struct spot *spot)
{
	CLEANUP(freep) char *place = spot_place(spot);

	table_text(table, "function", spot->function);
	table_text(table, "component", spot->component->name);
	table_text(table, "file", spot->file ? spot->file->path : NULL);
	table_number(table, "line", spot->line ? (double)spot->line : NAN);
	table_text(table, "where", place);
}

void table_line(struct table *table, const struct profile *profile, const struct line *line)
{
	table_spot(table, &line->spot);
	table_number(table, "own_ns", charged_ns(profile, line->own_ns));
	table_number(table, "self_ns", charged_ns(profile, line->self_ns));
	table_number(table, "total_ns", charged_ns(profile, line->total_ns));
	table_number(table, "off_cpu_ns", profile->has_calls ? line->off_cpu_ns : NAN);
	table_number(table, "page_faults",
		     profile->counted[PERF_MEANS_PAGE_FAULTS] ? round(line->faults) : NAN);
	if (line->tally)
		table_counters(table, profile, line->tally);
}

static void table_frames(struct table *table, const spot_list *path, const struct spot *own)
{
	struct table *stack = table_nest(table, "stack", spot_columns);

	vec_each(spot, path) {
		table_row(stack);
		table_spot(stack, spot);
	}
	if (!own)
		return;

	struct table *source = table_nest(table, "source", spot_columns);
	CLEANUP(freep) char *place = spot_place(own);
	CLEANUP(freep) char *function = own->function ? mem_string(own->function) : NULL;
	struct spot written = *own;

	if (function)
		cut_clone_suffix(function);
	written.function = function;
	source->figures = true;
	table_row(source);
	table_spot(source, &written);
	table_text(table, "where", place);
}

void table_path(struct table *table, const spot_list *path)
{
	if (path->n)
		table_frames(table, path, path_own_spot(path));
}

static char *spot_name(const struct spot *spot)
{
	return spot->function ? shorten_name(spot->function) : mem_string(spot->component->name);
}

char *spot_words(const struct spot *spot)
{
	CLEANUP(freep) char *name = spot_name(spot);
	CLEANUP(freep) char *place = spot_place(spot);

	return spot->function ? mem_format("%s (%s)", name, place ?: spot->component->name)
			      : TAKE(name);
}

/* Appends a frame's name after a separator. */
static void append_spot(char **text, const char *separator, const struct spot *spot)
{
	CLEANUP(freep) char *before = *text;
	CLEANUP(freep) char *name = spot_name(spot);

	*text = mem_format("%s%s%s", before, separator, name);
}

static bool has_real_name(const struct spot *spot)
{
	return spot->function && !symbols_is_nameless(spot->function);
}

/*
 * The frame that names the work, or SIZE_MAX. An installed library's insides are left out, unless
 * the program is installed too: that may be no more than a way into its library.
 */
static size_t find_work(const struct hot_path *hot)
{
	const struct spot *path = hot->path.at;

	if (hot->state != IN_USER_CODE)
		return SIZE_MAX;
	if (!path->component->installed)
		return 0;
	for (size_t i = 0; i < hot->own && path[hot->own].component->installed; i++)
		if (path[i].component == path->component && has_real_name(&path[i]))
			return i;
	return SIZE_MAX;
}

/* Of what a line calls: the first frame, the last entry into another component, and the work. */
static void append_callees(char **text, const struct hot_path *hot)
{
	const char *arrow = MB_CUR_MAX > 1 ? " → " : " -> ";
	const struct spot *path = hot->path.at, *said = &path[hot->own];
	size_t entry = 0, work = find_work(hot);

	while (entry < hot->own && path[entry + 1].component == path[entry].component)
		entry++;
	for (size_t i = hot->own; i-- > 0;) {
		bool is_first = i == hot->own - 1 &&
				strcmp(path[i].function ?: "", "__libc_start_main") != 0;

		if (i != entry && !((is_first || i == work) && has_real_name(&path[i])))
			continue;
		/* A header's inline wrapper has the name of what it calls. */
		if (!path[i].function || strcmp(path[i].function, said->function ?: "") != 0)
			append_spot(text, arrow, &path[i]);
		said = &path[i];
	}
}

char *path_words(const spot_list *path)
{
	const struct spot *own = path_own_spot(path) ?: path->at;
	char *text = spot_words(own);
	size_t said = 0;

	for (const struct spot *spot = own + 1; spot < path->at + path->n && said < CALLERS_SAID;
	     spot++) {
		if (!has_real_name(spot) ||
		    !path_own_spot(&(spot_list){ (struct spot *)spot, 1, 1 }))
			continue;
		append_spot(&text, MB_CUR_MAX > 1 ? " ← " : " <- ", spot);
		said++;
	}
	return text;
}

/* The nearest callers in the user's own code. */
static char *caller_words(const struct hot_path *hot)
{
	const char *arrow = MB_CUR_MAX > 1 ? " ← " : " <- ";
	const char *lead = round(100 * hot->callers_ns / hot->path_ns) < 100
				   ? "; mostly called from "
				   : "; called from ";
	char *text = mem_string("");
	const char *last = hot->path.at[hot->own].function;

	for (size_t i = hot->own + 1, said = 0; i < hot->path.n && said < CALLERS_SAID; i++) {
		const spot_list alone = { &hot->path.at[i], 1, 1 };

		if (!path_own_spot(&alone) || !has_real_name(alone.at) ||
		    alone.at->function == last || !strcmp(alone.at->function, "_start"))
			continue;
		last = alone.at->function;
		append_spot(&text, said++ ? arrow : lead, alone.at);
	}
	return text;
}

static char *kernel_words(const struct hot_path *hot)
{
	if (hot->state != IN_KERNEL || !hot->in_kernel)
		return mem_string("");
	return mem_format("'s %s", hot->in_kernel->name);
}

static void say_hot_path(struct page *page, const struct hot_path *hot, double total_ns,
			 const char *lead)
{
	static const char *const states[] = { "", " in the kernel", " waiting", "" };
	CLEANUP(freep) char *path = spot_words(&hot->path.at[hot->own]);
	CLEANUP(freep) char *callers = caller_words(hot);
	double share = round(100 * hot->path_ns / total_ns),
	       whole = round(100 * hot->function_ns / total_ns);
	CLEANUP(freep)
	char *rest = whole > share + 1 ? mem_format(" (the whole function %.0f%%)", whole)
				       : mem_string("");

	CLEANUP(freep) char *kernel = kernel_words(hot);

	append_callees(&path, hot);
	page_add(page, SECTION_SENTENCE, "%s: %s, %.0f%%%s%s%s%s.", lead, path, share,
		 states[hot->state], kernel, rest, callers);
}

static void name_package(struct page *page, const struct component *component)
{
	CLEANUP(freep)
	char *package = component->installed && component->path
				? package_with_symbols(PACKAGE_LISTS, component->path)
				: NULL;

	if (package)
		page_add(page, SECTION_NOTE,
			 "For lines, install %s and run scaler-record --symbolize.", package);
}

static const struct column spread_columns[] = {
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "component", .unit = UNIT_NAME },
	{ .key = "share", .unit = UNIT_SHARE },
	{ .key = "process", .unit = UNIT_NAME },
	{ 0 },
};

/* Where no function stands out, the hottest is no answer. Returns whether that is so. */
static bool say_spread(struct page *page, const struct hot_paths *paths)
{
	struct table *table = page_figures(page, "mostly", spread_columns);
	bool flat = paths->list.n && paths->trunk.function &&
		    paths->list.at->function_ns < SECOND_SHARE_MIN * paths->total_ns;

	table->json_only = true;
	table_text(table, "process", paths->process);
	if (paths->process)
		page_add(page, SECTION_SENTENCE, "Most time is in one process: %s.",
			 paths->process);
	if (!paths->trunk.function)
		return false;

	const struct function *trunk = paths->trunk.function;
	CLEANUP(freep)
	char *name = spot_words(&(struct spot){ trunk->name, .component = trunk->component });

	table_text(table, "function", trunk->name);
	table_text(table, "component", trunk->component->name);
	table_number(table, "share", paths->trunk.ns / paths->total_ns);
	if (flat)
		page_add(page, SECTION_SENTENCE, "No function stands out; %.0f%% is under %s.",
			 100 * paths->trunk.ns / paths->total_ns, name);
	return flat;
}

const char *page_hot_paths(struct page *page, const struct study *study)
{
	CLEANUP(hot_paths_release) struct hot_paths paths;
	struct table *table = page_table(page, "hot_paths", hot_columns);

	table_extend(table, path_columns);
	table->json_only = table->fixed = true;
	hot_paths_init(&paths, study->profile, study->waits, HOT_PATHS_LISTED);

	const char *lead = say_spread(page, &paths) ? "Hottest" : "Hot path";

	for (size_t i = 0; i < paths.list.n; i++) {
		const struct hot_path *hot = &paths.list.at[i];

		table_row(table);
		table_number(table, "share", hot->function_ns / paths.total_ns);
		table_number(table, "path_share", hot->path_ns / paths.total_ns);
		table_frames(table, &hot->path, &hot->path.at[hot->own]);
		if (!i ||
		    (i < HOT_PATHS_SAID && hot->function_ns >= SECOND_SHARE_MIN * paths.total_ns))
			say_hot_path(page, hot, paths.total_ns, i ? "Then" : lead);
	}

	const struct spot *first =
		paths.list.n ? &paths.list.at->path.at[paths.list.at->own] : NULL;

	if (first && !first->file && study->profile->source == SOURCE_RECORDING)
		name_package(page, first->component);
	return first && first->file ? first->function : NULL;
}

bool page_needs_lines(struct page *page, const struct profile *profile)
{
	profile_each(location, &profile->locations)
		if (location->frames.n)
			return true;
	page_add(page, SECTION_WARNING,
		 "No code has line information; build with -g, and record again.");
	return false;
}
