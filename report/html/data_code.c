/* Each function's time, callers, callees and lines, and the source around those lines. */
#include <sys/param.h>

#include "lib/analysis/hot/lines.h"
#include "lib/analysis/hot/source.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/html/data.h"

#define FUNCTIONS_MAX 2000
#define ARCS_MAX 4000
#define LINES_MAX 3000
/* A page is made to be shared, so it holds little more than the lines that have time. */
#define CONTEXT_LINES 3
#define LINE_BYTES_MAX 200
#define TAB_WIDTH 4

enum {
	TOTAL,
	OFF_CPU,
	SELF,
	OWN
};

struct code {
	const struct spread *spread;
	const struct waits *waits;
	struct sheet frames, arcs, lines, aliases;
	struct index *files; /* by path */
};

static struct sheet_key key_of(const struct spot *spot, bool with_line)
{
	with_line &= spot->file && spot->line;
	return (struct sheet_key){ { (uintptr_t)spot->function, (uintptr_t)spot->component->name,
				     with_line ? (uintptr_t)spot->file->path : 0,
				     with_line ? (uintptr_t)spot->line : 0 } };
}

static void add_total(const struct code *code, struct sheet_row *row, const struct charge *charge)
{
	if (row->last == charge)
		return;
	row->last = charge;
	figure_add(&row->figures[TOTAL], code->spread, charge, 1);
	figure_add(&row->figures[OFF_CPU], code->spread, charge, charge->state >= BLOCKED);
}

static void add_path(struct code *code, const struct charge *charge, const spot_list *path)
{
	vec_each(spot, path) {
		struct sheet_row *frame = sheet_find(&code->frames, key_of(spot, false));
		struct sheet_key arc = key_of(spot, true);

		add_total(code, frame, charge);
		if (spot == path->at) {
			figure_add(&frame->figures[SELF], code->spread, charge,
				   charge->state < BLOCKED);
			continue;
		}
		arc.parts[4] = (uintptr_t)spot[-1].function;
		arc.parts[5] = (uintptr_t)spot[-1].component->name;
		add_total(code, sheet_find(&code->arcs, arc), charge);
	}
}

/* A path has the name that was called, such as memcpy, and a sample that of the code that ran. */
static void add_aliases(struct code *code)
{
	profile_each(stack, &code->spread->profile->stacks) {
		const struct site *site = stack->caller ? stack->caller->location->site : NULL;
		const struct function *function = stack_function(stack);

		if (site && site->edge && site->callee == function->component &&
		    site->callee->installed && function != function->component->unknown &&
		    strcmp(function->name, site->edge->symbol) != 0)
			sheet_find(&code->aliases,
				   (struct sheet_key){ { (uintptr_t)function->name,
							 (uintptr_t)site->callee->name,
							 (uintptr_t)site->edge->symbol } });
	}
}

/* Of the whole run if `slice` is past the last. */
static void add_lines(struct code *code, const struct profile *profile, size_t slice)
{
	CLEANUP(lines_release) line_list lines = { 0 };

	lines_init(&lines, profile, code->waits);
	profile_each(line, &lines) {
		const struct source_file *file = line->spot.file;
		struct figure *figures =
			sheet_find(&code->lines, key_of(&line->spot, true))->figures;
		const double amounts[] = { [TOTAL] = line->total_ns,
					   [OFF_CPU] = line->off_cpu_ns,
					   [SELF] = line->self_ns,
					   [OWN] = line->own_ns };

		*index_pair_slot(&code->files, file->path, NULL) = (void *)file;
		for (size_t i = 0; i < ARRAY_SIZE(amounts); i++) {
			if (slice < code->spread->slicing.slices)
				series_add(&figures[i].when, slice, amounts[i]);
			else
				figures[i].whole += amounts[i];
		}
	}
}

/* Each slice's lines are those of a profile that has only the slice's part of each charge. */
static void add_all_lines(struct code *code)
{
	const struct profile *whole = code->spread->profile;
	size_t slices = code->spread->slicing.slices;
	struct profile part = *whole;

	memset(&part.charges, 0, sizeof(part.charges));
	add_lines(code, whole, slices);
	for (size_t slice = 0; code->lines.rows.n && slice < slices; slice++) {
		part.charges.n = 0;
		vec_each(charge, &whole->charges) {
			struct charge cut = *charge;

			cut.ns = series_at(spread_of(code->spread, charge), slice);
			if (cut.ns > 0)
				*vec_add(&part.charges) = cut;
		}
		add_lines(code, &part, slice);
	}
	vec_free(&part.charges);
}

