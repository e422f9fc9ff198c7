#include "sampler/arena/block.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "interpose/shared/wakes.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "sampler/threads/descriptors.h"

#define MAX_CELL_PAGES (ARENA_MAX_IDS / CELLS_PER_PAGE + 1)
#define LONG_INTERVAL_NS NS_PER_MS

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

bool block_is_dead(const struct block *block)
{
	return LOAD(block->shared->alive.__data.__lock) & FUTEX_OWNER_DIED;
}

bool block_has_moved(const struct block *block)
{
	return LOAD(block->shared->since) != block->since;
}

static uint32_t site_of_cell(struct run *run, uint32_t offset)
{
	const struct arena_cell *cell = arena_at(run->arena, offset, sizeof(*cell));

	return cell ? catalog_site(run->catalog, cell->site) : 0;
}

/* The thread's frames. The top one is at block->depth. */
static const struct arena_frame *find_frames(struct block *block, struct arena *arena)
{
	uint32_t room = block->shared->frame_room;
	const struct arena_frame *frames =
		arena_at(arena, block->shared->frames, (size_t)room * sizeof(*frames));

	if (!frames || room < 2) {
		block->depth = 0;
		return block->shared->first_frames;
	}
	block->depth = block->depth < room - 1 ? block->depth : 0;
	while (block->depth > 0 && !frames[block->depth].sp)
		block->depth--;
	while (block->depth + 2 < room && frames[block->depth + 1].sp)
		block->depth++;
	return frames;
}

struct arena_frame block_top_frame(struct block *block, const struct run *run)
{
	const struct arena_frame *frames = find_frames(block, run->arena);

	return frames[block->depth];
}

int64_t block_end_ns(struct block *block, const struct run *run, int64_t latest_ns)
{
	const struct arena_frame *frames = find_frames(block, run->arena);
	const struct arena_frame *top = &frames[block->depth];
	uint64_t since = block->shared->since, finished = block->shared->finished;

	if (!finished && !(frame_is_timed(top) && (top->flags & FRAME_FINAL)))
		return latest_ns;
	int64_t end = timebase_ns_at(run->time, finished > since ? finished : since);

	return end < latest_ns ? end : latest_ns;
}

/* A call in progress, as the shim will see it once it ends. */
struct open_call {
	uint32_t site;
	uint64_t start;
	bool stalled; /* it is untimed, but has lasted so long that it will be promoted */
};

static struct open_call read_frame(const struct block *block, struct run *run,
				   struct arena_frame frame, uint64_t now)
{
	struct open_call call = { .start = frame.start };

	if (frame_is_watched(&frame)) {
		call.site = catalog_site(run->catalog,
					 block->shared->hot[frame.hot % ARENA_HOT_COUNTERS].site);
		call.start = arena_running_since(run->arena, frame.start, now);
	} else {
		call.site = site_of_cell(run, frame.cell);
	}
	call.stalled = frame.sp && !frame_is_timed(&frame) &&
		       (int64_t)(now - call.start) > (int64_t)run->arena->settings.stall;
	return call;
}

static int64_t span_to(const struct run *run, uint64_t from, uint64_t to)
{
	return timebase_span(run->time, (int64_t)(to - from));
}

/* Lists what the cells will gain when the calls in progress end, were that at `now`. */
static void list_open_calls(struct block *block, struct run *run, uint64_t now)
{
	const struct arena_thread *shared = block->shared;
	uint64_t since = block->since = LOAD(shared->since);
	uint32_t context = site_of_cell(run, LOAD(shared->context));
	const struct arena_frame *frames = find_frames(block, run->arena);

	block->open_calls.n = 0;
	now = now > since ? now : since;
	for (uint32_t i = 1; i <= block->depth; i++) {
		struct arena_frame frame = frames[i];
		struct open_call call = read_frame(block, run, frame, now);
		unsigned flags = frame_is_watched(&frame) ? 0 : frame.flags;

		if (!frame.sp || (flags & FRAME_VOID))
			continue;
		int64_t took = span_to(run, call.start, now);

		if (flags & FRAME_TIMED)
			took -= timebase_span(run->time, shared->overhead - frame.overhead);
		else if (!call.stalled)
			took = 0;
		*vec_add(&block->open_calls) =
			(struct record_calls){ .site = call.site,
					       .open = 1,
					       .timed = !!(flags & FRAME_WHOLE),
					       .total_ns = flags & FRAME_NESTED ? 0 : took,
					       .max_ns = took };
		if (!call.stalled)
			continue;
		call.start = call.start > since ? call.start : since;
		*vec_add(&block->open_calls) =
			(struct record_calls){ .site = context,
					       .context_ns = span_to(run, since, call.start) };
		context = call.site;
		since = call.start;
	}
	*vec_add(&block->open_calls) =
		(struct record_calls){ .site = context, .context_ns = span_to(run, since, now) };
}

