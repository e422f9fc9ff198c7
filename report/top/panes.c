#include "report/top/panes.h"

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/render/render.h"
#include "report/sections/parts.h"
#include "report/sections/present.h"
#include "report/top/heading.h"

#define INPUT "live" /* the name of the one profile on the shelf */

static const struct recipe {
	const char *title;
	const struct view *view;   /* NULL where a section or text fills the page */
	const char *table;         /* its key; NULL for text */
	const char *sort;          /* the column that it begins sorted by */
	const char *const *hidden; /* columns that need a whole run, or crowd a live screen */
	const char *opens;         /* the column that names the subject of `next` */
	enum pane_kind next;
	const char *empty;
} recipes[PANE_KINDS] = {
	[PANE_FUNCTIONS] = { "Functions", &functions_view, "functions", "share",
			     GLOBS("sampling_error_ns", "samples", "page_faults"), "function",
			     PANE_CALLERS,
			     "No thread was sampled on a CPU. Press 5 for what they wait for." },
	[PANE_COMPONENTS] = { "Components", NULL, "components", "share", NULL, "name",
			      PANE_COMPONENT, "Nothing ran." },
	[PANE_CALLS] = { "Calls", &calls_view, "calls", "total_ns", GLOBS("open", "self_ns"),
			 "symbol", PANE_CALLERS,
			 "No call was made from one component to another." },
	[PANE_WAITS] = { "Waits", &waits_view, "waits", "blocked_ns",
			 GLOBS("wall_ns", "caller", "via"), "function", PANE_CALLERS,
			 "No thread waited." },
	[PANE_THREADS] = { "Threads", NULL, "threads", "cpu_share", NULL, "tid", PANE_STACK,
			   "No thread is left." },
	[PANE_OUTPUT] = { "Output", .empty = "The command has written nothing to its terminal." },
	[PANE_CALLERS] = { "Callers", &callers_view, "callers", "share", NULL, "function",
			   PANE_CALLERS, "No caller of it is known in these seconds." },
	[PANE_COMPONENT] = { "Functions", NULL, "functions", "share",
			     GLOBS("sampling_error_ns", "samples", "page_faults"), "function",
			     PANE_CALLERS, "None of its functions was sampled in these seconds." },
	[PANE_STACK] = { "Stack", .empty = "The thread has ended." },
	[PANE_HELP] = { .title = "Help" },
};

static const char *const keys[] = {
	"1-6, Tab       choose a tab",
	"Up, Down       move; also j, k, PgUp, PgDn, Home and End",
	"Enter, Right   open a row: its callers, its functions, or a thread's stack",
	"Esc, Left      go back, or drop the filter",
	"< >            sort by another column; r reverses",
	"/              filter: a word, a glob, or OBJECT:SYMBOL",
	"p, Space       pause the screen; the program and the recording go on",
	"s              save the recording, up to what is shown, for scaler-report",
	"i              type a line to the command; Ctrl-D there ends its input",
	"q, Ctrl-C      quit: a command is ended, and a process given by -p runs on",
};

const char *pane_title(enum pane_kind kind)
{
	return recipes[kind].title;
}

static struct shelved *shelved_of(struct scene *scene)
{
	return shelf_find(&scene->shelf, (const char *const[]){ INPUT }, 1);
}

void scene_set(struct scene *scene, struct profile *profile)
{
	shelved_of(scene)->profile = NULL;
	shelf_release(&scene->shelf);
	present_release(&scene->present);
	scene->present = (struct present){ 0 };
	scene->profile = profile;
	if (!profile)
		return;
	shelved_of(scene)->profile = profile;
	present_init(&scene->present, profile);
}

void lines_add_page(line_texts *lines, const struct page *page, size_t width)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	render_text(page, &(struct text_style){ .width = width }, out);
	fclose(out);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
		*vec_add(lines) = mem_string(line);
}

void lines_clear(line_texts *lines)
{
	vec_each(line, lines)
		free(*line);
	vec_free(lines);
}

