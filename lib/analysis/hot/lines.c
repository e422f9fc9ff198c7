#include "lib/analysis/hot/lines.h"

#include "lib/analysis/waits/waits.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

struct listing {
	line_list *lines;
	struct index *index;
};

/* NULL if the spot has no line. */
static struct line *line_at(struct listing *listing, const struct spot *spot)
{
	const uintptr_t key[] = { (uintptr_t)spot->function, (uintptr_t)spot->component,
				  (uintptr_t)spot->file, spot->line };

	if (!spot->file || !spot->line)
		return NULL;

	void **slot = index_slot(&listing->index, key, sizeof(key));

	if (!*slot) {
		struct line *line = *slot = *vec_add(listing->lines) = NEW(struct line);

		line->spot = *spot;
	}
	return *slot;
}

static void add_charge(struct listing *listing, const struct charge *charge, const spot_list *path,
		       double active_ns)
{
	const struct spot *own = path_own_spot(path);

	vec_each(spot, path) {
		struct line *line = line_at(listing, spot);

		if (!line)
			continue;
		if (spot == path->at && charge->placed) {
			line->self_ns += charge->state < BLOCKED ? charge->ns : 0;
			line->faults += charge->faults;
		}
		line->own_ns += spot == own ? active_ns : 0;
		if (line->last == charge)
			continue;
		line->last = charge;
		line->total_ns += charge->ns;
		line->off_cpu_ns += charge->state >= BLOCKED ? charge->ns : 0;
	}
}

static int hotter(const void *first, const void *second)
{
	const struct line *a = *(struct line *const *)first, *b = *(struct line *const *)second;

	return COMPARE(b->self_ns, a->self_ns) ?: COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->spot.file->path, b->spot.file->path) ?: COMPARE(a->spot.line, b->spot.line);
}

void lines_init(line_list *lines, const struct profile *profile, const struct waits *waits)
{
	struct listing listing = { .lines = lines };
	const struct location **counted =
		mem_zeroed(profile->locations.n, sizeof(const struct location *));
	spot_list path = { 0 };

	*lines = (line_list){ 0 };
	vec_each(charge, &profile->charges) {
		const struct location *leaf = charge->placed ? charge->stack->location : NULL;

		if (charge->function->component == profile->shim)
			continue;
		path_of_charge(charge, &path);
		add_charge(&listing, charge, &path, waits_active_ns(waits, charge));

		struct line *line = leaf && leaf->tally && !counted[leaf->index]
					    ? line_at(&listing, path.at)
					    : NULL;

		if (line)
			tally_merge(tally_needed(&line->tally),
				    (counted[leaf->index] = leaf)->tally);
	}
	vec_sort(lines, hotter);
	vec_free(&path);
	free(counted);
	index_free(&listing.index, NULL);
}

void lines_release(line_list *lines)
{
	profile_each(line, lines) {
		free(line->tally);
		free(line);
	}
	vec_free(lines);
}
