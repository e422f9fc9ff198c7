#include "sampler/threads/task.h"

#include "lib/formats/perfdata/event.h"
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "sampler/threads/descriptors.h"
#include "sampler/threads/peers.h"
#include "sampler/threads/tracing.h"

static void put_thread(struct task *task, struct run *run)
{
	task->record.name = task->name;
	task->record.command = task->title.text;
	stream_put(run->stream, &(struct record){ .kind = RECORD_THREAD, .thread = task->record });
}

void task_rename(struct task *task, struct run *run, const char *name)
{
	snprintf(task->name, sizeof(task->name), "%s", name);
	put_thread(task, run);
}

int32_t task_inner_tid(struct task *task)
{
	if (task->inner_tid)
		return task->inner_tid;

	CLEANUP(freep) char *path = mem_format("/proc/%u/status", task->tid);
	CLEANUP(freep) char *line = NULL;
	FILE *status = fopen(path, "re");
	size_t size = 0;

	while (status && !task->inner_tid && getline(&line, &size, status) > 0)
		if (strncmp(line, "NSpid:\t", 7) == 0)
			task->inner_tid = (int32_t)strtol(strrchr(line, '\t'), NULL, 10);
	if (status)
		fclose(status);
	return task->inner_tid;
}

void task_put_process(const struct task *task, struct run *run, int64_t time_ns)
{
	RUN_PUT(run, RECORD_PROCESS, process, .pid = task->record.pid,
		.parent_pid = task->parent_pid, .start_ns = time_ns,
		.executable = task->executable);
}

uint32_t task_context(struct task *task, struct run *run, int64_t time_ns)
{
	if (task->block)
		return block_context_at(task->block, run, time_ns);
	return catalog_unseen_root(run->catalog, task->executable);
}

static struct record_off_cpu *off_cpu_row(struct task *task, uint32_t site)
{
	for (size_t i = task->off_cpu.n; i-- > 0;)
		if (task->off_cpu.at[i].site == site)
			return &task->off_cpu.at[i];
	struct record_off_cpu *row = vec_add(&task->off_cpu);

	row->thread = task->record.id;
	row->site = site;
	return row;
}

static void add_inferred(struct task *task, uint32_t site, int64_t until_ns)
{
	struct record_calls *row = NULL;

	vec_each(known, &task->inferred)
		if (known->site == site)
			row = known;
	row = row ?: vec_add(&task->inferred);
	row->site = site;
	row->total_ns = row->context_ns += until_ns - task->off_written_ns;
	row->max_ns = MAX(row->max_ns, until_ns - task->off_ns);
}

/*
 * Time off the CPU belongs to the context at its end, since an untimed call becomes one only as it
 * stalls. Returns that context.
 */
static uint32_t add_off_cpu(struct task *task, struct run *run, int64_t until_ns,
			    const struct blocked_look *look)
{
	uint32_t inferred = look && !task->block ? look->site : 0;
	uint32_t site = inferred ?: task_context(task, run, until_ns);

	if (!site || until_ns <= task->off_written_ns)
		return site;
	if (inferred)
		add_inferred(task, site, until_ns);
	struct record_off_cpu *row = off_cpu_row(task, site);
	bool begins = task->off_written_ns == task->off_ns;

	*(task->preempted ? &row->preempted_ns : &row->blocked_ns) +=
		until_ns - task->off_written_ns;
	*(task->preempted ? &row->preemptions : &row->blocks) += begins;
	task->off_written_ns = until_ns;
	return site;
}

void task_switch_out(struct task *task, int64_t time_ns, bool preempted)
{
	task->off_ns = task->off_written_ns = time_ns;
	task->preempted = preempted;
	task->stirred = true;
}

/* The analyses know a waiting function by its calls. This one lasted as long as it was blocked. */
static void add_inferred_call(const struct task *task, struct run *run,
			      const struct record_wait *off)
{
	struct wait *call = vec_add(&run->waits.waits);

	*call = (struct wait){ *off, .pid = task->record.pid };
	call->record.uncalled = false;
}

static void add_wait(struct task *task, struct run *run, uint32_t site, int64_t end_ns,
		     struct blocked_look *look)
{
	struct sight sight = peek_within(&task->peek, task->off_ns, end_ns);

	if (look && !sight.kind)
		sight = peek_within(&look->peek, task->off_ns, end_ns);
	if (task->block && !task->preempted)
		descriptors_explain(task->block, run, &sight);

	struct record_wait off = { .thread = task->record.id,
				   .site = site,
				   .start_ns = task->off_ns,
				   .duration_ns = end_ns - task->off_ns,
				   .object = sight.kind == WAIT_FUTEX ? sight.object : 0,
				   .uncalled = true,
				   .name = sight.name,
				   .kind = task->preempted              ? WAIT_PREEMPTED
					   : sight.kind == WAIT_UNKNOWN ? WAIT_NONE
									: sight.kind };

	tracing_explain(run->tracing, task->tid, &off);
	peers_explain(run->peers, task, &sight, &off);
	if (task->block)
		spans_off_cpu(task->block, run, &off);
	if (look && !task->block)
		off.stack = blocked_stack(look, task, run);
	*vec_add(&run->waits.off_cpu) = off;
	if (!task->block && catalog_wait_kind(run->catalog, site))
		add_inferred_call(task, run, &off);
}

