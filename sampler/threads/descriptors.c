#include "sampler/threads/descriptors.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/hashmap.h"
#include "sampler/arena/block.h"

struct named {
	uint64_t descriptor;
	int64_t name;
	bool settled; /* another look would tell no more */
};

/* Each number keeps its last two files, since the log is read a little late. */
static uint64_t key_of(uint64_t descriptor)
{
	return descriptor & (2 * DESCRIPTOR_CLOSED_ONCE - 1);
}

static const struct named *find(const struct block *block, uint64_t descriptor)
{
	uint64_t key = key_of(descriptor);
	const struct named *named = index_find(block->descriptors, &key, sizeof(key));

	return named && named->descriptor == descriptor ? named : NULL;
}

static void keep(struct block *block, struct named named)
{
	uint64_t key = key_of(named.descriptor);
	void **slot = index_slot(&block->descriptors, &key, sizeof(key));

	if (!*slot)
		*slot = NEW(struct named);
	*(struct named *)*slot = named;
}

static bool is_open(const struct block *block, struct run *run, uint64_t descriptor)
{
	return arena_descriptor(run->arena, block->shared->pid, (int32_t)descriptor) ==
		       descriptor &&
	       !block_is_dead(block);
}

/*
 * Without perf a thread's id is that of its own PID namespace, and here may be a stranger's. Glibc
 * tells the kernel of a list that lies within the thread's pthread_t.
 */
static bool has_our_id(const struct block *block, const struct run *run)
{
	uintptr_t list;
	size_t size;

	return run->has_perf ||
	       (syscall(SYS_get_robust_list, (pid_t)block->tid, &list, &size) == 0 &&
		list - block->shared->self < ARENA_PAGE);
}

int64_t descriptors_known(const struct block *block, uint64_t descriptor)
{
	const struct named *named = find(block, descriptor);

	return named ? named->name : 0;
}

int64_t descriptors_name(struct block *block, struct run *run, uint64_t descriptor)
{
	const struct named *known = find(block, descriptor);

	if ((known &&
	     (known->settled || !peek_may_name_socket(&run->peeker, run->time->latest.ns))) ||
	    !is_open(block, run, descriptor))
		return known ? known->name : 0;

	struct named named = { .descriptor = descriptor, .settled = true };

	if (has_our_id(block, run))
		named.name = peek_descriptor(&run->peeker, &run->labels, block->pid, block->tid,
					     (int32_t)descriptor, &named.settled);
	/* A closing is counted before it is made, so this proves that the file was the same. */
	if (is_open(block, run, descriptor))
		keep(block, named);
	return descriptors_known(block, descriptor);
}

void descriptors_name_current(struct block *block, struct run *run)
{
	struct arena_frame top = block_top_frame(block, run);

	if (frame_descriptor(&top))
		descriptors_name(block, run, top.object);
}

void descriptors_explain(struct block *block, struct run *run, struct sight *peek)
{
	uint64_t descriptor = block->descriptor;

	if (!descriptor)
		return;
	if (!peek->kind)
		*peek = (struct sight){ .kind = WAIT_IO,
					.object = (int32_t)descriptor,
					.name = descriptors_name(block, run, descriptor) };
	else if (peek->name && peek->object == (int32_t)descriptor &&
		 peek->name != descriptors_known(block, descriptor))
		keep(block, (struct named){ .descriptor = descriptor, .name = peek->name });
}
