#include "lib/analysis/overview/builder.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define BYTES_MAX ((size_t)512 << 20)
#define NAMED_STATES_MAX 1024
/* A stated range may be rounded: what overshoots it by this share goes into the last slice. */
#define OVERSHOOT 1e-5

void builder_init(struct builder *builder, size_t slices, double from_ns, double to_ns)
{
	*builder = (struct builder){
		.slices = slices ? MIN(slices, GRID_SLICES_MAX) : GRID_SLICES,
		.from_ns = from_ns ? from_ns : -INFINITY,
		.to_ns = to_ns ? to_ns : INFINITY,
		.first_ns = INFINITY,
		.last_ns = -INFINITY,
		.grid = NEW(struct grid),
	};
	builder->root = builder_branch(builder, NULL, NODE_ROOT, "all");
}

void builder_release(struct builder *builder)
{
	profile_each(branch, &builder->branches) {
		vec_each(series, &branch->series)
			free(*series);
		vec_free(&branch->series);
		vec_free(&branch->children);
		free(branch->name);
		free(branch);
	}
	vec_each(state, &builder->states)
		free(state->name);
	vec_free(&builder->branches);
	vec_free(&builder->states);
	index_free(&builder->state_index, free);
	grid_free(TAKE(builder->grid));
}

void builder_expect(struct builder *builder, double start_ns, double end_ns)
{
	start_ns = fmax(start_ns, builder->from_ns);
	end_ns = fmin(end_ns, builder->to_ns);
	if (builder->slice_ns > 0 || !(end_ns > start_ns))
		return;
	builder->start_ns = start_ns;
	builder->slice_ns = fmax(end_ns - start_ns, 1) / (double)builder->slices;
}

struct branch *builder_branch(struct builder *builder, struct branch *parent, enum node_kind kind,
			      const char *name)
{
	struct branch *branch = NEW(struct branch);

	branch->index = builder->branches.n;
	branch->name = mem_string(name);
	branch->kind = kind;
	branch->parent = parent;
	builder->bytes += sizeof(*branch) + 2 * strlen(name);
	return *vec_add(&builder->branches) = branch;
}

bool builder_move(struct branch *branch, struct branch *parent)
{
	size_t depth = 0;

	for (const struct branch *above = parent; above; above = above->parent)
		if (above == branch || ++depth > BUILDER_DEPTH_MAX)
			return false;
	branch->parent = parent;
	return true;
}

static size_t add_state(struct builder *builder, const char *name, size_t length,
			enum state_kind kind)
{
	size_t *number = NEW(size_t);

	*number = builder->states.n;
	*index_slot(&builder->state_index, name, length) = number;
	*vec_add(&builder->states) =
		(struct grid_state){ mem_format("%.*s", (int)length, name), kind, 0 };
	builder->bytes += 2 * (length + sizeof(struct grid_state));
	return *number;
}

size_t builder_state(struct builder *builder, const char *name, size_t length, enum state_kind kind)
{
	const size_t *number = index_find(builder->state_index, name, length);

	if (!number && !builder->tap && builder->states.n >= NAMED_STATES_MAX) {
		name = STATE_OTHER_NAME;
		length = strlen(name);
		kind = STATE_UNKNOWN;
		number = index_find(builder->state_index, name, length);
	}
	return number ? *number : add_state(builder, name, length, kind);
}

bool builder_is_full(const struct builder *builder)
{
	return builder->bytes > BYTES_MAX;
}

/* Doubles the slices, so that they reach twice as far, forwards or backwards. */
static void grow(struct builder *builder, bool backwards)
{
	size_t slices = builder->slices, shift = backwards ? slices : 0;
	double merged[GRID_SLICES_MAX];

	profile_each(branch, &builder->branches) {
		vec_each(series, &branch->series) {
			if (!*series)
				continue;
			memset(merged, 0, slices * sizeof(*merged));
			for (size_t i = 0; i < slices; i++)
				merged[(i + shift) / 2] += (*series)[i];
			memcpy(*series, merged, slices * sizeof(*merged));
		}
	}
	builder->start_ns -= (double)shift * builder->slice_ns;
	builder->slice_ns *= 2;
	builder->grown = true;
}

static void make_room(struct builder *builder, double start_ns, double end_ns)
{
	double slices = (double)builder->slices;

	builder->first_ns = fmin(builder->first_ns, start_ns);
	builder->last_ns = fmax(builder->last_ns, end_ns);
	builder->grown |= builder->slice_ns == 0;
	builder_expect(builder, start_ns, end_ns);
	while (builder->start_ns - start_ns > OVERSHOOT * slices * builder->slice_ns)
		grow(builder, true);
	while (end_ns - builder->start_ns > (1 + OVERSHOOT) * slices * builder->slice_ns)
		grow(builder, false);
}

static double *new_series(struct builder *builder, struct branch *branch, size_t state)
{
	if (builder_is_full(builder))
		return NULL;
	for (; branch->series.n <= state; builder->bytes += 2 * sizeof(double *))
		vec_add(&branch->series);
	builder->bytes += builder->slices * sizeof(double);
	return branch->series.at[state] = mem_zeroed(builder->slices, sizeof(double));
}

void builder_add(struct builder *builder, struct branch *branch, size_t state, double start_ns,
		 double end_ns, double weight)
{
	start_ns = MAX(start_ns, builder->from_ns);
	end_ns = MIN(end_ns, builder->to_ns);
	if (end_ns <= start_ns)
		return;
	if (start_ns < builder->first_ns || end_ns > builder->last_ns)
		make_room(builder, start_ns, end_ns);
	if (builder->tap) {
		builder->tap(builder->tap_context, branch, state, start_ns,
			     weight * (end_ns - start_ns));
		return;
	}

	double *series = state < branch->series.n ? branch->series.at[state] : NULL;

	series = series ? series : new_series(builder, branch, state);
	if (!series)
		return;

	double at_ns = start_ns - builder->start_ns, until_ns = end_ns - builder->start_ns;
	int last = (int)builder->slices - 1;
	int slice = MIN((int)(MAX(at_ns, 0) / builder->slice_ns), last);

	for (; slice < last && (slice + 1) * builder->slice_ns < until_ns; slice++) {
		series[slice] += weight * ((slice + 1) * builder->slice_ns - at_ns);
		at_ns = (slice + 1) * builder->slice_ns;
	}
	series[slice] += weight * (until_ns - at_ns);
}