static void add_row(struct run *run, struct record_calls row)
{
	if (!catalog_is_call(run->catalog, row.site))
		row = (struct record_calls){ .site = row.site,
					     .context_ns = row.context_ns,
					     .estimated_ns = row.estimated_ns,
					     .overhead_ns = row.overhead_ns };
	rows_add(&run->rows, &row, 1);
}

static void tally_cell(struct run *run, struct arena_cell *shared, struct arena_cell *was)
{
	const struct timebase *time = run->time;
	struct arena_cell is = *shared;

	if (memcmp(&is, was, sizeof(is)) == 0)
		return;
	if (is.longest)
		is.longest = __atomic_exchange_n(&shared->longest, 0, __ATOMIC_RELAXED);
	add_row(run, (struct record_calls){
			     .site = catalog_site(run->catalog, is.site),
			     .count = is.count - was->count,
			     .timed = is.timed - was->timed,
			     .total_ns = timebase_span(time, is.total - was->total),
			     .context_ns = timebase_span(time, is.context - was->context),
			     .estimated_ns = timebase_span(time, is.estimated - was->estimated),
			     .overhead_ns = timebase_span(time, is.overhead - was->overhead),
			     .max_ns = timebase_span(time, is.longest),
			     .probes = is.probes - was->probes,
			     .represented = is.represented - was->represented,
		     });
	*was = is;
	was->longest = 0;
}

/* Pages are linked from the newest. Leaves that one last in block->pages. */
static void find_new_pages(struct block *block, struct arena *arena)
{
	size_t known = block->pages.n;
	const struct arena_cell_page *newest = known ? block->pages.at[known - 1].shared : NULL;
	struct arena_cell_page *page = arena_at(arena, LOAD(block->shared->cells), ARENA_PAGE);

	for (; page && page != newest && block->pages.n < MAX_CELL_PAGES;
	     page = arena_at(arena, page->older, ARENA_PAGE))
		vec_add(&block->pages)->shared = page;
	if (block->pages.n > known) {
		page = block->pages.at[known].shared;
		block->pages.at[known].shared = block->pages.at[block->pages.n - 1].shared;
		block->pages.at[block->pages.n - 1].shared = page;
	}
}

static void tally_cells(struct block *block, struct run *run)
{
	find_new_pages(block, run->arena);
	vec_each(page, &block->pages) {
		uint32_t used = LOAD(page->shared->used);

		for (uint32_t i = 0; i < used && i < CELLS_PER_PAGE; i++)
			tally_cell(run, &page->shared->cells[i],
				   i < page->cells.n ? &page->cells.at[i] : vec_add(&page->cells));
	}
}

/* The first hot counter in use from `hot` on. Reading the others would allocate their pages. */
static size_t next_hot(const struct arena_thread *shared, size_t hot)
{
	for (; hot < ARENA_HOT_COUNTERS; hot = roundup(hot + 1, 64)) {
		uint64_t used = LOAD(shared->hot_used[hot / 64]) >> hot % 64;

		if (used)
			return hot + __builtin_ctzll(used);
	}
	return hot;
}

#define each_hot(hot, shared) \
	for (size_t(hot) = 0; ((hot) = next_hot(shared, hot)) < ARENA_HOT_COUNTERS; (hot)++)