static json_t *of_text(const char *line)
{
	char text[LINE_BYTES_MAX + TAB_WIDTH + sizeof("...")], *end = text;

	for (; *line && end < text + LINE_BYTES_MAX; line++)
		do
			*end++ = (char)(*line == '\t' ? ' ' : *line);
		while (*line == '\t' && (end - text) % TAB_WIDTH);
	snprintf(end, sizeof("..."), "%s", *line ? "..." : "");
	return data_text(text);
}

static int earlier_line(const void *first, const void *second)
{
	const uintptr_t *a = (*(struct sheet_row *const *)first)->key.parts,
			*b = (*(struct sheet_row *const *)second)->key.parts;

	return COMPARE(a[2], b[2]) ?: COMPARE(a[3], b[3]);
}

/* The rows from `first` to `end` are of one file. It gives text only if that is as recorded. */
static json_t *of_file(const struct source_file *file, struct sheet_row *const *first,
		       struct sheet_row *const *end)
{
	static const char *const states[] = {
		[SOURCE_MISSING] = "missing",
		[SOURCE_UNCHANGED] = "unchanged",
		[SOURCE_CHANGED] = "changed",
		[SOURCE_UNCHECKED] = "unchecked",
	};
	CLEANUP(source_release) struct source_text source;
	json_t *lines = json_array();
	int64_t next = 1;

	source_read(file, &source);
	for (; source.state == SOURCE_UNCHANGED && first < end; first++) {
		int64_t number = (int)(*first)->key.parts[3];
		int64_t last = MIN(number + CONTEXT_LINES, (int64_t)source.lines.n);

		if (!((*first)->figures[TOTAL].whole > 0))
			continue;
		for (next = MAX(next, number - CONTEXT_LINES); next <= last; next++)
			json_array_append_new(lines,
					      json_pack("[Io]", (json_int_t)next,
							of_text(source_line(&source, (int)next))));
	}
	return json_pack("{s:o, s:s, s:i, s:o}", "path", data_text(file->path), "state",
			 states[source.state], "context", CONTEXT_LINES, "lines", lines);
}

static json_t *of_files(struct code *code)
{
	json_t *files = json_array();

	vec_sort(&code->lines.rows, earlier_line);
	for (size_t first = 0, end = 0; first < code->lines.rows.n; first = end) {
		struct sheet_row **rows = code->lines.rows.at;
		const uintptr_t key[] = { rows[first]->key.parts[2], 0 };

		while (end < code->lines.rows.n && rows[end]->key.parts[2] == *key)
			end++;
		json_array_append_new(files, of_file(index_find(code->files, key, sizeof(key)),
						     rows + first, rows + end));
	}
	return files;
}

void data_add_code(json_t *data, struct sheet_names *names, const struct spread *spread,
		   const struct waits *waits)
{
	struct code code = {
		spread,
		waits,
		{ "st", { "total_ns", "off_cpu_ns", "self_ns" }, .rows_max = FUNCTIONS_MAX },
		{ "sttist", { "total_ns", "off_cpu_ns" }, .rows_max = ARCS_MAX },
		{ "stti",
		  { "total_ns", "off_cpu_ns", "self_ns", "own_ns" },
		  .rows_max = LINES_MAX },
		.aliases = { "sts", .rows_max = FUNCTIONS_MAX },
	};
	struct sheet *const sheets[] = { &code.frames, &code.arcs, &code.lines, &code.aliases };
	static const char *const keys[] = { "frames", "arcs", "lines", "aliases" };
	spot_list path = { 0 };

	vec_each(charge, &spread->profile->charges) {
		if (!(charge->ns > 0) || charge->function->component == spread->profile->shim)
			continue;
		path_of_charge(charge, &path);
		add_path(&code, charge, &path);
	}
	add_aliases(&code);
	add_all_lines(&code);
	for (size_t i = 0; i < ARRAY_SIZE(sheets); i++) {
		sheet_trim(sheets[i], spread->slicing.slices);
		json_object_set_new(data, keys[i],
				    sheet_write(sheets[i], names, spread->slicing.slices));
	}
	json_object_set_new(data, "files", of_files(&code));
	for (size_t i = 0; i < ARRAY_SIZE(sheets); i++)
		sheet_release(sheets[i]);
	index_free(&code.files, NULL);
	vec_free(&path);
}
