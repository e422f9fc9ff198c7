#include "sampler/names/jit.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>

#include "interpose/jvm/agent.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/jit/parser.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/mapping.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/names/jit_node_log.h"
#include "sampler/names/jit_source.h"
#include "sampler/names/namer.h"

/* How the first line of a map looks if node or Python wrote it. */
#define SWITCHED_ON_MAP "+([0-9a-fx]) +([0-9a-f]) @(py::|Builtin:|Eval:|JS:|LazyCompile:|Script:)*"
/* Unlike --perf-basic-prof, this leaves no log behind in node 20. */
#define NODE_OPTION "--perf-basic-prof-only-functions"
#define USERS_OPTION "*@(--perf[-_]basic[-_]prof*|-Xperf)"

#define POLL_INTERVAL_NS (20 * NS_PER_MS)
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS) /* files are stamped with a coarse clock */

/* One with anonymous code. */
struct process {
	uint32_t pid, own_pid; /* the second is in its own namespace */
	char *root;            /* as in a mapping_source */
	bool has_parents_code;
	VEC(struct jit_source *) sources;
	bool map_is_ours;
	folder_list folders;
	UT_hash_handle hh;
};

struct variable {
	const char *name;
	char *value; /* NULL if it was not set */
};

struct jit {
	VEC(struct variable) replaced;
	struct namer *namer;
	char *folder; /* where JVMs write */
	bool keep_maps;
	int64_t start_realtime_ns, polled_ns;
	struct process *processes;
	int failure;
	struct error err;
};

static bool asks_for_maps(const char *text)
{
	return text && fnmatch(USERS_OPTION, text, FNM_EXTMATCH) == 0;
}

/* Maps that the user asked for are the user's. */
static bool user_wants_maps(char *const command[])
{
	const char *python = getenv("PYTHONPERFSUPPORT");

	for (char *const *word = command; *word; word++)
		if (asks_for_maps(*word) ||
		    (strcmp(*word, "-X") == 0 && word[1] && strcmp(word[1], "perf") == 0))
			return true;
	return asks_for_maps(getenv("NODE_OPTIONS")) || (python && strtol(python, NULL, 10));
}

static void set_variable(struct jit *jit, const char *name, const char *value)
{
	const char *before = getenv(name);

	*vec_add(&jit->replaced) = (struct variable){ name, before ? mem_string(before) : NULL };
	setenv(name, value, 1);
}

/* So that the next run does not take our settings for the user's. */
static void restore_variables(struct jit *jit)
{
	vec_each(variable, &jit->replaced) {
		if (variable->value)
			setenv(variable->name, variable->value, 1);
		else
			unsetenv(variable->name);
		free(variable->value);
	}
	vec_free(&jit->replaced);
}

static void switch_runtimes_on(struct jit *jit)
{
	const char *node = getenv("NODE_OPTIONS");
	CLEANUP(freep) char *options = mem_format("%s " NODE_OPTION, node ? node : "");

	if (!asks_for_maps(node))
		set_variable(jit, "NODE_OPTIONS", node ? options : NODE_OPTION);
	set_variable(jit, "PYTHONPERFSUPPORT", "1");
	set_variable(jit, AGENT_FOLDER_VARIABLE, jit->folder);
}

int jit_start(struct namer *namer, char *const command[], struct jit **out, struct error *err)
{
	char folder[] = P_tmpdir "/scaler-jit-XXXXXX";

	if (!mkdtemp(folder))
		return error_from_errno(err, "--jit cannot create a folder in " P_tmpdir);
	*out = NEW(struct jit);
	**out = (struct jit){ .namer = namer,
			      .folder = mem_string(folder),
			      .keep_maps = user_wants_maps(command),
			      .start_realtime_ns = clock_ns(CLOCK_REALTIME),
			      .polled_ns = time_namespace_kernel_ns() };
	switch_runtimes_on(*out);
	return 0;
}

/* The source for the file now at a path, opened if it is new; NULL if none was written lately. */
static struct jit_source *follow(struct jit *jit, struct process *process, const char *path)
{
	struct stat file;

	if (lstat(path, &file) < 0 || file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec <
					      jit->start_realtime_ns - FILE_TIME_SLACK_NS)
		return NULL;
	vec_each(known, &process->sources)
		if (jit_source_is(*known, &file))
			return *known;

	struct jit_source *source = jit_source_open(path, process->pid, jit->namer);

	if (source)
		*vec_add(&process->sources) = source;
	return source;
}

/* Files are unlinked as soon as both sides have them open, in case the recorder is killed. */
static void poll_process(struct jit *jit, struct process *process)
{
	CLEANUP(freep)
	char *dump_path =
		mem_format("%s" AGENT_DUMP_FORMAT, process->root, jit->folder, process->own_pid);
	CLEANUP(freep)
	char *map_path = mem_format("%s" PERF_MAP_FORMAT, process->root, process->own_pid);
	struct jit_source *map = follow(jit, process, map_path);

	if (map && !jit->keep_maps && jit_source_begins(map, SWITCHED_ON_MAP)) {
		process->map_is_ours = true;
		unlink(map_path);
	}
	if (follow(jit, process, dump_path))
		unlink(dump_path);
	vec_each(source, &process->sources)
		jit_source_read(*source, jit->polled_ns);
}

static void end_process(struct jit *jit, struct process *process)
{
	poll_process(jit, process);
	vec_each(source, &process->sources)
		jit->failure = jit_source_close(*source, &jit->err) ?: jit->failure;
	vec_free(&process->sources);
	if (process->map_is_ours)
		node_log_remove(&process->folders, process->own_pid);
	node_log_free(&process->folders);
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

/* Called when code or a thread appears, which is also when node starts a log. */
static struct process *add_process(struct jit *jit, uint32_t pid)
{
	struct process *process = find_process(jit, pid);

	if (!process) {
		process = NEW(struct process);
		process->pid = pid;
		process->own_pid = own_pid(pid);
		process->root = mapping_root(pid);
		HASH_ADD(hh, jit->processes, pid, sizeof(process->pid), process);
	}
	node_log_note_folder(&process->folders, pid);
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
	if (!find_process(jit, item->task.parent_pid))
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
	free(process->root);
	process->root = mapping_root(item->pid);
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
		if (kill((pid_t)process->pid, 0) == 0 || errno != ESRCH) {
			poll_process(jit, process);
		} else {
			HASH_DEL(jit->processes, process);
			end_process(jit, process);
		}
	}
	jit->polled_ns = now_ns;
}

static void remove_folder(const char *folder)
{
	CLEANUP(freep) char *pattern = mem_format("%s/[0-9]*", folder);
	glob_t left = { 0 };

	glob(pattern, 0, NULL, &left);
	for (size_t i = 0; i < left.gl_pathc; i++)
		unlink(left.gl_pathv[i]);
	globfree(&left);
	rmdir(folder);
}

int jit_finish(struct jit *jit, struct error *err)
{
	if (!jit)
		return 0;
#define END_PROCESS(process) end_process(jit, process)
	TABLE_FREE(jit->processes, END_PROCESS);
	remove_folder(jit->folder);
	restore_variables(jit);

	int rc = jit->failure;

	if (rc < 0)
		*err = jit->err;
	free(jit->folder);
	free(jit);
	return rc;
}