static void tally_hot(struct block *block, struct run *run)
{
	size_t place = 0;

	each_hot(i, block->shared) {
		const struct arena_hot *hot = &block->shared->hot[i];
		uint64_t count = hot_count(hot);

		while (place < block->hot_counts.n && block->hot_counts.at[place].hot < i)
			place++;
		if (place == block->hot_counts.n || block->hot_counts.at[place].hot != i) {
			vec_add(&block->hot_counts);
			memmove(block->hot_counts.at + place + 1, block->hot_counts.at + place,
				(block->hot_counts.n - 1 - place) * sizeof(struct hot_copy));
			block->hot_counts.at[place] = (struct hot_copy){ .hot = i };
		}
		struct hot_copy *was = &block->hot_counts.at[place];

		add_row(run, (struct record_calls){ .site = catalog_site(run->catalog, hot->site),
						    .count = (int64_t)(count - was->count) });
		was->count = count;
	}
}

void block_tally(struct block *block, struct run *run, int64_t now_ns)
{
	uint64_t now = timebase_cycles_at(run->time, now_ns), since = block->since;

	vec_each(row, &block->open_calls)
		rows_add(&run->rows, row, -1);
	/* An interval that ends in between counts twice until the next epoch. A long one must not.
	 */
	do {
		list_open_calls(block, run, now);
		block->is_still &= block->since == since;
		if (!block->is_still)
			tally_cells(block, run);
	} while (block_has_moved(block) && span_to(run, block->since, now) > LONG_INTERVAL_NS &&
		 LOAD(block->shared->since) > block->since);
	if (!block->is_still)
		tally_hot(block, run);
	block->is_still = false;
	vec_each(row, &block->open_calls) {
		if (!catalog_is_call(run->catalog, row->site))
			*row = (struct record_calls){ .site = row->site,
						      .context_ns = row->context_ns };
		rows_add(&run->rows, row, 1);
	}
}

static bool was_ready(const struct block *block, const struct run *run,
		      const struct ready_call *call)
{
	return run->has_perf && block->woken_ns < call->start_ns &&
	       call->start_ns >= run->resumed_ns && call->duration_ns < READY_GRAIN_NS;
}

static void add_wait(struct block *block, struct run *run, uint32_t site,
		     const struct arena_log_entry *entry)
{
	bool has_descriptor = entry->kind == LOG_DESCRIPTOR_WAIT;
	enum wait_kind kind = catalog_wait_kind(run->catalog, site);
	struct ready_call call = { block->thread, site, timebase_ns_at(run->time, entry->start),
				   span_to(run, entry->start, entry->end),
				   has_descriptor ? (int32_t)entry->object
						  : (int64_t)entry->object };

	if (kind == WAIT_IO && was_ready(block, run, &call)) {
		*vec_add(&run->waits.ready) = call;
		return;
	}
	if (!site)
		return;

	struct wait *wait = vec_add(&run->waits.waits);

	wait->record.thread = call.thread;
	wait->record.site = site;
	wait->record.start_ns = call.start_ns;
	wait->record.duration_ns = call.duration_ns;
	wait->record.object = call.object;
	wait->pid = block->pid;
	/* The kernel tells which calls blocked, and only those are worth a look. */
	if (has_descriptor)
		wait->record.name = run->has_perf ? descriptors_known(block, entry->object)
						  : descriptors_name(block, run, entry->object);
	/* A signal to a process goes to its first thread, if that will take it. */
	else if (block->pid == block->tid && (kind == WAIT_IO || kind == WAIT_SLEEP))
		wait->signalled_as = block->shared->pid;
}

bool block_awaits_release(struct block *block, const struct run *run)
{
	const struct arena_frame *frames = find_frames(block, run->arena);
	const struct arena_frame *top = &frames[block->depth];

	return frame_is_timed(top) && (top->flags & FRAME_ANNOUNCED);
}

