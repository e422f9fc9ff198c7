#include "sampler/operations/operations.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "sampler/operations/devices.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

/* A writer that takes longer over one operation was killed or stopped, and is passed over. */
#define STUCK_NS NS_PER_S
#define CYCLES_MAX (1ULL << 52) /* weeks */
#define CROWD 2048              /* more are folded at once, while the cache still holds them */

_Static_assert((int)ARENA_KERNEL == OPERATION_KERNEL && (int)ARENA_COPY == OPERATION_COPY &&
		       (int)ARENA_DEVICE_WAIT == OPERATION_DEVICE_WAIT &&
		       (int)ARENA_DELIVERY == OPERATION_DELIVERY,
	       "");

struct issuer {
	int64_t thread, pid;
};

struct origin_stack {
	uint32_t number;
	int64_t stack, lent;
};

void operations_note_thread(struct run *run, const struct task *task)
{
	if (!run->arena->operations.ring || !task->block)
		return;

	const struct arena_thread *shared = task->block->shared;
	uint64_t key = origin_thread(shared->born, shared->tid);
	void **slot = index_slot(&run->operations.issuers, &key, sizeof(key));

	*slot = *slot ?: NEW(struct issuer);
	*(struct issuer *)*slot = (struct issuer){ task->record.id, task->record.pid };
}

void operations_note_stack(struct run *run, uint32_t number, int64_t stack, int64_t lent)
{
	struct operations *operations = &run->operations;

	if (!operations->stacks)
		operations->stacks = mem_zeroed(ORIGIN_STACKS, sizeof(*operations->stacks));
	operations->stacks[number % ORIGIN_STACKS] = (struct origin_stack){ number, stack, lent };
}

static void read_ring(struct run *run, bool is_final)
{
	struct operations *own = &run->operations;
	struct arena_operations *shared = &run->arena->operations;
	const struct arena_operation *ring = arena_at(run->arena, shared->ring, OPERATIONS_BYTES);
	uint64_t unread = __atomic_load_n(&shared->written, __ATOMIC_RELAXED) - own->read;

	if (!ring || unread > OPERATIONS_ROOM)
		return;
	for (; unread--; own->read++) {
		const struct arena_operation *next = &ring[own->read % OPERATIONS_ROOM];

		if (__atomic_load_n(&next->number, __ATOMIC_ACQUIRE) == own->read + 1) {
			*vec_add(&own->pending) = *next;
		} else {
			own->stuck_ns = own->stuck_ns ?: run->time->latest.ns;
			if (!is_final && run->time->latest.ns - own->stuck_ns < STUCK_NS)
				break;
			own->lost++;
		}
		own->stuck_ns = 0;
	}
	__atomic_store_n(&shared->read, own->read, __ATOMIC_RELEASE);
}

static int64_t label_of(struct run *run, uint32_t name)
{
	struct operations *operations = &run->operations;
	const struct arena_entry *entry = arena_entry(run->arena, ENTRY_NAME, name);

	if (!entry)
		return 0;
	while (operations->labels.n <= name)
		vec_add(&operations->labels);
	if (!operations->labels.at[name]) {
		CLEANUP(freep) char *text = mem_format("%.*s", (int)entry->text_size, entry->text);

		operations->labels.at[name] = labels_id(&run->labels, text);
	}
	return operations->labels.at[name];
}

static int64_t stack_of(const struct operations *operations, const struct arena_origin *origin)
{
	const struct origin_stack *found =
		operations->stacks ? &operations->stacks[origin->stack % ORIGIN_STACKS] : NULL;

	if (!found || found->number != origin->stack)
		return 0;
	return origin->is_lent ? found->lent : found->stack;
}

/* Cycles that the program's memory gave, as a time that can be added to others. */
static int64_t span_of(const struct run *run, uint64_t cycles)
{
	return cycles < CYCLES_MAX ? timebase_span(run->time, (int64_t)cycles) : 0;
}

static void add_message_figures(const struct run *run, const struct arena_operation *sent,
				struct record_operation *record)
{
	uint64_t start = sent->origin.time, posted = sent->message.posted ?: start;

	record->match = (int64_t)(sent->message.match & INT64_MAX);
	record->total_ns = sent->message.sharers ? record->total_ns / sent->message.sharers : 0;
	record->queued_ns = span_of(run, start - posted);
	if (record->kind == OPERATION_SEND && sent->message.blocks)
		record->call_ns = record->max_ns;
	if (sent->message.previous)
		record->starved_ns = span_of(run, posted - sent->message.previous);
	else if (record->kind != OPERATION_PROBE && record->kind != OPERATION_DELIVERY)
		record->starved_ns = NS_PER_S; /* the first may have been awaited for any time */
}

