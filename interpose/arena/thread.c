#include "interpose/arena/thread.h"

#include <linux/rseq.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/sanitizer.h"
#include "interpose/join/adopt.h"
#include "interpose/join/stay.h"
#include "interpose/patch/modules.h"
#include "interpose/requests/marks.h"
#include "interpose/stacks/notices.h"
#include "interpose/stacks/timer.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/sites.h"

#define LOG_GROWTH 8

/* Every countdown here is 0, and neither frame matches a stack pointer or leaves room. */
static struct arena_hot dummy_hot[ARENA_HOT_COUNTERS] LARGE;
static struct arena_frame dummy_frames[] = { { .sp = FRAME_FLOOR }, { .sp = FRAME_CEILING } };

struct fresh fresh LARGE_AT(1);
__thread struct local local = { .hot = dummy_hot, .top = dummy_frames };

int32_t process_id CHANGING;

static int32_t parent_pid CHANGING;
/* Of the last inherited call to return; the highest if none can. */
static uintptr_t inherited_sp CHANGING;
static pthread_mutex_t robust_mutex;
static const void *try_lock, *set_specific;
static pthread_key_t end_key;
static uintptr_t self_offset;        /* of a pthread_t from the thread pointer */
static const ptrdiff_t *rseq_offset; /* likewise, of what the kernel tells a thread */

#define LIBC(function) ((__typeof__(function) *)real_from("libc.so.6", #function))

void thread_stamp_end(void)
{
	if (fresh.gate && local.thread && (arena->settings.flags & ARENA_STAMP_ENDS))
		local.thread->finished = arch_clock();
}

static void at_thread_end(void *unused)
{
	(void)unused;
	timer_end_thread();
	thread_stamp_end();
}