/* A view that fails has found nothing, and leaves no table. */
static void fill_tables(struct page *page, const struct pane *pane, struct scene *scene)
{
	const struct view *view = recipes[pane->kind].view;
	const struct profile *profile = scene->profile;
	struct given_flag flag = { view ? &view->flag : NULL, pane->subject ?: "" };
	const struct request request = { .inputs = { (const char *[]){ INPUT }, .n = 1 },
					 .flags = { &flag, .n = !!view },
					 .shelf = &scene->shelf };
	const struct component *component = pane->kind == PANE_COMPONENT
						    ? profile_find_component(profile, pane->subject)
						    : NULL;
	struct study study;
	struct error err;

	if (view)
		view->build(&request, page, &err);
	else if (pane->kind == PANE_THREADS)
		page_presences(page, profile, &scene->present, false);
	else if (component)
		page_functions(page, profile, component);
	else if (pane->kind == PANE_COMPONENTS && request_study(&request, &study, &err) == 0)
		page_components(page, &study, NULL);
}

static size_t column_of(const struct table *table, const char *key)
{
	size_t i = 0;

	while (i < table->columns.n && strcmp(table->columns.at[i].key, key) != 0)
		i++;
	return i;
}

/* Whole numbers, unless the rate is low. */
static void make_rate(struct table *table, const char *key, const char *title, double seconds)
{
	size_t i = column_of(table, key);

	if (i == table->columns.n)
		return;
	table->columns.at[i].title = title;
	vec_each(row, &table->rows) {
		double rate = (*row)[i].number / seconds;

		(*row)[i].number = rate < 10 ? rate : round(rate);
	}
}

/* By its words and ids, for the caller to free. A thread's other words change as it runs. */
static char *row_name(const struct table *table, const struct cell *row)
{
	size_t tid = column_of(table, "tid");
	char *name = tid < table->columns.n ? mem_format("%.0f", row[tid].number) : mem_string("");

	for (size_t i = 0; i < table->columns.n && tid == table->columns.n; i++) {
		CLEANUP(freep) char *before = name;
		bool is_steady =
			!strchr(table->columns.at[i].key, '.') && table->columns.at[i].title;

		name = mem_format("%s\n%s", before, row[i].text && is_steady ? row[i].text : "");
	}
	return name;
}

static void find_cursor(struct pane *pane, const struct table *table)
{
	for (size_t i = 0; pane->chosen && i < table->rows.n; i++) {
		CLEANUP(freep) char *name = row_name(table, table->rows.at[i]);

		if (!strcmp(name, pane->chosen)) {
			pane->cursor = i;
			return;
		}
	}
}

static void make_table(struct pane_view *view, struct pane *pane, struct scene *scene)
{
	const struct recipe *recipe = &recipes[pane->kind];
	double seconds = recorded_ns(scene->profile) / NS_PER_S;
	struct error no_such_column;

	fill_tables(&view->page, pane, scene);
	vec_each(section, &view->page.sections)
		if (section->table && section->table->key &&
		    !strcmp(section->table->key, recipe->table))
			view->table = section->table;
	if (!view->table)
		return;
	for (const char *const *key = recipe->hidden; key && *key; key++)
		table_hide(view->table, *key);
	make_rate(view->table, "count", pane->kind == PANE_WAITS ? "Waits/s" : "Calls/s", seconds);
	make_rate(view->table, "calls_in", "Calls/s", seconds);
	pane->sort = pane->sort ?: recipe->sort;
	page_arrange(&view->page,
		     &(struct arrangement){ pane->sort, pane->filter, .reverse = pane->reverse },
		     &no_such_column);
	find_cursor(pane, view->table);
}

static void add_output(line_texts *lines, const struct transcript *transcript, const char *filter)
{
	vec_each(line, &transcript->lines)
		if (!filter || strstr(*line, filter))
			*vec_add(lines) = mem_string(*line);
	if (transcript->open_size)
		*vec_add(lines) = transcript_open_line(transcript);
}

static void add_help(struct page *page, const struct profile *profile)
{
	if (profile)
		heading_warnings(page, profile);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		page_add(page, SECTION_SENTENCE, "%s", keys[i]);
	page_add(page, SECTION_HEADING, "Figures");
	page_add(page, SECTION_SENTENCE,
		 "Times are summed over all threads, in the last seconds. Functions has the "
		 "samples, "
		 "and so only time on a CPU; callers and components include waiting. A time with ~ "
		 "is "
		 "an estimate. scaler-top(1) has more.");
}

