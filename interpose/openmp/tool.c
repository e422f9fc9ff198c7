/*
 * What the runtime calls, by OMPT. A task's time is work while it runs, and idle time while it is
 * its thread's task and waits. The callbacks' own time is neither.
 */
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdlib.h>

#include "interpose/openmp/graph.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' types are the standard's */

struct task {
	struct region *region;
	uint16_t construct, creator;
	uint16_t wait; /* the construct that it waits in, or 0 */
	bool phase;    /* which of its region's gates is the next barrier */
	bool holds_up; /* its creator goes on only when it has ended */
	bool started, at_barrier;
	uint64_t ready; /* the stamp of its creation, or of the last task that it had to follow */
	uint64_t since; /* 0 while another has its thread */
	uint64_t work, idle;
	struct path path;
	struct gate *children, *siblings, *group;
	struct addresses *addresses;
	struct need *needs;
	int need_count, own_needs; /* any more are of a wait in progress */
	struct task *outer_awaiting;
};

/* A thread in a region. */
struct member {
	struct task task; /* its implicit one */
	struct tallies tallies;
	struct idler idler;
	struct member *outer;
	struct task *creating; /* the last to have created a task on this thread */
} __attribute__((aligned(64)));

/* A worker hears of its end only when it is next needed, so the last to leave frees it. */
struct region {
	uint32_t users, room, size;
	bool ended;
	uint16_t construct;
	const void *code;
	uint64_t thread, start, end;
	struct path path;
	/* In turn, since a fast thread may reach the next before a slow one has left the last. */
	struct gate barriers[2];
	struct member members[];
};

const struct adapter_host *scaler_host;

static __thread struct member *member;
static __thread struct task *awaiting; /* the innermost that waits for dependences of its own */

static __thread struct idler own; /* as of the end of its last region */
static __thread uint64_t unneeded_since;

static struct task *task_in(const ompt_data_t *data)
{
	struct task *task = data ? data->ptr : NULL;

	return task && !__atomic_load_n(&task->region->ended, __ATOMIC_ACQUIRE) ? task : NULL;
}

static void tally(enum arena_operation_kind kind, uint16_t construct, uint16_t peer, uint64_t time,
		  uint64_t now)
{
	if (member && !member->task.region->ended)
		tallies_add(&member->tallies, kind, construct, peer, time, now);
}

static void stop(struct task *task, uint64_t now)
{
	uint64_t time = task->since && now > task->since ? now - task->since : 0;

	task->since = 0;
	if (task->wait) {
		task->idle += time;
	} else {
		task->work += time;
		path_extend(&task->path, task->construct, time);
	}
}

static uint64_t own_stamp(const struct region *region, uint64_t now)
{
	return member && member->task.region == region ? stamp_of(member - region->members, now)
						       : 0;
}

/* A task that waits is about to go on, or to give its thread to another. */
static void tell_idling(struct member *idle, const struct task *task, enum arena_idle_end end,
			uint64_t stamp, uint64_t now)
{
	const struct region *region = task->region;

	if (!idle || !task->wait || !idling_is_due(&idle->idler, task->since, now))
		return;

	uint32_t place = stamp_member(stamp);
	const struct member *waker = place < region->room ? &region->members[place] : NULL;

	idling_tell(&idle->idler,
		    &(struct stretch){ task->wait, end, task->since,
				       waker ? waker->idler.thread : 0, stamp_time(stamp, now) },
		    now);
}

static void release_region(struct region *region)
{
	if (!__atomic_sub_fetch(&region->users, 1, __ATOMIC_ACQ_REL))
		free(region);
}

static void on_parallel_begin(ompt_data_t *outer_data, const ompt_frame_t *frame, ompt_data_t *data,
			      unsigned threads, int flags, const void *code)
{
	struct task *outer = task_in(outer_data);
	uint64_t now = scaler_host->now();
	struct arena_origin origin;
	uint16_t construct =
		flags & ompt_parallel_league ? 0 : construct_of(code, 0, "parallel", now);

	data->ptr = NULL;
	if (!construct || !scaler_host->origin(&origin, 0))
		return;

	struct region *region = aligned_alloc(_Alignof(struct region),
					      sizeof(*region) + threads * sizeof(struct member));

	if (!region)
		return;
	*region = (struct region){ 1,    threads,       .construct = construct,
				   code, origin.thread, origin.time };
	for (unsigned i = 0; i < threads; i++)
		region->members[i].task.region = NULL;
	if (outer) {
		stop(outer, now);
		region->path = outer->path;
	}
	path_extend(&region->path, construct, 0);
	data->ptr = region;
}

