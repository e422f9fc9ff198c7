#include "sampler/perf/family.h"

#include "lib/base/table.h"
#include "lib/base/util.h"

/* A thread's clock starts a little before the record of its switch, and stops a little after. */
#define SWITCH_SLACK_NS (10 * NS_PER_US)

struct member {
	uint32_t id;
	size_t threads; /* of a process: those in the table of threads */
	UT_hash_handle hh;
};

struct family {
	uint32_t command;
	/* Records go by process, so a thread whose birth was lost or came early still has its own.
	 */
	struct member *processes, *threads;
	uint64_t seen_ns;
	uint64_t running_since[]; /* for each ring; 0 while no member is known to have the CPU */
};

struct family *family_new(pid_t command, size_t rings)
{
	struct family *family = mem_zeroed(1, sizeof(*family) + rings * sizeof(uint64_t));

	family->command = command;
	return family;
}

static struct member *find(struct member *table, uint32_t id)
{
	struct member *member;

	HASH_FIND(hh, table, &id, sizeof(id), member);
	return member;
}

static struct member *get(struct member **table, uint32_t id)
{
	struct member *member = find(*table, id);

	if (!member) {
		member = NEW(struct member);
		member->id = id;
		HASH_ADD(hh, *table, id, sizeof(member->id), member);
	}
	return member;
}

/* Returns whether it was there. */
static bool drop(struct member **table, uint32_t id)
{
	struct member *member = find(*table, id);

	if (!member)
		return false;
	HASH_DEL(*table, member);
	free(member);
	return true;
}

void family_add(struct family *family, uint32_t pid, uint32_t tid)
{
	get(&family->processes, pid)->threads++;
	get(&family->threads, tid);
}

static bool follow(struct family *family, const struct perf_item *item)
{
	struct member *process = find(family->processes, item->pid);

	if (item->kind == PERF_KIND_FORK) {
		if (item->pid ==
		    item->tid) /* the id may have been a member's, whose end was lost */
			drop(&family->processes, item->pid);
		if (!find(family->processes, item->task.parent_pid))
			return false;
		family_add(family, item->pid, item->tid);
		return true;
	}
	if (item->kind == PERF_KIND_COMM && item->comm.exec &&
	    (process || (family->command && item->pid == family->command))) {
		/* Whichever thread called it is now the first and only one. */
		drop(&family->processes, item->pid);
		family_add(family, item->pid, item->pid);
		family->command = item->pid == family->command ? 0 : family->command;
		return true;
	}
	if (process && item->kind == PERF_KIND_EXIT && drop(&family->threads, item->tid) &&
	    !--process->threads) {
		drop(&family->processes, item->pid);
		return true;
	}
	return process && item->tid != PERF_UNKNOWN;
}

bool family_admits(struct family *family, const struct perf_item *item, size_t ring)
{
	if (item->kind == PERF_KIND_LOST || item->kind == PERF_KIND_THROTTLE ||
	    (item->kind == PERF_KIND_SAMPLE && item->sample.payload))
		return true;

	bool is_member = follow(family, item);
	bool leaves = item->kind == PERF_KIND_SWITCH && item->context_switch.out;
	uint64_t *since = &family->running_since[ring];

	if (*since && item->time > *since)
		family->seen_ns += item->time - *since;
	if (is_member && (leaves || item->kind == PERF_KIND_EXIT))
		family->seen_ns += SWITCH_SLACK_NS;
	*since = is_member && !leaves ? item->time : 0;
	return is_member;
}

uint64_t family_seen_ns(const struct family *family)
{
	return family->seen_ns;
}

void family_free(struct family *family)
{
	if (!family)
		return;
	TABLE_FREE(family->processes, free);
	TABLE_FREE(family->threads, free);
	free(family);
}