/* With whoever it waits for, in turn. */
static void add_stacks(struct page *page, const struct present *present, const char *tid)
{
	vec_each(first, &present->threads) {
		const struct presence *at =
			first->thread->tid == strtol(tid, NULL, 10) ? first : NULL;
		struct index *told = NULL;

		for (; at && !index_find(told, &at->thread->index, sizeof(size_t));
		     at = at->holder) {
			*index_slot(&told, &at->thread->index, sizeof(size_t)) = page;
			page_stack(page, at);
		}
		index_free(&told, NULL);
	}
}

static const char *why_empty(const struct pane *pane, const struct scene *scene)
{
	if (!scene->profile && pane->kind != PANE_OUTPUT)
		return "Waiting for the first figures.";
	if (pane->kind == PANE_CALLS && scene->profile->attached)
		return "Plain -p changes nothing in the process, so it counts no calls; --inject "
		       "does. Press 4 for the calls that wait.";
	return pane->filter ? "Nothing matches the filter. Esc drops it."
			    : recipes[pane->kind].empty;
}

void pane_view_make(struct pane_view *view, struct pane *pane, struct scene *scene, size_t width)
{
	CLEANUP(page_release) struct page text = { 0 };

	*view = (struct pane_view){ 0 };
	if (pane->kind == PANE_OUTPUT)
		add_output(&view->lines, scene->transcript, pane->filter);
	else if (pane->kind == PANE_HELP)
		add_help(&text, scene->profile);
	else if (pane->kind == PANE_STACK)
		add_stacks(&text, &scene->present, pane->subject);
	else if (scene->profile)
		make_table(view, pane, scene);
	if (view->table && !view->table->rows.n)
		view->table = NULL;
	if (!view->table && !view->lines.n && !text.sections.n)
		page_add(&text, SECTION_SENTENCE, "%s", why_empty(pane, scene));
	lines_add_page(&view->lines, &text, width);
}

void pane_view_release(struct pane_view *view)
{
	page_release(&view->page);
	lines_clear(&view->lines);
	view->table = NULL;
}

void pane_choose(struct pane *pane, const struct pane_view *view)
{
	free(TAKE(pane->chosen));
	if (view->table && pane->cursor && pane->cursor < view->table->rows.n)
		pane->chosen = row_name(view->table, view->table->rows.at[pane->cursor]);
}

static bool has_values(const struct table *table, size_t column)
{
	vec_each(row, &table->rows)
		if ((*row)[column].text || !isnan((*row)[column].number))
			return table->columns.at[column].title;
	return false;
}

void pane_sort_next(struct pane *pane, const struct pane_view *view, int step)
{
	if (!view->table)
		return;

	size_t count = view->table->columns.n, column = column_of(view->table, pane->sort);

	for (size_t tried = 0; tried < count; tried++) {
		column = (column + count + step) % count;
		if (has_values(view->table, column))
			break;
	}
	pane->sort = view->table->columns.at[column].key;
	pane->reverse = false;
}

const char *pane_sort_title(const struct pane *pane, const struct pane_view *view)
{
	size_t column = view->table ? column_of(view->table, pane->sort) : 0;

	return view->table && column < view->table->columns.n
		       ? view->table->columns.at[column].title
		       : NULL;
}

bool pane_open(const struct pane *pane, const struct pane_view *view, struct pane *out)
{
	const struct recipe *recipe = &recipes[pane->kind];

	if (!view->table || pane->cursor >= view->table->rows.n)
		return false;

	const struct cell *cell =
		&view->table->rows.at[pane->cursor][column_of(view->table, recipe->opens)];

	if (!cell->text && isnan(cell->number))
		return false;
	*out = (struct pane){ recipe->next, .subject = cell->text
							       ? mem_string(cell->text)
							       : mem_format("%.0f", cell->number) };
	return true;
}

void pane_release(struct pane *pane)
{
	free(pane->subject);
	free(pane->filter);
	free(pane->chosen);
}
