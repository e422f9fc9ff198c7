#include "sampler/threads/peers.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "sampler/threads/channels.h"
#include "sampler/threads/polled.h"
#include "sampler/threads/task.h"

#define ENDED_KEPT \
	((size_t)256) /* processes: a wait that one ended may be told of after others end */

/* A thread was on a CPU until `ns`. */
struct presence {
	int64_t thread, site, ns;
};

struct process {
	int64_t pid;
	VEC(int64_t) running;  /* threads, the longest on a CPU first */
	struct presence last;  /* to leave a CPU */
	struct presence child; /* the first to signal its end during the first thread's wait */
	bool has_children, catches_children;
	bool ended;
	struct index *looked; /* an fd_list by thread: what its last look showed it to wait for */
	struct index *usual;  /* the same by site, for the waits that get no look */
	UT_hash_handle hh;
};

struct peers {
	struct process *by_pid;
	struct channels channels;
	VEC(int64_t) ended; /* processes, in order */
};

struct peers *peers_new(void)
{
	return NEW(struct peers);
}

static struct process *find_process(const struct peers *peers, int64_t pid)
{
	struct process *process;

	HASH_FIND(hh, peers->by_pid, &pid, sizeof(pid), process);
	return process;
}

static struct process *process_of(struct peers *peers, const struct task *task)
{
	struct process *process = find_process(peers, task->record.pid);

	if (!process) {
		process = NEW(struct process);
		process->pid = task->record.pid;
		HASH_ADD(hh, peers->by_pid, pid, sizeof(process->pid), process);
		channels_changed(&peers->channels, process->pid);
	}
	return process;
}

static void free_fds(void *list)
{
	if (list)
		vec_free((fd_list *)list);
	free(list);
}

static void forget_looks(struct process *process)
{
	index_free(&process->looked, free_fds);
	index_free(&process->usual, free_fds);
}

static void free_process(struct process *process)
{
	forget_looks(process);
	vec_free(&process->running);
	free(process);
}

static void drop_process(struct peers *peers, struct process *process)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): misreads uthash */
	HASH_DEL(peers->by_pid, process);
	free_process(process);
}

void peers_begin(struct peers *peers, const struct task *task, const struct task *parent)
{
	struct process *former = find_process(peers, task->record.pid);

	if (task->record.pid != task->record.tid)
		return;
	if (former)
		drop_process(peers, former);
	process_of(peers, task);
	if (!parent)
		return;
	process_of(peers, parent)->has_children = true;
	channels_changed(&peers->channels, parent->record.pid);
}

void peers_exec(struct peers *peers, const struct task *task)
{
	struct process *process = process_of(peers, task);

	forget_looks(process);
	process->catches_children = process->ended = false;
	channels_changed(&peers->channels, process->pid);
}

void peers_switch(struct peers *peers, const struct task *task, int64_t time_ns, bool out)
{
	struct process *process = process_of(peers, task);
	size_t kept = 0;

	vec_each(thread, &process->running)
		if (*thread != task->record.id)
			process->running.at[kept++] = *thread;
	process->running.n = kept;
	if (out)
		process->last = (struct presence){ .thread = task->record.id, .ns = time_ns };
	else
		*vec_add(&process->running) = task->record.id;
}

/* A shell sets its handler only while it waits, so one that was seen once counts from then on. */
static bool catches_children(struct process *process)
{
	static const char key[] = "SigCgt:";

	if (process->catches_children)
		return true;

	CLEANUP(freep) char *path = mem_format("/proc/%" PRId64 "/status", process->pid);
	FILE *status = fopen(path, "re");
	char line[256];

	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, key, strlen(key)))
			process->catches_children =
				strtoull(line + strlen(key), NULL, 16) >> (SIGCHLD - 1) & 1;
	fclose(status);
	return process->catches_children;
}

static void forget_ended(struct peers *peers)
{
	if (peers->ended.n < 2 * ENDED_KEPT)
		return;

	size_t gone = peers->ended.n - ENDED_KEPT;

	for (size_t i = 0; i < gone; i++) {
		struct process *process = find_process(peers, peers->ended.at[i]);

		if (process && process->ended)
			drop_process(peers, process);
	}
	peers->ended.n -= gone;
	memmove(peers->ended.at, peers->ended.at + gone, peers->ended.n * sizeof(int64_t));
}