void block_end_waits(struct block *block, struct run *run, int64_t end_ns)
{
	const struct arena_frame *frames = find_frames(block, run->arena);
	uint64_t end = timebase_cycles_at(run->time, end_ns);

	for (const struct arena_frame *frame = frames + 1; frame <= frames + block->depth; frame++)
		if (frame_is_timed(frame) && (frame->flags & FRAME_WAIT) && frame->start < end)
			add_wait(block, run, site_of_cell(run, frame->cell),
				 &(struct arena_log_entry){ .kind = frame_wait_kind(frame),
							    .start = frame->start,
							    .end = end,
							    .object = frame->object });
	*vec_add(&run->waits.wakes) =
		(struct wake){ .pid = block->pid,
			       .object = (int64_t)block->shared->self,
			       .time_ns = timebase_ns_at(run->time, block->shared->since),
			       .thread = block->thread,
			       .site = site_of_cell(run, frames[0].cell),
			       .unjoined = block->shared->pid != block->shared->tid };
}

/* A thread's first pages are part of its block. */
static void release_page(const struct block *block, struct arena *arena, void *page)
{
	if (page && page != block->shared->first_log && page != &block->shared->first_cells)
		arena_release(arena, memset(page, 0, ARENA_PAGE), BLOCK_PAGE);
}

/* The first entry that has not been read, or NULL. Frees the pages that it leaves behind. */
static const struct arena_log_entry *peek_log(struct block *block, struct arena *arena)
{
	if (!block->log)
		block->log = (struct arena_log_page *)block->shared->first_log;
	if (block->log_read ==
	    ((void *)block->log == block->shared->first_log ? FIRST_LOG : LOG_PER_PAGE)) {
		struct arena_log_page *newer = arena_at(arena, LOAD(block->log->newer), ARENA_PAGE);

		if (!newer)
			return NULL;
		release_page(block, arena, block->log);
		__atomic_add_fetch(&block->shared->log_pages_read, 1, __ATOMIC_RELAXED);
		block->log = newer;
		block->log_read = 0;
	}
	if (block->log_read >= LOAD(block->log->used))
		return NULL;
	return &block->log->entries[block->log_read];
}

static bool is_context(const struct arena_log_entry *entry)
{
	return entry->kind == LOG_CONTEXT || entry->is_context;
}

/* Reads on to the first context that lasted until `time`, if it has ended. */
static const struct arena_log_entry *read_log(struct block *block, struct run *run, uint64_t time)
{
	const struct arena_log_entry *entry;

	while ((entry = peek_log(block, run->arena)) && (!is_context(entry) || entry->end < time)) {
		if (is_context(entry) && block->trail)
			spans_context(block, run, *entry);
		if (entry->kind == LOG_DESCRIPTOR_WAIT)
			inferred_take(block, run, catalog_site(run->catalog, entry->site), entry);
		if (entry->kind == LOG_WAIT ||
		    (entry->kind == LOG_DESCRIPTOR_WAIT &&
		     entry->end - entry->start > run->arena->settings.brief))
			add_wait(block, run, catalog_site(run->catalog, entry->site), entry);
		if (entry->kind >= LOG_CALL)
			spans_take(block, run, entry);
		if (entry->kind == LOG_WAKE)
			*vec_add(&run->waits.wakes) = (struct wake){
				.pid = entry->start == WAKES_SHARED    ? WAKE_IN_ANY_PROCESS
				       : entry->start == WAKES_PROCESS ? WAKE_BY_SIGNAL
								       : block->pid,
				.object = (int64_t)entry->object,
				.time_ns = timebase_ns_at(run->time, entry->end),
				.thread = block->thread,
				.site = catalog_site(run->catalog, entry->site)
			};
		block->log_read++;
	}
	return entry;
}

static uint32_t logged_context(struct block *block, struct run *run,
			       const struct arena_log_entry *entry)
{
	block->descriptor = entry->kind == LOG_WAIT ? 0 : entry->object;
	return catalog_site(run->catalog, entry->site);
}

