/*
 * Reads pj_dump output or a Paraver trace and aggregates it. What follows a NUL in the input is
 * both the .pcf and the .row.
 */
#include <stdio.h>

#include "lib/analysis/overview/aggregate.h"
#include "lib/analysis/overview/disturbances.h"
#include "lib/analysis/overview/read.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/scaler-fuzz-XXXXXX";
static char *paths[3];

static void must(bool holds)
{
	if (!holds)
		abort();
}

static void remove_folder(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		unlink(paths[i]);
	rmdir(folder);
}

static void set_up(void)
{
	static const char *const suffixes[] = { "prv", "pcf", "row" };

	must(mkdtemp(folder) && atexit(remove_folder) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		paths[i] = mem_format("%s/trace.%s", folder, suffixes[i]);
}

static void write_file(const char *path, const uint8_t *data, size_t size)
{
	FILE *file = fopen(path, "we");

	must(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void check_cover(const struct grid *grid, enum aggregation_form form)
{
	CLEANUP(aggregation_release) struct aggregation found;

	aggregate(grid, form, &found);
	must(found.best < found.partitions.n);
	vec_each(partition, &found.partitions) {
		size_t cells = 0;

		vec_each(block, &partition->blocks)
			cells += grid->nodes.at[block->node].rows * (block->end - block->first);
		must(cells == grid->rows * grid->slices);
		must(partition->gain >= 0 && partition->loss <= 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *labels = memchr(data, 0, size);
	size_t trace_size = labels ? (size_t)(labels - data) : size;
	struct grid_options options = { .slices = 2 + size % 11 };
	CLEANUP(grid_freep) struct grid *grid = NULL;
	disturbance_list disturbances = { 0 };
	struct error err;

	if (!paths[0])
		set_up();
	write_file(paths[0], data, trace_size);
	write_file(paths[1], data + trace_size, size - trace_size);
	write_file(paths[2], data + trace_size, size - trace_size);
	if (size % 7 == 0)
		options.selection = (struct selection){ .from_ns = 100, .to_ns = NS_PER_S };
	if (grid_of_trace(paths[0], &options, &grid, &err) < 0)
		return 0;
	check_cover(grid, AGGREGATE_TIME);
	check_cover(grid, AGGREGATE_SPACE_TIME);
	disturbances_find(grid, &disturbances);
	vec_free(&disturbances);
	return 0;
}
