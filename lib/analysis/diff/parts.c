/* Follows a row's time down to the functions and lines of the user's own code. */
#include "lib/analysis/diff/rows.h"
#include "lib/analysis/hot/trunk.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/*
 * Of the growth. With only half, a helper such as an iterator would hide the loop that calls it:
 * calls within an object are not counted, so nothing tells a slower helper from a busier one.
 */
#define UNDER_MIN 0.75

/* A row's entry in the run of a side where that has its middle time; NULL if it has none there. */
static const struct entry *typical(const ledger_list *side, const struct row *row,
				   enum measure measure)
{
	const struct entry *nearest = NULL;
	double mean = 0;

	profile_each(ledger, side) {
		const struct entry *entry = ledger_find(ledger, row->entry->key);

		mean += entry ? entry->of[measure] / (double)side->n : 0;
	}
	profile_each(ledger, side) {
		const struct entry *entry = ledger_find(ledger, row->entry->key);

		if (entry && (!nearest ||
			      fabs(entry->of[measure] - mean) < fabs(nearest->of[measure] - mean)))
			nearest = entry;
	}
	return nearest;
}

/* A function's earlier time on the CPU, in whichever rows it was then. */
static double earlier_anywhere(const struct sides *sides, const row_list *rows,
			       const struct entry *function)
{
	double ns = 0;

	vec_each(row, rows) {
		CLEANUP(freep)
		char *key = mem_format("%s\n%s", row->entry->key, function->function);

		ns += sides_entry(sides, &(struct entry){ .key = key }, MEASURE_CPU).before;
	}
	return ns;
}

/* `rows` is NULL unless the parts are functions that may have moved. Where nothing grew, as for a
 * call that now runs alone, the longest part. */
static const struct entry *most_grown(const struct sides *sides, const row_list *rows,
				      const struct entry *whole, enum measure measure)
{
	const struct entry *grown = NULL, *longest = NULL;
	double most_ns = 0;

	profile_each(part, &whole->parts) {
		struct shift time = part->of[measure] > most_ns / 2
					    ? sides_entry(sides, part, measure)
					    : (struct shift){ 0, 0 };
		double ns =
			time.after - (rows && time.after > 0 ? earlier_anywhere(sides, rows, part)
							     : time.before);

		if (ns > most_ns) {
			grown = part;
			most_ns = ns;
		}
		if (!longest || part->of[measure] > longest->of[measure])
			longest = part;
	}
	return grown ?: longest;
}

void row_path(const struct sides *sides, const row_list *rows, const struct row *row,
	      enum measure measure, spot_list *path)
{
	const struct entry *entry = typical(sides->of[AFTER], row, measure);
	bool blocked = measure == MEASURE_BLOCKED;

	for (rows = row->moved_ns > 0 && !blocked ? rows : NULL; entry && entry->parts.n;
	     rows = NULL)
		entry = most_grown(sides, rows, entry, measure);
	if (entry && !entry->longest[blocked].function)
		blocked = !blocked;
	if (entry && entry->longest[blocked].function)
		path_of_charge(&entry->longest[blocked], path);
}

/* A function is taken to be reached as its longest charge was. */
const char *row_under(const struct sides *sides, const struct row *row)
{
	const struct entry *entry = typical(sides->of[AFTER], row, MEASURE_CPU);
	twig_list twigs = { 0 };
	double all_ns = 0;

	if (!entry)
		return NULL;
	profile_each(part, &entry->parts) {
		double ns = fmax(0, shift_growth(sides_entry(sides, part, MEASURE_CPU)));

		all_ns += ns;
		*vec_add(&twigs) = (struct twig){ part->longest[false].stack, ns };
	}
	const struct function *function = trunk_find(&twigs, UNDER_MIN * all_ns).function;

	vec_free(&twigs);
	return function ? function->name : NULL;
}

/* One function of the user's own, over all rows. */
struct whereabouts {
	const char *component[SIDES];
	bool in_several;
	double ns[SIDES];
};

static struct whereabouts *whereabouts_of(struct index **index, const struct entry *part)
{
	void **slot = index_slot(index, part->function, strlen(part->function));

	return *slot = *slot ?: NEW(struct whereabouts);
}

static double time_on(const struct sides *sides, const struct entry *part, enum side_index side)
{
	struct shift ns = sides_entry(sides, part, MEASURE_CPU);

	return side == BEFORE ? ns.before : ns.after;
}

static bool has_moved(const struct whereabouts *w)
{
	return !w->in_several && w->ns[BEFORE] > 0 && w->ns[AFTER] > 0 &&
	       strcmp(w->component[BEFORE], w->component[AFTER]) != 0;
}

static void note_parts(const struct sides *sides, const struct row *row, enum side_index side,
		       struct index **index)
{
	const struct entry *entry = typical(sides->of[side], row, MEASURE_CPU);

	for (size_t i = 0; entry && i < entry->parts.n; i++) {
		const struct entry *part = entry->parts.at[i];
		struct whereabouts *w = whereabouts_of(index, part);

		w->in_several |=
			w->component[side] && strcmp(w->component[side], part->component) != 0;
		w->component[side] = part->component;
		w->ns[side] += time_on(sides, part, side);
	}
}

/* The earlier time of the moved functions that a row has on one side. */
static double moved_time(const struct sides *sides, const struct row *row, enum side_index side,
			 struct index **index)
{
	const struct entry *entry = typical(sides->of[side], row, MEASURE_CPU);
	double ns = 0;

	for (size_t i = 0; entry && i < entry->parts.n; i++) {
		const struct whereabouts *w = whereabouts_of(index, entry->parts.at[i]);

		if (has_moved(w))
			ns += w->ns[BEFORE] * time_on(sides, entry->parts.at[i], side) /
			      w->ns[side];
	}
	return ns;
}

void rows_follow_moves(const struct sides *sides, row_list *rows)
{
	struct index *index = NULL;

	vec_each(row, rows) {
		note_parts(sides, row, BEFORE, &index);
		note_parts(sides, row, AFTER, &index);
	}
	vec_each(row, rows) {
		struct shift *cpu = &row->of[MEASURE_CPU], *wall = &row->of[MEASURE_CPU_WALL];
		double ns = moved_time(sides, row, AFTER, &index) -
			    moved_time(sides, row, BEFORE, &index);

		if (ns == 0)
			continue;
		row->moved_ns = fmax(ns, -cpu->before);
		wall->before += row->moved_ns * (ns > 0 ? wall->after / cpu->after
							: wall->before / fmax(cpu->before, 1));
		cpu->before += row->moved_ns;
	}
	index_free(&index, free);
}