void peers_end(struct peers *peers, const struct task *task, const struct task *parent,
	       int64_t site, int64_t time_ns)
{
	struct process *process = process_of(peers, task);

	peers_switch(peers, task, time_ns, true);
	if (task->record.pid != task->record.tid)
		return;
	process->ended = true;
	forget_looks(process);
	channels_ended(&peers->channels, process->pid);
	*vec_add(&peers->ended) = process->pid;
	forget_ended(peers);
	if (!parent || !parent->off_ns || parent->preempted)
		return;
	process = process_of(peers, parent);
	if (process->child.ns <= parent->off_ns && catches_children(process))
		process->child = (struct presence){ task->record.id, site, time_ns };
}

static fd_list *fds_of(struct index **index, int64_t key)
{
	void **slot = index_slot(index, &key, sizeof(key));

	return *slot ?: (*slot = NEW(fd_list));
}

/* Whether a signal would end it, as far as is known. A wait for a child tells itself which. */
static bool is_interruptible(const struct sight *found)
{
	return !found->kind || found->polls || found->kind == WAIT_SLEEP ||
	       found->kind == WAIT_UNKNOWN;
}

/* The list is left empty if anything in it may be ended from outside. */
void peers_look(struct peers *peers, const struct task *task)
{
	struct process *process = process_of(peers, task);
	const struct sight *found = &task->peek.found;
	fd_list *fds = fds_of(&process->looked, task->record.id);

	/* It may be gone by the time that its last child's end is read. */
	if (process->has_children && is_interruptible(found))
		catches_children(process);
	fds->n = 0;
	if (sight_has_descriptor(found))
		*vec_add(fds) = (int)found->object;
	else if (found->polls)
		polled_list(process->pid, task->tid, &task->peek.call, fds);

	size_t kept = 0;

	vec_each(fd, fds) {
		enum channel_look look = channels_look(&peers->channels, process->pid, *fd);

		if (look == CHANNEL_NONE) {
			kept = 0;
			break;
		}
		if (look == CHANNEL_FOUND)
			fds->at[kept++] = *fd;
	}
	fds->n = kept;
}

/* The thread of the descriptors' peers that was last on a CPU. Nobody if one of them has no peer.
 */
static struct presence find_peer(const struct peers *peers, int64_t pid, const int *fds,
				 size_t count, int64_t now_ns)
{
	struct presence latest = { 0 };

	for (size_t i = 0; i < count; i++) {
		const pid_list *pids = channels_peers(&peers->channels, pid, fds[i]);

		if (!pids)
			return (struct presence){ 0 };
		vec_each(other, pids) {
			const struct process *peer = find_process(peers, *other);

			if (peer && peer->running.n)
				latest = (struct presence){ peer->running.at[0], .ns = now_ns };
			else if (peer && peer->last.ns > latest.ns)
				latest = peer->last;
		}
	}
	return latest;
}

static struct presence find_waker(struct peers *peers, struct process *process,
				  const struct task *task, const struct sight *sight,
				  const struct record_wait *off)
{
	int64_t end_ns = off->start_ns + off->duration_ns;
	bool looked = peek_within(&task->peek, off->start_ns, end_ns).kind;
	int fd = (int)sight->object;

	if (looked) {
		fd_list *usual = fds_of(&process->usual, off->site);
		const fd_list *last = fds_of(&process->looked, task->record.id);

		usual->n = 0;
		vec_each(seen, last)
			*vec_add(usual) = *seen;
	}
	if (task->record.pid == task->record.tid && process->child.ns > off->start_ns &&
	    is_interruptible(sight))
		return process->child;

	const fd_list *usual = index_find(process->usual, &off->site, sizeof(off->site));

	if (!sight_has_descriptor(sight))
		return usual ? find_peer(peers, process->pid, usual->at, usual->n, end_ns)
			     : (struct presence){ 0 };
	/* The shim has told which it is. The first wait at each site is worth a late look. */
	if (!usual) {
		*vec_add(fds_of(&process->usual, off->site)) = fd;
		channels_look(&peers->channels, process->pid, fd);
	}
	return find_peer(peers, process->pid, &fd, 1, end_ns);
}

void peers_explain(struct peers *peers, const struct task *task, const struct sight *sight,
		   struct record_wait *off)
{
	if (off->kind == WAIT_PREEMPTED || off->waker_source != WAKE_UNTRACED)
		return;

	struct presence waker = find_waker(peers, process_of(peers, task), task, sight, off);

	if (waker.ns <= off->start_ns || waker.thread == task->record.id)
		return;
	wait_set_waker(off, (struct record_waker){ WAKE_THREAD, waker.thread, .site = waker.site },
		       waker.ns);
}

void peers_free(struct peers *peers)
{
	TABLE_FREE(peers->by_pid, free_process);
	channels_free(&peers->channels);
	vec_free(&peers->ended);
	free(peers);
}
