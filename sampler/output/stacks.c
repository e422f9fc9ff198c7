#include "sampler/output/stacks.h"

#include "lib/base/hashmap.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/runtimes/runtimes.h"
#include "sampler/names/namer.h"
#include "sampler/run.h"
#include "sampler/stacks/interpreted.h"

/* About 50 MB of them. */
#define KNOWN_MAX (1 << 19)

/* The tables hold ids in place of pointers. */
#define ID_AT(slot) ((int64_t)(intptr_t) * (slot))

static void set_id(void **slot, int64_t id)
{
	*slot = (void *)(intptr_t)id; /* NOLINT(performance-no-int-to-ptr) */
}

static struct record_location locate(struct run *run, uint32_t pid, uint64_t address, bool kernel)
{
	uint64_t offset = address;
	struct mapped_file *map = kernel ? NULL : maps_find(run->maps, pid, address, &offset);
	struct record_location location = { .offset = (int64_t)offset, .path = "" };

	if (kernel)
		location.object = OBJECT_KERNEL;
	else if (!map)
		location.offset = 0;
	else if (map->anonymous)
		location.object = OBJECT_JIT;
	else if (!(location.object = catalog_mapped_file(run->catalog, map)))
		location.path = map->path;
	return location;
}

/* A runtime's frame is in [jit], or else in the object of the native frame that runs it. */
static struct record_location locate_interpreted(struct run *run, uint32_t pid,
						 const uint64_t *chain, size_t place)
{
	size_t native = place;

	if (runtimes_frame(run->runtimes, chain[place]).role == FRAME_INSTEAD)
		return (struct record_location){ .object = OBJECT_JIT,
						 .offset = interpreted_offset(run, chain[place]),
						 .path = "" };
	while (native && is_runtime_frame(chain[native]))
		native--;

	struct record_location location = locate(run, pid, chain[native], false);

	if (location.object > 0)
		location.offset = interpreted_offset(run, chain[place]);
	return location;
}

/* `entry` is the chain's. */
static int64_t location_id(struct run *run, struct record_location location, uint64_t entry)
{
	const int64_t key[] = { location.object, location.offset,
				*location.path ? (intptr_t)location.path : 0 };
	void **slot = index_slot(&run->stacks->locations, key, sizeof(key));

	if (!*slot) {
		set_id(slot, location.id = ++run->stacks->last_location);
		stream_put(run->stream, &(struct record){ RECORD_LOCATION, .location = location });
		if (offset_is_interpreted(location.offset) &&
		    (location.object > 0 || location.object == OBJECT_JIT))
			interpreted_name(run, location.object, entry);
		else if (location.object > 0 ||
			 (location.object == OBJECT_KERNEL && location.offset))
			namer_offset(run->namer, location.object, location.offset);
	}
	return ID_AT(slot);
}

int64_t stacks_intern(struct run *run, uint32_t pid, const uint64_t *chain, size_t frames,
		      size_t kernel_frames, enum reach reach)
{
	struct stacks *stacks = run->stacks;
	int64_t caller = 0;

	if (stacks->known > KNOWN_MAX)
		stacks_forget(stacks);
	for (size_t i = frames; i-- > 0;) {
		/* A return address may lie just past its function; an interrupted one does not. */
		struct record_location location =
			run->runtimes && is_runtime_frame(chain[i])
				? locate_interpreted(run, pid, chain, i)
				: locate(run, pid, chain[i] - (i && i != kernel_frames),
					 i < kernel_frames);
		const int64_t key[] = {
			caller ?: -(int64_t)reach,
			location.object ?: -location_id(run, location, chain[i]) + OBJECT_KERNEL,
			location.offset
		};
		void **slot = index_slot(&stacks->stacks, key, sizeof(key));

		if (!*slot) {
			int64_t place = location_id(run, location, chain[i]);

			set_id(slot, ++stacks->last_stack);
			stacks->known++;
			RUN_PUT(run, RECORD_STACK, stack, stacks->last_stack, place, caller,
				caller ? 0 : reach);
		}
		caller = ID_AT(slot);
	}
	return caller;
}

void stacks_forget(struct stacks *stacks)
{
	index_free(&stacks->locations, NULL);
	index_free(&stacks->stacks, NULL);
	stacks->known = 0;
}