/* A worker has been idle since its last region ended. */
static void join_team(const struct region *region, bool is_worker, uint64_t now)
{
	struct arena_origin origin;

	if (!is_worker)
		own.thread = region->thread;
	else if (!own.thread && scaler_host->origin(&origin, 0))
		own.thread = origin.thread;
	if (is_worker && idling_is_due(&own, unneeded_since, now))
		idling_tell(&own,
			    &(struct stretch){ region->construct, ARENA_IDLE_FORK, unneeded_since,
					       region->thread, region->start },
			    now);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region_data,
			     ompt_data_t *data, unsigned threads, unsigned index, int flags)
{
	if (flags & ompt_task_initial)
		return;
	if (endpoint == ompt_scope_end) {
		struct task *task = data->ptr;

		if (!task || !member || task != &member->task)
			return;
		data->ptr = NULL;
		own = member->idler;
		unneeded_since = member == task->region->members ? 0 : task->region->end;
		member = member->outer;
		release_region(task->region);
		return;
	}

	struct region *region = region_data ? region_data->ptr : NULL;

	data->ptr = NULL;
	if (!region || index >= region->room)
		return;
	__atomic_add_fetch(&region->users, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&region->size, threads, __ATOMIC_RELAXED);
	join_team(region, index, scaler_host->now());
	region->members[index] = (struct member){
		{ region, region->construct, .started = true, .path = region->path },
		{ region->thread, .sent = region->start },
		own,
		.outer = member,
	};
	member = &region->members[index];
	member->task.since = scaler_host->now();
	data->ptr = &member->task;
}

static void release_parts(struct task *task)
{
	for (int i = 0; i < task->need_count; i++) {
		gate_release(task->needs[i].before);
		gate_release(task->needs[i].after);
	}
	free(task->needs);
	gate_release(task->children);
	gate_release(task->siblings);
	addresses_free(&task->addresses);
}

/* Its thread has reached the last barrier, and touches none of this again. */
static void dismiss(struct region *region, struct member *leaver, uint64_t now)
{
	struct task *task = &leaver->task;

	tell_idling(leaver, task, ARENA_IDLE_BARRIER, gate_latest(&region->barriers[task->phase]),
		    now);
	stop(task, now);
	gate_reach(region->barriers, &task->path, task->construct);
	tallies_add(&leaver->tallies, ARENA_SHARE, task->construct, 0, task->work, now);
	tallies_add(&leaver->tallies, ARENA_TASK_WAIT, task->construct, task->construct, task->idle,
		    now);
	tallies_send(&leaver->tallies);
	release_parts(task);
}

static void on_parallel_end(ompt_data_t *data, ompt_data_t *outer_data, int flags, const void *code)
{
	struct region *region = data->ptr;
	struct task *outer = task_in(outer_data);
	uint64_t now = scaler_host->now();

	if (!region)
		return;

	struct tallies tallies = { .thread = region->thread };
	struct path *path = &region->path;

	region->end = now;
	__atomic_store_n(&region->ended, true, __ATOMIC_RELEASE);
	for (uint32_t i = 0; i < region->room; i++)
		if (region->members[i].task.region)
			dismiss(region, &region->members[i], now);
	if (region->members->task.region)
		own = region->members->idler;
	gate_pass(&region->barriers[0], path);
	gate_pass(&region->barriers[1], path);
	tallies_add(&tallies, ARENA_REGION, region->construct, outer ? outer->construct : 0,
		    now - region->start, now);
	for (size_t i = 0; !outer && i < path->count; i++)
		tallies_add(&tallies, ARENA_CRITICAL, path->constructs[i], 0, path->parts[i], now);
	tallies_send(&tallies);
	if (outer) {
		outer->path = *path;
		outer->since = scaler_host->now();
	}
	data->ptr = NULL;
	release_region(region);
}

static void begin_wait(struct task *task, uint16_t construct, uint64_t now)
{
	stop(task, now);
	task->wait = construct ?: task->region->construct;
	task->since = now;
}

/* The idle time at a region's own barrier stays with the task, until the region ends. */
static void end_wait(struct task *task, uint64_t now)
{
	stop(task, now);
	if (task->wait != task->construct) {
		tally(ARENA_TASK_WAIT, task->wait, task->construct, task->idle, now);
		task->idle = 0;
	}
	task->wait = 0;
	task->since = now;
}