void task_switch_in(struct task *task, struct run *run, int64_t time_ns)
{
	struct blocked_look *look = task->off_ns ? blocked_find(task, time_ns, true) : NULL;
	uint32_t site = task->off_ns ? add_off_cpu(task, run, time_ns, look) : 0;

	queue_switch_in(task, time_ns);
	if (site)
		add_wait(task, run, site, time_ns, look);
	if (task->off_ns && !task->preempted)
		task->woken_ns = time_ns;
	if (task->block)
		task->block->woken_ns = task->woken_ns;
	blocked_hand_over(task, run, time_ns);
	task->off_ns = 0;
	task->stirred = true;
}

void task_peek(struct task *task, struct run *run)
{
	int64_t now_ns = run->time->latest.ns;
	const char *program =
		run->has_perf ? NULL : catalog_object_path(run->catalog, task->executable);

	if (task->record.pid == task->record.tid &&
	    title_look(&task->title, task->record.pid, program, now_ns))
		put_thread(task, run);
	if (task->block && (task->off_ns ? !task->preempted : !run->has_perf))
		descriptors_name_current(task->block, run);
	if (task->off_ns && !task->preempted &&
	    peek_is_due(&run->peeker, &task->peek, task->off_ns, now_ns) &&
	    !(task->block && block_awaits_release(task->block, run))) {
		peek_at(&run->peeker, &run->labels, task->record.pid, task->tid, &task->peek);
		peers_look(run->peers, task);
	}
	blocked_look(task, run);
}

/* Without stacks, a sample in the kernel still has the place where it left user code. */
static int64_t stack_of(struct run *run, const struct perf_item *item)
{
	const struct perf_sample *sample = &item->sample;
	uint64_t places[] = { sample->ip, 0 };
	bool both = sample->kernel && sample->registers;

	if (sample->frames)
		return stacks_intern(run, item->pid, sample->chain, sample->frames,
				     sample->kernel_frames, reach_of(sample->reach));
	if (both)
		memcpy(&places[1], sample->registers, sizeof(*places));
	return stacks_intern(run, item->pid, places, 1 + both, sample->kernel, REACH_UNKNOWN);
}

void task_sample(struct task *task, struct run *run, const struct perf_item *item)
{
	const struct perf_sample *sample = &item->sample;
	uint32_t site = task_context(task, run, (int64_t)item->time);
	int64_t stack = stack_of(run, item);

	task->off_ns = 0; /* if it was not, the record of its return was lost */
	task->stirred = true;
	RUN_PUT(run, RECORD_SAMPLE, sample, task->record.id, site, (int64_t)item->event,
		(int64_t)sample->period, stack, (int64_t)item->time, item->cpu, sample->derived);
}

static void tally_unseen(struct task *task, struct run *run, int64_t until_ns)
{
	struct record_calls row = { .site = catalog_unseen_root(run->catalog, task->executable),
				    .context_ns = until_ns - task->unseen_ns };

	vec_each(call, &task->inferred) {
		rows_add(&run->rows, call, 1);
		row.context_ns -= call->context_ns;
	}
	task->inferred.n = 0;
	rows_add(&run->rows, &row, 1);
	if (row.site)
		task->unseen_ns = until_ns;
}

void task_write(struct task *task, struct run *run, int64_t now_ns)
{
	if (task->off_ns)
		add_off_cpu(task, run, now_ns, blocked_find(task, now_ns, false));
	if (task->block)
		block_tally(task->block, run, now_ns);
	else
		tally_unseen(task, run, now_ns);
	rows_assign(&run->rows, task->record.id);
	vec_each(row, &task->off_cpu)
		rows_add_off_cpu(&run->rows, row);
	task->off_cpu.n = 0;
	blocked_end_epoch(&task->blocked);
	task->stirred = false;
}

void task_attach(struct task *task, struct run *run, struct arena_thread *shared)
{
	task->off_ns = 0;
	task_write(task, run, timebase_ns_at(run->time, shared->born));
	task->block = NEW(struct block);
	*task->block = (struct block){ .shared = shared,
				       .thread = task->record.id,
				       .pid = task->record.pid,
				       .tid = task->record.tid };
	task->seen_dead = false;
}

struct block *task_detach(struct task *task, struct run *run, int64_t end_ns)
{
	struct block *block = task->block;

	task_switch_in(task, run, end_ns);
	block_context_at(block, run, end_ns + NS_PER_S); /* for the last waits in its log */
	block_end_waits(block, run, end_ns);
	task_write(task, run, end_ns);
	operations_note_thread(run, task);
	run->log_dropped += block->shared->log_dropped;
	task->block = NULL;
	task->unseen_ns = end_ns;
	return block;
}

void task_end(struct task *task, struct run *run, int64_t end_ns)
{
	task_switch_in(task, run, end_ns);
	if (end_ns > task->unseen_ns)
		task_write(task, run, end_ns);
	RUN_PUT(run, RECORD_THREAD_END, thread_end, .thread = task->record.id, .end_ns = end_ns,
		.woken_queue_ns = task->queue.woken_ns);
	title_forget(&task->title);
	blocked_forget(&task->blocked);
	vec_free(&task->inferred);
	vec_free(&task->off_cpu);
	free(task);
}
