#include "sampler/names/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/jit/parser.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/mapping.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/names/jit_source.h"
#include "sampler/names/namer.h"

#define POLL_INTERVAL_NS (20 * NS_PER_MS)
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS) /* files are stamped with a coarse clock */

/* One with anonymous code. */
struct process {
	uint32_t pid, own_pid; /* the second is in its own namespace */
	char *root;            /* as in a mapping_source */
	bool shares_tmp;       /* if so, its map is still in reach once it has ended */
	bool has_parents_code;
	VEC(struct jit_source *) sources;
	UT_hash_handle hh;
};

struct jit {
	struct namer *namer;
	int64_t start_realtime_ns, polled_ns;
	struct process *processes;
	int failure;
	struct error err;
};

struct jit *jit_start(struct namer *namer)
{
	struct jit *jit = NEW(struct jit);

	*jit = (struct jit){ .namer = namer,
			     .start_realtime_ns = clock_ns(CLOCK_REALTIME),
			     .polled_ns = time_namespace_kernel_ns() };
	return jit;
}

static bool is_before_start(const struct jit *jit, int64_t seconds, int64_t nanoseconds)
{
	return seconds * NS_PER_S + nanoseconds < jit->start_realtime_ns - FILE_TIME_SLACK_NS;
}

/* Opens the file now at a path, if it is new and was written lately. */
static void follow(struct jit *jit, struct process *process, const char *path)
{
	struct stat file;

	if (lstat(path, &file) < 0 ||
	    is_before_start(jit, file.st_mtim.tv_sec, file.st_mtim.tv_nsec))
		return;
	vec_each(known, &process->sources)
		if (jit_source_is(*known, &file))
			return;

	struct jit_source *source = jit_source_open(path, process->pid, jit->namer);

	if (source)
		*vec_add(&process->sources) = source;
}

static void poll_process(struct jit *jit, struct process *process)
{
	CLEANUP(freep)
	char *map_path = mem_format("%s" PERF_MAP_FORMAT, process->shares_tmp ? "" : process->root,
				    process->own_pid);

	follow(jit, process, map_path);
	vec_each(source, &process->sources)
		jit_source_read(*source, jit->polled_ns);
}

static bool has_ended(const struct process *process)
{
	return kill((pid_t)process->pid, 0) < 0 && errno == ESRCH;
}

static void end_process(struct jit *jit, struct process *process)
{
	poll_process(jit, process);
	vec_each(source, &process->sources)
		jit->failure = jit_source_close(*source, &jit->err) ?: jit->failure;
	vec_free(&process->sources);
	free(process->root);
	free(process);
}

static struct process *find_process(const struct jit *jit, uint32_t pid)
{
	struct process *process;

	HASH_FIND(hh, jit->processes, &pid, sizeof(pid), process);
	return process;
}

/* The last of a process's ids, which is the one that it knows. */
static uint32_t own_pid(uint32_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/status", pid);
	CLEANUP(freep) char *line = NULL;
	FILE *status = fopen(path, "re");
	size_t size;

	if (!status)
		return pid;
	while (getline(&line, &size, status) > 0)
		if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
			pid = strtoul(strrchr(line, '\t'), NULL, 10);
	fclose(status);
	return pid;
}

static bool shares_tmp(const char *root)
{
	CLEANUP(freep) char *path = mem_format("%s" P_tmpdir, root);
	struct stat theirs, ours;

	return stat(path, &theirs) == 0 && stat(P_tmpdir, &ours) == 0 &&
	       theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

/* Once for each program that the process runs. */
static void look_at_program(struct process *process)
{
	free(process->root);
	process->root = mapping_root(process->pid);
	process->shares_tmp = shares_tmp(process->root);
}

static struct process *add_process(struct jit *jit, uint32_t pid)
{
	struct process *process = find_process(jit, pid);

	if (!process) {
		process = NEW(struct process);
		process->pid = pid;
		process->own_pid = own_pid(pid);
		look_at_program(process);
		HASH_ADD(hh, jit->processes, pid, sizeof(process->pid), process);
	}
	return process;
}

static void follow_dump(struct jit *jit, struct process *process, const char *own_path)
{
	CLEANUP(freep) char *path = mem_format("%s%s", process->root, own_path);

	follow(jit, process, path);
}

static void take_map(struct jit *jit, const struct perf_item *item)
{
	/* A runtime announces its jitdump by mapping it as code. */
	if (fnmatch("/*/jit-+([0-9]).dump", item->map.path, FNM_EXTMATCH) == 0)
		follow_dump(jit, add_process(jit, item->pid), item->map.path);
	else if (maps_is_anonymous(item->map.path) || fnmatch("/memfd:*", item->map.path, 0) == 0)
		add_process(jit, item->pid);
}

static void put_origin(struct jit *jit, struct process *process, uint32_t parent, uint64_t time)
{
	process->has_parents_code = parent != process->pid;
	namer_code(jit->namer, &(struct record_jit_code){ .pid = process->pid,
							  .time_ns = (int64_t)time,
							  .forked_from = parent,
							  .name = "" });
}

/* A child runs the code that it inherited, and compiles into that memory, so it may map none. */
static void take_fork(struct jit *jit, const struct perf_item *item)
{
	const struct process *parent = find_process(jit, item->task.parent_pid);

	if (!parent)
		return;

	struct process *process = add_process(jit, item->pid);

	if (item->pid == item->tid)
		put_origin(jit, process, item->task.parent_pid, item->time);
}

static void take_exec(struct jit *jit, const struct perf_item *item)
{
	struct process *process = find_process(jit, item->pid);

	if (!process)
		return;
	look_at_program(process);
	if (process->has_parents_code)
		put_origin(jit, process, item->pid, item->time);
}

void jit_take(struct jit *jit, const struct perf_item *item)
{
	if (!jit)
		return;
	if (item->kind == PERF_KIND_MAP && item->map.executable)
		take_map(jit, item);
	else if (item->kind == PERF_KIND_FORK)
		take_fork(jit, item);
	else if (item->kind == PERF_KIND_COMM && item->comm.exec)
		take_exec(jit, item);
}

void jit_poll(struct jit *jit)
{
	int64_t now_ns = time_namespace_kernel_ns();
	struct process *process, *next;

	if (!jit || now_ns - jit->polled_ns < POLL_INTERVAL_NS)
		return;
	HASH_ITER(hh, jit->processes, process, next) {
		if (!has_ended(process)) {
			poll_process(jit, process);
		} else {
			HASH_DEL(jit->processes, process);
			end_process(jit, process);
		}
	}
	jit->polled_ns = now_ns;
}

int jit_finish(struct jit *jit, struct error *err)
{
	if (!jit)
		return 0;
#define END_PROCESS(process) end_process(jit, process)
	TABLE_FREE(jit->processes, END_PROCESS);

	int rc = jit->failure;

	if (rc < 0)
		*err = jit->err;
	free(jit);
	return rc;
}