static void on_task_create(ompt_data_t *creator_data, const ompt_frame_t *frame, ompt_data_t *data,
			   int flags, int has_dependences, const void *code)
{
	struct task *creator = task_in(creator_data);
	uint64_t now = scaler_host->now();

	if (member)
		member->creating = creator;
	if (!creator)
		return;

	struct region *region = creator->region;

	/* The runtime insists that the data of this one stays empty. */
	if (flags & ompt_task_taskwait) {
		begin_wait(creator, construct_of(code, region->construct, "taskwait", now), now);
		creator->outer_awaiting = awaiting;
		awaiting = creator;
		return;
	}

	struct task *task = flags & ompt_task_explicit ? malloc(sizeof(*task)) : NULL;

	if (!task)
		return;
	stop(creator, now);
	creator->children = creator->children ?: gate_new();
	*task = (struct task){
		region,
		construct_of(code, region->construct, "task", now),
		creator->construct,
		.phase = creator->phase,
		/* A team of one runs every task at once, though the program does not ask for it. */
		.holds_up = (flags & ompt_task_undeferred) && region->size > 1,
		.ready = own_stamp(region, now),
		.path = creator->path,
		.siblings = gate_share(creator->children),
		.group = gate_share(creator->group),
	};
	data->ptr = task;
	creator->since = scaler_host->now();
}

/* It follows the creation of a task, or the beginning of a wait for dependences. */
static void on_dependences(ompt_data_t *data, const ompt_dependence_t *items, int count)
{
	struct task *creator = member ? member->creating : NULL;
	struct task *task = task_in(data) ?: creator == awaiting ? creator : NULL;

	if (!task || !creator || count <= 0 ||
	    items->dependence_type == ompt_dependence_type_source ||
	    items->dependence_type == ompt_dependence_type_sink)
		return;

	struct need *needs = realloc(task->needs, (task->need_count + count) * sizeof(*needs));

	if (!needs)
		return;
	task->needs = needs;
	for (const ompt_dependence_t *item = items; item < items + count; item++) {
		bool writes = item->dependence_type == ompt_dependence_type_out ||
			      item->dependence_type == ompt_dependence_type_inout;

		needs[task->need_count++] =
			addresses_order(&creator->addresses, item->variable.ptr,
					writes ? 0 : (int)item->dependence_type);
	}
}

static uint64_t last_need(const struct task *task, int first)
{
	uint64_t stamp = 0;

	for (int i = first; i < task->need_count; i++)
		stamp = stamp_later(stamp, gate_latest(task->needs[i].before));
	return stamp;
}

static void meet_needs(struct task *task, int first, uint64_t now)
{
	for (int i = first; i < task->need_count; i++) {
		uint16_t earlier = gate_pass(task->needs[i].before, &task->path);

		if (earlier)
			tally(ARENA_DEPENDENCE, task->construct, earlier, 0, now);
	}
}

static void end_awaiting(uint64_t now)
{
	struct task *task = awaiting;

	awaiting = task->outer_awaiting;
	tell_idling(member, task, ARENA_IDLE_CHILDREN, last_need(task, task->own_needs), now);
	end_wait(task, now);
	meet_needs(task, task->own_needs, now);
	while (task->need_count > task->own_needs) {
		struct need *need = &task->needs[--task->need_count];

		gate_reach(need->after, &task->path, task->construct);
		gate_release(need->before);
		gate_release(need->after);
	}
}

static void end_task(struct task *task, struct task *next, uint64_t now)
{
	uint64_t stamp = own_stamp(task->region, now);

	for (int i = 0; i < task->need_count; i++) {
		gate_reach(task->needs[i].after, &task->path, task->construct);
		gate_stamp(task->needs[i].after, stamp);
	}
	gate_stamp(task->siblings, stamp);
	gate_stamp(task->group, stamp);
	/* Only then can its thread be the last to go idle. */
	if (next && next->at_barrier)
		gate_stamp(&task->region->barriers[task->phase], stamp);
	gate_reach(task->siblings, &task->path, task->construct);
	gate_reach(task->group, &task->path, task->construct);
	gate_reach(&task->region->barriers[task->phase], &task->path, task->construct);
	if (task->holds_up && next && next->path.length < task->path.length)
		next->path = task->path;
	tally(ARENA_TASK, task->construct, task->creator, task->work, now);
	if (member && !member->task.region->ended)
		tallies_send_if_due(&member->tallies, now);
	gate_release(task->group);
	release_parts(task);
	free(task);
}