uint32_t block_context_at(struct block *block, struct run *run, int64_t time_ns)
{
	uint64_t time = timebase_cycles_at(run->time, time_ns);
	const struct arena_log_entry *entry = read_log(block, run, time);

	if (entry)
		return logged_context(block, run, entry);
	uint32_t site = site_of_cell(run, LOAD(block->shared->context));
	const struct arena_frame *frames = find_frames(block, run->arena);
	struct open_call top =
		read_frame(block, run, frames[block->depth], run->time->latest.cycles);

	block->descriptor = frame_descriptor(&frames[block->depth]);
	/* If the context ended while it was being read, the log now has it. */
	entry = read_log(block, run, time);
	if (entry)
		return logged_context(block, run, entry);
	return top.stalled && top.start <= time && top.site ? top.site : site;
}

/* Short of the hot counters. Clearing the rest would make the kernel allocate its page. */
static size_t bytes_in_use(const struct arena_thread *shared)
{
	/* The thread may have been killed while it added one. */
	size_t cells = MIN(shared->first_cells.used + 1UL, CELLS_PER_PAGE);

	return shared->has_directory ? offsetof(struct arena_thread, hot)
				     : offsetof(struct arena_thread, first_cells.cells) +
					       cells * sizeof(struct arena_cell);
}

static void recycle_memory(struct block *block, struct arena *arena)
{
	struct arena_thread *shared = block->shared;

	find_new_pages(block, arena);
	vec_each(page, &block->pages)
		release_page(block, arena, page->shared);
	while (peek_log(block, arena))
		block->log_read++;
	release_page(block, arena, block->log);
	release_page(block, arena, arena_at(arena, shared->shortcuts, ARENA_PAGE));
	release_page(block, arena, arena_at(arena, shared->trace.hot_logged, ARENA_PAGE));
	for (size_t i = 0; shared->has_directory && i < ARRAY_SIZE(shared->directory); i++)
		release_page(block, arena, arena_at(arena, shared->directory[i], ARENA_PAGE));
	for (size_t i = 0; i < ARRAY_SIZE(shared->frame_blocks); i++) {
		uint32_t bytes = arena_block_bytes(BLOCK_FRAMES + i);
		void *frames = arena_at(arena, shared->frame_blocks[i], bytes);

		if (!frames)
			continue;
		/* Where pages are larger than ARENA_PAGE, a block need not start on one. */
		if (madvise(frames, bytes, MADV_REMOVE) < 0)
			memset(frames, 0, bytes);
		arena_release(arena, frames, BLOCK_FRAMES + i);
	}
	each_hot(i, shared)
		shared->hot[i] = (struct arena_hot){ 0 };
	arena_release(arena, memset(shared, 0, bytes_in_use(shared)), BLOCK_THREAD);
}

void block_unmap(struct arena_thread *shared, size_t first)
{
	uintptr_t page = getpagesize(), start = (uintptr_t)shared;
	size_t from = roundup(start + first * ARENA_PAGE, page) - start;

	if (from + page <= sizeof(*shared))
		madvise((char *)shared + from, (sizeof(*shared) - from) / page * page,
			MADV_DONTNEED);
}

/* A copy, since the allocator could make little use of a block's end. */
#define SHRINK(vec)                                                                 \
	do {                                                                        \
		size_t size = (vec)->n * sizeof(*(vec)->at);                        \
		void *roomy = (vec)->at;                                            \
		if (size && (vec)->n < (vec)->cap) {                                \
			(vec)->at = memcpy(mem_resize(NULL, size, 1), roomy, size); \
			(vec)->cap = (vec)->n;                                      \
			free(roomy);                                                \
		}                                                                   \
	} while (0)

void block_rest(struct block *block)
{
	vec_each(page, &block->pages)
		SHRINK(&page->cells);
	SHRINK(&block->pages);
	SHRINK(&block->hot_counts);
	SHRINK(&block->open_calls);
	block_unmap(block->shared, 1); /* the first page is read at every look */
}

void block_free(struct block *block, struct arena *arena, bool recycle)
{
	if (recycle)
		recycle_memory(block, arena);
	vec_each(page, &block->pages)
		vec_free(&page->cells);
	vec_free(&block->pages);
	vec_free(&block->hot_counts);
	vec_free(&block->open_calls);
	index_free(&block->descriptors, free);
	spans_forget(block);
	free(block);
}
