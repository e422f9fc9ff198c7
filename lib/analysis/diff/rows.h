/* The two sides' entries, matched by name. For the engine's own files. */
#pragma once

#include "lib/analysis/diff/diff.h"
#include "lib/stats/compare.h"

/* What a time that was measured once is assumed to vary by, as a standard deviation. */
#define LONE_NOISE 0.1
/* The degrees of freedom of an error that is assumed, and not measured. */
#define ASSUMED_FREEDOM 30

enum side_index {
	BEFORE,
	AFTER,
	SIDES
};

struct sides {
	const ledger_list *of[SIDES];
	bool paired;
};

struct row {
	const struct entry *entry; /* for its names; from the later side if that has it */
	struct shift of[MEASURES]; /* trimmed means */
	enum wait_kind wait_kind;
	double moved_ns; /* of its earlier time on the CPU, what was in another component's rows
			    then */
};

typedef VEC(struct row) row_list;

/* One figure of a ledger. `context` is the caller's. */
typedef double ledger_figure(const struct ledger *ledger, const void *context);

/* Each side's trimmed mean of a figure. */
struct shift sides_shift(const struct sides *sides, ledger_figure *figure, const void *context);

/* The later side's, less the earlier's. A side with one ledger is given the error `lone_error`. */
struct inferred sides_growth(const struct sides *sides, ledger_figure *figure, const void *context,
			     struct shift lone_error);

/* For paired sides: where the median pair's growth lies. */
struct bounds sides_median_growth(const struct sides *sides, ledger_figure *figure,
				  const void *context);

/* By stats_extremes. */
struct bounds sides_extreme_growth(const struct sides *sides, ledger_figure *figure,
				   const void *context);

/* A measure, summed over each side's entries. */
struct shift sides_sum(const struct sides *sides, enum measure measure);

/* The wall time that a ledger lost by preemption; and the part that other programs can have taken.
 */
double ledger_preempted(const struct ledger *ledger);
double ledger_lost_to_load(const struct ledger *ledger);

/* Those that take at least `least_ns` on one side, with their nested calls. */
void rows_match(const struct sides *sides, double least_ns, row_list *rows);

/* The growth of the sum of some measures, given as a mask of 1 << measure. */
struct inferred row_growth(const struct sides *sides, const struct row *row, unsigned measures);

/* The function of a row's component whose samples grew most, if about as the row did; or NULL. */
const char *row_within(const struct sides *sides, const struct row *row);

/* parts.c: the path to the line of the user's own where a measure of a row grew most. */
void row_path(const struct sides *sides, const row_list *rows, const struct row *row,
	      enum measure measure, spot_list *path);

/* parts.c: the innermost function that nearly all the growth is under; or NULL. */
const char *row_under(const struct sides *sides, const struct row *row);

/* parts.c: a function that is now built into another component takes its earlier time along. */
void rows_follow_moves(const struct sides *sides, row_list *rows);

/* Each side's trimmed mean of one measure of an entry. */
struct shift sides_entry(const struct sides *sides, const struct entry *entry,
			 enum measure measure);

/* Fills `out` from the counters of a row, or with a `row` of NULL from those of the whole. */
void counters_compare(const struct sides *sides, const struct row *row, struct counter_shift *out);

/* causes.c: explains a growth of wall time, which `comparison` holds, and adds its findings. */
void causes_find(const struct sides *sides, const struct diff_options *options,
		 struct comparison *comparison);

static inline double clamp(double value, double a, double b)
{
	return fmin(fmax(value, fmin(a, b)), fmax(a, b));
}

static inline struct shift shift_reversed(struct shift shift)
{
	return (struct shift){ shift.after, shift.before };
}

static inline double row_grown(const struct row *row, enum measure measure)
{
	return shift_growth(row->of[measure]);
}
