#include "sampler/stacks/notices.h"

#include <stdio.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/unwind/unwind.h"
#include "sampler/stacks/interpreted.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

#define SWEEP_PIDS 256 /* so many new processes start a search for those that have ended */

static void follow(struct run *run, const struct perf_item *item)
{
	if (run->unwinder)
		unwinder_follow(run->unwinder, item);
	interpreted_follow(run, item);
	catalog_mapped_file(run->catalog, maps_update(run->maps, item));
}

/* No notice tells of an end. The latest processes may have no task yet. */
static void forget_ended(struct notices *notices, struct run *run, struct tasks *tasks)
{
	struct index *alive = NULL;
	size_t kept = 0;

	for (struct task *task = tasks_first(tasks); task; task = task->hh.next)
		*index_slot(&alive, &(uint32_t){ task->record.pid }, sizeof(uint32_t)) = task;
	for (size_t i = notices->pids_swept; i < notices->pids.n; i++)
		*index_slot(&alive, &notices->pids.at[i], sizeof(uint32_t)) = notices;
	vec_each(pid, &notices->pids) {
		if (index_find(alive, pid, sizeof(*pid)))
			notices->pids.at[kept++] = *pid;
		else
			follow(run, &(struct perf_item){ PERF_KIND_EXIT, *pid, .tid = *pid });
	}
	notices->pids.n = notices->pids_swept = kept;
	index_free(&alive, NULL);
}

static int earlier(const void *left, const void *right)
{
	const struct arena_notice *a = left, *b = right;

	return COMPARE((int64_t)a->time, (int64_t)b->time) ?: COMPARE(a->number, b->number);
}

/* One that is still being written is tried again next time, and then given up. */
void notices_collect(struct notices *notices, struct run *run, struct tasks *tasks)
{
	const struct arena_captures *shared = &run->arena->captures;
	uint64_t last = __atomic_load_n(&shared->last_notice, __ATOMIC_RELAXED);
	uint64_t unread = MIN(last - notices->last_read, NOTICES), first = last - unread + 1;
	uint64_t count = 0;

	if (notices->next)
		memmove(notices->pending.at, notices->pending.at + notices->next,
			(notices->pending.n -= notices->next) * sizeof(*notices->pending.at));
	notices->next = 0;
	for (; count < unread; count++) {
		const struct arena_notice *notice = &run->arena->notices[(first + count) % NOTICES];

		if (__atomic_load_n(&notice->number, __ATOMIC_ACQUIRE) == first + count) {
			struct arena_notice *copy = vec_add(&notices->pending);

			*copy = *notice;
			copy->time = timebase_ns_at(run->time, copy->time);
		} else if (first + count > notices->last_seen) {
			break;
		}
	}
	notices->last_read = first + count - 1;
	notices->last_seen = last;
	vec_sort(&notices->pending, earlier);
	if (notices->pids.n >= notices->pids_swept + MAX(SWEEP_PIDS, notices->pids_swept / 2))
		forget_ended(notices, run, tasks);
}

static void take_map(struct run *run, const struct arena_notice *notice, struct perf_item item)
{
	const struct arena_entry *entry = arena_entry(run->arena, ENTRY_OBJECT, notice->object);
	uint32_t object = entry ? catalog_object(run->catalog, notice->object) : 0;

	if (notice->object && !object)
		return;
	item.kind = PERF_KIND_MAP;
	item.map.start = notice->address;
	item.map.size = notice->size;
	item.map.offset = notice->value;
	item.map.executable = true;
	item.map.path = object ? catalog_object_path(run->catalog, object) : "[vdso]";
	if (object && strlen(entry->text) < entry->text_size)
		snprintf(item.map.build_id, sizeof(item.map.build_id), "%s",
			 entry->text + strlen(entry->text) + 1);
	follow(run, &item);
}

static void take_notice(struct notices *notices, struct run *run, const struct arena_notice *notice)
{
	uint32_t pid = notice->pid;
	struct perf_item item;

	memset(&item, 0, sizeof(item));
	item.pid = item.tid = pid;
	if (notice->kind == NOTICE_STUB && run->unwinder)
		unwinder_note_word(run->unwinder, pid, notice->address, notice->value);
	if (notice->kind == NOTICE_STUB || run->has_perf)
		return;
	if (notice->kind == NOTICE_MAP) {
		take_map(run, notice, item);
		return;
	}
	item.kind = notice->kind == NOTICE_FORK ? PERF_KIND_FORK : PERF_KIND_COMM;
	if (notice->kind == NOTICE_FORK)
		item.task.parent_pid = notice->value;
	else
		item.comm.exec = true;
	follow(run, &item);
	*vec_add(&notices->pids) = pid;
}

void notices_catch_up(struct notices *notices, struct run *run, int64_t time_ns)
{
	while (notices->next < notices->pending.n &&
	       (int64_t)notices->pending.at[notices->next].time <= time_ns)
		take_notice(notices, run, &notices->pending.at[notices->next++]);
}

void notices_add_generated(struct run *run, uint32_t pid, uint64_t start, uint64_t end)
{
	follow(run, &(struct perf_item){
			    PERF_KIND_MAP, pid, .tid = pid,
			    .map = { start, end - start, .executable = true, .path = "//anon" } });
}

void notices_cover(struct run *run, uint32_t pid, uint64_t address)
{
	uint64_t offset, page = getpagesize();

	if (!maps_find(run->maps, pid, address, &offset))
		notices_add_generated(run, pid, address & -page, (address & -page) + page);
}

void notices_free(struct notices *notices)
{
	vec_free(&notices->pending);
	vec_free(&notices->pids);
}
