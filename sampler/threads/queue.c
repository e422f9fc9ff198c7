#include "sampler/threads/queue.h"

#include <fcntl.h>
#include <sched.h>

#include "sampler/threads/task.h"

/* The runnable threads that have one affinity. */
struct pool {
	cpu_set_t cpus;
	int threads;
};

typedef VEC(struct pool) pool_list;

/* The total may hold some of a stretch that was in progress, if the thread changed queues. */
static void settle(struct task *task, int64_t time_ns)
{
	struct queue_account *account = &task->queue;

	if (!account->unsettled || time_ns <= account->read_ns)
		return;
	account->unsettled = false;
	if (task->off_ns && task->preempted && task->off_ns < account->read_ns) {
		account->read_ns = 0;
		return;
	}
	if (!account->based)
		account->earlier_ns = account->total_ns - account->preempted_ns;
	account->based = true;
	account->woken_ns = MAX(0, account->total_ns - account->preempted_ns - account->earlier_ns);
}

void queue_switch_in(struct task *task, int64_t time_ns)
{
	settle(task, time_ns);
	if (task->off_ns && task->preempted)
		task->queue.preempted_ns += time_ns - task->off_ns;
}

static bool needs_reading(const struct task *task)
{
	const struct queue_account *account = &task->queue;

	return !account->unsettled && (!account->based || task->woken_ns > account->read_ns);
}

/* The file has the time on a CPU, the time on the queue, and the number of turns. */
int64_t queue_total_ns(uint32_t tid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/schedstat", tid);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	const char *second =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;

	return second ? strtoll(second, NULL, 10) : -1;
}

static void read_total(struct task *task)
{
	int64_t total_ns = queue_total_ns(task->tid);

	task->queue.read_ns = time_namespace_kernel_ns();
	task->queue.unsettled = total_ns >= 0;
	if (total_ns >= 0)
		task->queue.total_ns = total_ns;
}

static bool is_runnable(const struct task *task)
{
	return !task->off_ns || task->preempted;
}

/* Returns whether the thread's pool has a CPU for it. */
static bool join_pool(pool_list *pools, const cpu_set_t *cpus)
{
	vec_each(pool, pools)
		if (CPU_EQUAL(&pool->cpus, cpus))
			return ++pool->threads <= CPU_COUNT(cpus);
	*vec_add(pools) = (struct pool){ *cpus, 1 };
	return true;
}

static void look_at_affinity(struct queues *queues, const struct task *first)
{
	cpu_set_t cpus, all = { 0 };
	pool_list pools = { 0 };
	int threads = 0, placed = 0;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return;

	int allowed = CPU_COUNT(&cpus);

	for (const struct task *task = first; task && MIN(placed, CPU_COUNT(&all)) < allowed;
	     task = task->hh.next) {
		if (!is_runnable(task) ||
		    sched_getaffinity((pid_t)task->tid, sizeof(cpus), &cpus) < 0)
			continue;
		threads++;
		placed += join_pool(&pools, &cpus);
		CPU_OR(&all, &all, &cpus);
	}
	vec_free(&pools);
	placed = MIN(placed, CPU_COUNT(&all));
	queues->crowded += threads > 1;
	if (placed < MIN(threads, allowed)) {
		queues->held++;
		queues->held_cpus += (size_t)placed;
	}
}

void queues_look(struct queues *queues, struct task *first, int64_t time_ns)
{
	size_t runnable = 0, unread = 0;

	for (struct task *task = first; task; task = task->hh.next) {
		settle(task, time_ns);
		runnable += is_runnable(task);
		unread += needs_reading(task);
	}
	if ((runnable < 2 && !unread) || !ration_allows(&queues->ration))
		return;

	int64_t began_ns = ration_clock_ns();

	for (struct task *task = first; task; task = task->hh.next)
		if (needs_reading(task))
			read_total(task);
	if (runnable > 1)
		look_at_affinity(queues, first);
	ration_spend(&queues->ration, began_ns);
}

int64_t queues_held_millicpus(const struct queues *queues)
{
	return 2 * queues->held > queues->crowded
		       ? (int64_t)(1000 * queues->held_cpus / queues->held)
		       : 0;
}
