/* The devices' lanes, in few enough blocks to draw. */
#include "lib/analysis/devices/devices.h"
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

/* Of all lanes together. There may be twice as many, which a table of the page still holds. */
#define BLOCKS 900

static double job_time(const struct run *run, int64_t ns)
{
	return (double)ns - (double)run->start.start_ns + (double)run->offset_ns;
}

static void draw_run(const struct run *run, double grain_ns, lane_block_list *blocks)
{
	stint_list stints = { 0 };
	struct votes functions = { 0 };

	operations_lay(run, &stints);
	vec_each(stint, &stints) {
		const struct operation *operation = stint->operation;
		struct lane_block *last = blocks->n ? &blocks->at[blocks->n - 1] : NULL;
		double to_ns = job_time(run, stint->end_ns);
		double ns = (double)(stint->end_ns - stint->start_ns);
		bool joins =
			last && last->lane == operation->lane && to_ns - last->from_ns < grain_ns;

		if (!joins) {
			votes_free(&functions);
			functions = (struct votes){ 0 };
			last = vec_add(blocks);
			*last = (struct lane_block){ operation->lane, .from_ns = to_ns - ns };
		}
		votes_add(&functions, operation->function, NULL, ns);
		last->function = functions.best.first;
		last->to_ns = to_ns;
		last->busy_ns += ns;
		last->is_one = !joins && !operation_is_sum(operation);
	}
	votes_free(&functions);
	vec_free(&stints);
}

void devices_draw(const struct profile *profile, lane_block_list *blocks)
{
	size_t first = profile->selection.run ?: 1, lanes = 0;

	profile_each(run, &profile->selected)
		profile_each(thread, &run->threads)
			lanes += run->number == first && thread->device;
	profile_each(run, &profile->selected)
		if (run->number == first)
			draw_run(run, profile->wall_ns * (double)lanes / BLOCKS, blocks);
}
