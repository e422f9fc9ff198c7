/* The calling thread's block in the arena, and its cells and log. Only with local.busy set. */
#pragma once

#include "interpose/arena/store.h"

#pragma GCC visibility push(hidden)
extern int32_t process_id; /* the `pid` of every thread's block, while fresh.gate is set */
#pragma GCC visibility pop

/* With each arena, before the first thread_begin(). */
void threads_init(void);

/* Gives the thread a block, rooted in the object that holds `code`. NULL if there is no room. */
struct arena_thread *thread_begin(uintptr_t code);

/* Its block was in an earlier arena, or is not to be recorded. */
void thread_forget(void);

static inline struct arena_thread *thread_current(uintptr_t code)
{
	return UNLIKELY(!fresh.gate || !local.thread) ? thread_begin(code) : local.thread;
}

/* The cell for time outside all calls, in the object that holds `code`. NULL if there is no room.
 */
struct arena_cell *thread_root_cell(struct arena_thread *thread, uintptr_t code);

/*
 * For a return that matches no frame: whether its call was in progress when this process was
 * forked. Those return one by one, each higher on the stack than the last.
 */
bool thread_ends_inherited_call(const struct arena_thread *thread, uintptr_t sp);

/* Notes the time as that of the thread's end, for a recorder that gets no word from the kernel. */
void thread_stamp_end(void);

/* After a hot call that could not be served: makes the next come to hook_enter() too. */
void thread_rearm(uint32_t hot);

struct arena_cell *thread_add_cell(struct arena_thread *thread, uint32_t site);

/* The thread's cell for the site, or NULL if it has none yet. */
static inline struct arena_cell *thread_find_cell(const struct arena_thread *thread, uint32_t site)
{
	uint32_t page = thread->has_directory ? thread->directory[site / DIRECTORY_SPAN] : 0;
	uint32_t listed = page ? ((uint32_t *)store_at(page))[site % DIRECTORY_SPAN] : 0;

	if (listed)
		return store_at(listed);
	uint32_t near = thread->near_cells[site % NEAR_CELLS];
	struct arena_cell *cell = store_at(near);

	return near && cell->site == site ? cell : NULL;
}

/* NULL if the site is 0 or there is no room. */
static inline struct arena_cell *thread_cell(struct arena_thread *thread, uint32_t site)
{
	struct arena_cell *cell = thread_find_cell(thread, site);

	return cell ? cell : thread_add_cell(thread, site);
}

/* Moves the frames to a larger block. False if there is none. */
bool thread_grow_frames(struct arena_thread *thread);

/* NULL if there is no room. */
struct arena_log_page *thread_add_log_page(struct arena_thread *thread);

static inline void thread_log(struct arena_thread *thread, struct arena_log_entry entry)
{
	struct arena_log_page *page = store_at(thread->log);

	if (UNLIKELY(page->used >= page->room))
		page = thread_add_log_page(thread);
	if (!page) {
		thread->log_dropped++;
		return;
	}
	page->entries[page->used % LOG_PER_PAGE] = entry;
	__atomic_store_n(&page->used, page->used + 1, __ATOMIC_RELEASE);
}