/* False if it makes no sense. */
static bool translate(struct run *run, const struct arena_operation *sent, operation_list *records,
		      device_work_list *work)
{
	const struct arena_origin *origin = &sent->origin;
	const struct issuer *issuer =
		index_find(run->operations.issuers, &origin->thread, sizeof(origin->thread));
	struct record_operation record = { .thread = issuer ? issuer->thread : 0,
					   .site = catalog_site(run->catalog, origin->site),
					   .stack = stack_of(&run->operations, origin),
					   .kind = sent->kind,
					   .name = label_of(run, sent->name),
					   .device = label_of(run, sent->device),
					   .count = 1,
					   .start_ns = timebase_ns_at(run->time, origin->time),
					   .end_ns = timebase_ns_at(run->time, sent->sent),
					   .bytes = (int64_t)sent->bytes,
					   .self = sent->self,
					   .peer = sent->peer };

	if (!issuer || !record.site || record.kind >= OPERATION_KINDS ||
	    record.end_ns < record.start_ns || !record.device != !sent->device)
		return false;
	if (sent->device)
		return device_work_add(work, issuer->pid, &record, sent,
				       timebase_ns_at(run->time, sent->returned));
	record.total_ns = record.max_ns = record.end_ns - record.start_ns;
	if (kind_is_of_messages(record.kind)) {
		add_message_figures(run, sent, &record);
	} else if (kind_is_of_tasks(record.kind)) {
		record.count = (uint32_t)sent->tally.count;
		record.total_ns = span_of(run, sent->tally.total);
		record.max_ns = span_of(run, sent->tally.longest);
	}
	*vec_add(records) = record;
	return true;
}

/* The captures of stacks have been read only up to that time. */
static void digest(struct run *run, int64_t until_ns)
{
	struct operations *own = &run->operations;
	device_work_list work = { 0 };
	size_t kept = 0;

	vec_each(sent, &own->pending) {
		if (timebase_ns_at(run->time, sent->sent) > until_ns)
			own->pending.at[kept++] = *sent;
		else
			own->lost += !translate(run, sent, &own->records, &work);
	}
	own->pending.n = kept;
	devices_place(&own->devices, &work);
	vec_each(done, &work)
		*vec_add(&own->records) = done->record;
	vec_free(&work);
	fold_operations(&own->records);
}

void operations_collect(struct run *run, struct tasks *tasks, int64_t until_ns)
{
	read_ring(run, false);
	if (run->operations.pending.n)
		for (const struct task *task = tasks_first(tasks); task; task = task->hh.next)
			operations_note_thread(run, task);
	if (run->operations.pending.n > CROWD)
		digest(run, until_ns);
}

void operations_write(struct run *run, int64_t end_ns)
{
	digest(run, end_ns);
	vec_each(record, &run->operations.records)
		stream_put(run->stream,
			   &(struct record){ .kind = RECORD_OPERATION, .operation = *record });
	run->operations.records.n = 0;
}

void operations_finish(struct run *run)
{
	const struct arena_operations *shared = &run->arena->operations;
	const struct arena_entry *entry;

	read_ring(run, true);
	operations_write(run, INT64_MAX);
	for (uint32_t id = 1; id <= run->arena->ids[ENTRY_NAME] && id < ARENA_MAX_IDS; id++)
		if ((entry = arena_entry(run->arena, ENTRY_NAME, id)) && entry->key.is_warning)
			notes_add(run->notes, NOTE_WARNING, "%.*s", (int)entry->text_size,
				  entry->text);
	if (shared->overflowed)
		notes_add(run->notes, NOTE_WARNING,
			  "%ju operations are missing, so their counts and times are low: the "
			  "recorder fell behind; leave it a CPU",
			  (uintmax_t)shared->overflowed);
	if (shared->lost + run->operations.lost)
		notes_add(run->notes, NOTE_WARNING,
			  "%ju operations are missing, so their counts and times are low: the "
			  "runtime dropped them, or did not time them",
			  (uintmax_t)(shared->lost + run->operations.lost));
}

void operations_free(struct operations *operations)
{
	vec_free(&operations->pending);
	vec_free(&operations->records);
	vec_free(&operations->labels);
	index_free(&operations->issuers, free);
	index_free(&operations->devices, free);
	free(operations->stacks);
}
