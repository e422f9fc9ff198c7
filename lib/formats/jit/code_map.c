/*
 * Entries overlap, so one sorted array would have to be searched back from an address without end.
 * They are grouped by the power of two above their size, which bounds that search in each group.
 */
#include "lib/formats/jit/code_map.h"

#include <stdbool.h>

#include "lib/base/bisect.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"

#define CANDIDATES_MAX 16384
#define ANCESTORS_MAX 64 /* a crafted file could make them a circle */

struct entry {
	int64_t pid, time_ns;
	unsigned size_bits;
	uint64_t address, size;
	size_t order; /* in the file, which settles equal times */
	char *name;
};

struct fork {
	int64_t pid, time_ns, parent;
};

struct code_map {
	VEC(struct fork) forks;
	VEC(struct entry) entries;
	uint64_t groups; /* a bit for each size_bits in use */
	bool sorted;
};

struct code_map *code_map_new(void)
{
	return NEW(struct code_map);
}

void code_map_free(struct code_map *map)
{
	if (!map)
		return;
	vec_each(entry, &map->entries)
		free(entry->name);
	vec_free(&map->entries);
	vec_free(&map->forks);
	free(map);
}

void code_map_add(struct code_map *map, const struct record_jit_code *code)
{
	map->sorted = false;
	if (code->forked_from)
		*vec_add(&map->forks) =
			(struct fork){ code->pid, code->time_ns, code->forked_from };
	if (code->size <= 0)
		return;

	struct entry entry = { .pid = code->pid,
			       .time_ns = code->time_ns,
			       .size_bits = 64 - __builtin_clzll(code->size),
			       .address = code->address,
			       .size = code->size,
			       .order = map->entries.n,
			       .name = mem_string(code->name) };

	*vec_add(&map->entries) = entry;
	map->groups |= 1ULL << entry.size_bits;
}

static int compare_places(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	if (a->size_bits != b->size_bits)
		return COMPARE(a->size_bits, b->size_bits);
	return COMPARE(a->address, b->address);
}

static bool is_better(const struct entry *entry, const struct entry *best, int64_t time_ns)
{
	bool past = entry->time_ns <= time_ns;

	if (!best)
		return true;
	if (past != (best->time_ns <= time_ns))
		return past;
	if (entry->time_ns == best->time_ns)
		return past == (entry->order > best->order);
	return past == (entry->time_ns > best->time_ns);
}

static const struct entry *find_own(const struct code_map *map, int64_t pid, uint64_t address,
				    int64_t time_ns)
{
	const struct entry *best = NULL;
	unsigned candidates = 0;

	for (uint64_t groups = map->groups; groups; groups &= groups - 1) {
		struct entry key = { .pid = pid,
				     .size_bits = __builtin_ctzll(groups),
				     .address = address };

		for (size_t i = bisect(&map->entries, &key, compare_places); i--;) {
			const struct entry *entry = &map->entries.at[i];

			if (entry->pid != pid || entry->size_bits != key.size_bits ||
			    (address - entry->address) >> key.size_bits)
				break;
			if (++candidates > CANDIDATES_MAX)
				return NULL;
			if (address - entry->address < entry->size &&
			    is_better(entry, best, time_ns))
				best = entry;
		}
	}
	return best;
}

static int compare_forks(const void *left, const void *right)
{
	const struct fork *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->time_ns, b->time_ns);
}

/* How the process that had the id at that time began; NULL unless it inherited code. */
static const struct fork *find_fork(const struct code_map *map, int64_t pid, int64_t time_ns)
{
	for (size_t i = count_upto(&map->forks, .pid, pid); i-- && map->forks.at[i].pid == pid;)
		if (map->forks.at[i].time_ns <= time_ns)
			return map->forks.at[i].parent == pid ? NULL : &map->forks.at[i];
	return NULL;
}

const char *code_map_find(struct code_map *map, int64_t pid, uint64_t address, int64_t time_ns)
{
	const char *later = NULL;

	if (!map->sorted) {
		vec_sort(&map->entries, compare_places);
		vec_sort(&map->forks, compare_forks);
	}
	map->sorted = true;
	for (int i = 0; i < ANCESTORS_MAX; i++) {
		const struct entry *entry = find_own(map, pid, address, time_ns);

		if (entry && entry->time_ns <= time_ns)
			return entry->name;
		if (entry && !later)
			later = entry->name;

		const struct fork *fork = find_fork(map, pid, time_ns);

		if (!fork)
			break;
		pid = fork->parent;
		time_ns = fork->time_ns;
	}
	return later;
}
