/* Tells apart the files that one descriptor number stands for in turn, by counting its closings. */
#pragma once

#include "interpose/arena/thread.h"

/* The `object` of a call that uses this descriptor now. */
static inline uint64_t descriptor_object(const struct arena_thread *thread, uintptr_t argument)
{
	return arena_descriptor(arena, thread->pid, (int32_t)argument);
}

/* Before a call that may close the descriptor, or any if it is ALL_DESCRIPTORS. */
static inline void descriptor_note_closing(int32_t fd)
{
	if (fresh.gate)
		__atomic_add_fetch(arena_closings(arena, process_id, fd), 1, __ATOMIC_RELAXED);
}