SELDOM void threads_init(void)
{
	pthread_mutexattr_t attributes;

	LIBC(pthread_mutexattr_init)(&attributes);
	/* A robust one stays in its thread's list, which would outlast a joined process's arena. */
	if (joined)
		LIBC(pthread_mutexattr_settype)(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	else
		LIBC(pthread_mutexattr_setrobust)(&attributes, PTHREAD_MUTEX_ROBUST);
	LIBC(pthread_mutex_init)(&robust_mutex, &attributes);
	try_lock = LIBC(pthread_mutex_trylock);
	self_offset = LIBC(pthread_self)() - arch_thread_pointer();
	rseq_offset = real_from(ARCH_LOADER, "__rseq_offset");
	/* An early key, so setting it allocates nothing. */
	if ((arena->settings.flags & ARENA_STAMP_ENDS) &&
	    LIBC(pthread_key_create)(&end_key, at_thread_end) == 0)
		set_specific = LIBC(pthread_setspecific);
	process_id = (int32_t)SYSCALL(SYS_getppid);
}

/* Takes no system call, which a seccomp filter might punish: a held mutex names its owner. */
static void identify(struct arena_thread *thread, bool new_process)
{
	thread->alive = robust_mutex;
	arch_call_libc(try_lock, (uintptr_t)&thread->alive, 0);
	int32_t tid = thread->alive.__data.__owner;

	/* After a raw clone, libc still holds the parent's id. */
	if (tid == local.tid)
		tid = (int32_t)SYSCALL(SYS_gettid);
	if (new_process) {
		parent_pid = process_id;
		process_id =
			joined && stay_phase() == STAY_JOINING ? (int32_t)SYSCALL(SYS_getpid) : tid;
	}
	local.tid = thread->tid = tid;
	thread->pid = process_id;
	thread->parent_pid = parent_pid;
	thread->executable = modules[0].object;
	thread->self = arch_thread_pointer() + self_offset;
	if (set_specific)
		arch_call_libc(set_specific, end_key, 1);
}

/* Negative if unknown. */
static int32_t current_cpu(void)
{
	if (!rseq_offset)
		return -1;
	return (int32_t)((const volatile struct rseq *)(arch_thread_pointer() + *rseq_offset))
		->cpu_id;
}

static void stamp_birth(struct arena_thread *thread)
{
	do {
		thread->cpu = current_cpu();
		thread->born = thread->since = arch_clock();
	} while (thread->cpu != current_cpu());
}

static void set_frames(struct arena_thread *thread, struct arena_frame *frames, uint32_t room)
{
	frames[room - 1].sp = FRAME_CEILING;
	thread->frames = store_offset(frames);
	thread->frame_room = room;
}

static void publish(struct arena_thread *thread)
{
	thread->next_born = __atomic_load_n(&arena->born, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&arena->born, &thread->next_born, store_offset(thread),
					    false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
}

struct arena_cell *thread_root_cell(struct arena_thread *thread, uintptr_t code)
{
	/* A sanitizer starts each thread itself, and no return is seen that would tell more. */
	const struct module *home = sanitizer_needs_callers() ? NULL : module_at(code);

	return thread_cell(thread,
			   site_of_root(home && !home->is_shim ? home->object : modules[0].object));
}

static void drop_block(void)
{
	local.thread = NULL;
	local.hot = dummy_hot;
	local.top = dummy_frames;
}

void thread_forget(void)
{
	drop_block();
	local.busy = local.tid = 0;
}

struct arena_thread *thread_begin(uintptr_t code)
{
	bool new_process = !fresh.gate;

	if (new_process) {
		inherited_sp = local.thread ? 0 : UINTPTR_MAX;
		drop_block();
		__atomic_store_n(&fresh.gate, (intptr_t)&local - (intptr_t)arch_thread_pointer(),
				 __ATOMIC_RELEASE);
	}
	uint32_t block = pause_is_final() ? 0 : store_take(BLOCK_THREAD);

	if (!block)
		return NULL;
	struct arena_thread *thread = store_at(block);

	thread->cells = store_offset(&thread->first_cells);
	thread->log = store_offset(thread->first_log);
	((struct arena_log_page *)thread->first_log)->room = FIRST_LOG;
	const struct arena_cell *cell = thread_root_cell(thread, code);

	if (!cell)
		return NULL;
	stamp_birth(thread);
	thread->empty_probe = (int32_t)arena->costs.empty_probe;
	thread->random = thread->born | 1;
	thread->context = store_offset(cell);
	thread->first_frames[0] = (struct arena_frame){ .sp = FRAME_FLOOR,
							.flags = FRAME_TIMED,
							.cell = thread->context };
	if ((arena->settings.flags & ARENA_TRACE) || marks_in_use)
		thread->first_frames[0].flags |= FRAME_TRACED;
	set_frames(thread, thread->first_frames, FIRST_FRAMES);
	identify(thread, new_process);
	if (new_process)
		notice_first_thread(parent_pid);
	if (UNLIKELY(joined))
		adopt_thread(thread);
	/* The recording has not begun for a thread that only calibrates. */
	if (!joined || stay_phase() != STAY_JOINING)
		publish(thread);
	local.top = thread->first_frames;
	local.hot = thread->hot;
	local.thread = thread;
	timer_begin_thread(thread, new_process);
	return thread;
}

bool thread_ends_inherited_call(const struct arena_thread *thread, uintptr_t sp)
{
	if (thread->tid != thread->pid || local.top->sp != FRAME_FLOOR || sp < inherited_sp)
		return false;
	inherited_sp = sp;
	return true;
}

void thread_rearm(uint32_t hot)
{
	if (fresh.gate && local.hot[hot].countdown < 0)
		local.hot[hot].countdown = 0;
}

/* Where thread_find_cell() will look for a new cell. NULL if there is no room. */
static uint32_t *listing_for(struct arena_thread *thread, uint32_t site)
{
	uint32_t *near = &thread->near_cells[site % NEAR_CELLS];
	uint32_t *span = &thread->directory[site / DIRECTORY_SPAN];

	if (!*near)
		return near;
	thread->has_directory = true;
	if (!*span)
		*span = store_take(BLOCK_PAGE);
	return *span ? (uint32_t *)store_at(*span) + site % DIRECTORY_SPAN : NULL;
}

struct arena_cell *thread_add_cell(struct arena_thread *thread, uint32_t site)
{
	uint32_t *listing = site ? listing_for(thread, site) : NULL;
	struct arena_cell_page *page = store_at(thread->cells);

	if (!listing)
		return NULL;
	if (page->used >= CELLS_PER_PAGE) {
		uint32_t block = store_take(BLOCK_PAGE);

		if (!block)
			return NULL;
		page = store_at(block);
		page->older = thread->cells;
		__atomic_store_n(&thread->cells, block, __ATOMIC_RELEASE);
	}
	struct arena_cell *cell = &page->cells[page->used % CELLS_PER_PAGE];

	cell->site = site;
	__atomic_store_n(&page->used, page->used + 1, __ATOMIC_RELEASE);
	*listing = store_offset(cell);
	return cell;
}

bool thread_grow_frames(struct arena_thread *thread)
{
	const struct arena_frame *old = store_at(thread->frames);
	size_t depth = local.top - old, step = 0;

	while (step < COUNT_OF(thread->frame_blocks) && thread->frame_blocks[step])
		step++;
	if (depth >= thread->frame_room || step == COUNT_OF(thread->frame_blocks))
		return false;
	thread->frame_blocks[step] = store_take(BLOCK_FRAMES + step);
	if (!thread->frame_blocks[step])
		return false;
	struct arena_frame *frames = store_at(thread->frame_blocks[step]);

	memcpy(frames, old, (depth + 1) * sizeof(*frames));
	set_frames(thread, frames, arena_block_bytes(BLOCK_FRAMES + step) / sizeof(*frames));
	local.top = frames + depth;
	return true;
}

struct arena_log_page *thread_add_log_page(struct arena_thread *thread)
{
	uint32_t unread =
		thread->log_pages - __atomic_load_n(&thread->log_pages_read, __ATOMIC_RELAXED);
	/* The recorder may take 100 ms over an epoch, so a busy log may grow while there is room.
	 */
	bool has_room = __atomic_load_n(&arena->used, __ATOMIC_RELAXED) < store_mapped / 4;
	uint32_t block =
		unread < LOG_MAX_PAGES * (has_room ? LOG_GROWTH : 1) ? store_take(BLOCK_PAGE) : 0;
	struct arena_log_page *last = store_at(thread->log);

	if (!block)
		return NULL;
	((struct arena_log_page *)store_at(block))->room = LOG_PER_PAGE;
	/* Once it is linked, the recorder may free the last page. */
	thread->log = block;
	thread->log_pages++;
	__atomic_store_n(&last->newer, block, __ATOMIC_RELEASE);
	return store_at(block);
}