/* Without a next task, an event was fulfilled. A detached task counts as ended with its code. */
static void on_task_schedule(ompt_data_t *prior_data, ompt_task_status_t status,
			     ompt_data_t *next_data)
{
	struct task *prior = task_in(prior_data), *next = task_in(next_data);
	uint64_t now = scaler_host->now();

	if (status == ompt_taskwait_complete && awaiting)
		end_awaiting(now);
	if (!next_data || status == ompt_taskwait_complete)
		return;
	if (prior && prior->wait && next && !next->started)
		tell_idling(member, prior, ARENA_IDLE_TASK,
			    stamp_later(next->ready, last_need(next, 0)), now);
	if (prior)
		stop(prior, now);
	if (prior && prior->creator &&
	    (status == ompt_task_complete || status == ompt_task_detach ||
	     status == ompt_task_cancel)) {
		prior_data->ptr = NULL;
		end_task(prior, next, now);
	}
	if (!next)
		return;
	if (!next->started) {
		next->started = true;
		next->own_needs = next->need_count;
		meet_needs(next, 0, now);
	}
	next->since = scaler_host->now();
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			   ompt_data_t *region_data, ompt_data_t *data, const void *code)
{
	struct task *task = kind == ompt_sync_region_taskgroup ? task_in(data) : NULL;

	if (!task)
		return;
	if (endpoint == ompt_scope_begin) {
		struct gate *group = gate_new();

		if (group) {
			group->outer = task->group;
			task->group = group;
		}
	} else if (task->group) {
		struct gate *group = task->group;

		gate_pass(group, &task->path);
		task->group = group->outer;
		gate_release(group);
	}
}

static void on_sync_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			 ompt_data_t *region_data, ompt_data_t *data, const void *code)
{
	bool is_taskwait = kind == ompt_sync_region_taskwait;
	bool is_barrier = !is_taskwait && kind != ompt_sync_region_taskgroup;
	/* Of a worker's last barrier: the region may be ending at this moment. */
	struct task *task = endpoint == ompt_scope_end && !region_data ? NULL : task_in(data);
	uint64_t now = scaler_host->now();

	if (!task)
		return;

	struct region *region = task->region;
	const char *name = is_barrier ? "barrier" : is_taskwait ? "taskwait" : "taskgroup";

	if (endpoint == ompt_scope_begin) {
		bool is_own = is_barrier && (!code || code == region->code);

		begin_wait(task, is_own ? 0 : construct_of(code, region->construct, name, now),
			   now);
		task->at_barrier = is_barrier;
		if (is_barrier) {
			gate_reach(&region->barriers[task->phase], &task->path, task->construct);
			gate_stamp(&region->barriers[task->phase], own_stamp(region, now));
		}
		return;
	}
	tell_idling(member, task, is_barrier ? ARENA_IDLE_BARRIER : ARENA_IDLE_CHILDREN,
		    gate_latest(is_barrier    ? &region->barriers[task->phase]
				: is_taskwait ? task->children
					      : task->group),
		    now);
	task->at_barrier = false;
	end_wait(task, now);
	if (is_barrier) {
		gate_pass(&region->barriers[task->phase], &task->path);
		task->phase = !task->phase;
		if (member)
			tallies_send_if_due(&member->tallies, now);
	} else if (is_taskwait) {
		gate_pass(task->children, &task->path);
	}
	if (is_barrier || is_taskwait)
		addresses_free(&task->addresses);
}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data)
{
	ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");

	idling_open();
#define SET(event, type, function)                                                              \
	(set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){ function }) == \
	 ompt_set_always)
	if (set && SET(parallel_begin, parallel_begin, on_parallel_begin) &&
	    SET(parallel_end, parallel_end, on_parallel_end) &&
	    SET(implicit_task, implicit_task, on_implicit_task) &&
	    SET(task_create, task_create, on_task_create) &&
	    SET(dependences, dependences, on_dependences) &&
	    SET(task_schedule, task_schedule, on_task_schedule) &&
	    SET(sync_region, sync_region, on_sync_region) &&
	    SET(sync_region_wait, sync_region, on_sync_wait))
		return 1;
	scaler_host->warn("OpenMP's tasks are not recorded: the runtime was built without OMPT's "
			  "optional events");
	return 0;
}

static void finalize(ompt_data_t *data)
{
}

ADAPTER_EXPORTED ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
	static ompt_start_tool_result_t result = { initialize, .finalize = finalize };

	/* The runtime takes one tool, and ThreadSanitizer reports false races without its own. */
	if (scaler_host && dlsym(RTLD_DEFAULT, "__tsan_init")) {
		scaler_host->warn("OpenMP's tasks are not recorded under ThreadSanitizer");
		return NULL;
	}
	dlerror();
	return scaler_host ? &result : NULL;
}
