#include "sampler/launch/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/mapping.h"
#include "lib/symbols/symbols.h"
#include "sampler/perf/cpus.h"

#define COMMAND_MAX 65536
#define STATUS_MAX 16384
#define YAMA_NOBODY 3 /* the ptrace_scope that refuses root too */

/* Returns the length of the text, which is 0 on failure. */
static size_t read_text(pid_t id, const char *name, char *text, size_t size)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/task/%d/%s", id, id, name);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);

	length = length < 0 ? 0 : length;
	text[length] = '\0';
	return length;
}

/* The letter that ps shows; X if the thread is gone. */
static int state_of(pid_t tid)
{
	char text[128];
	const char *name_end =
		read_text(tid, "stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

	return name_end && name_end[1] ? name_end[2] : 'X';
}

bool running_is_blocked(pid_t tid)
{
	return !strchr("RXZ", state_of(tid));
}

tid_list running_threads(pid_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	tid_list threads = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0 && !strchr("XZ", state_of(tid)))
			*vec_add(&threads) = tid;
	}
	if (folder)
		closedir(folder);
	return threads;
}

long running_status(pid_t id, const char *label)
{
	char status[STATUS_MAX];
	const char *line =
		read_text(id, "status", status, sizeof(status)) ? strstr(status, label) : NULL;

	return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

static bool is_alive(pid_t pid)
{
	tid_list threads = running_threads(pid);

	free(threads.at);
	return threads.n;
}

/* 0 or -errno. The kernel asks as it opens the file whether this user may look. */
static int try_file(pid_t pid, const char *name)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/%s", pid, name);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : 0;
}

static int refuse_look(pid_t pid, int code, struct error *err)
{
	long owner = running_status(pid, "\nUid:");

	if (!geteuid())
		return error_set(err, code,
				 "cannot look into process %d (%s); root needs CAP_SYS_PTRACE for "
				 "that, which docker run --cap-add SYS_PTRACE gives",
				 pid, strerror(-code));
	if (owner != (long)geteuid())
		return error_set(err, code,
				 "process %d belongs to another user (uid %ld); run this as that "
				 "user, or with sudo",
				 pid, owner);
	return error_set(err, code,
			 "process %d has other privileges than its user, or has made itself not "
			 "dumpable; run this with sudo",
			 pid);
}

int running_check(pid_t pid, struct error *err)
{
	int rc = try_file(pid, "maps");
	long leader = running_status(pid, "\nTgid:");

	if (!is_alive(pid))
		return error_set(err, -ESRCH, "there is no process %d", pid);
	if (leader != pid)
		return error_set(err, -EINVAL, "%d is a thread; give its process: -p %ld", pid,
				 leader);
	return rc < 0 ? refuse_look(pid, rc, err) : 0;
}

int running_check_memory(pid_t pid, struct error *err)
{
	int rc = try_file(pid, "mem");
	long scope = kernel_number("/proc/sys/kernel/yama/ptrace_scope", 0);

	if (rc != -EACCES && rc != -EPERM)
		return 0;
	if (scope >= YAMA_NOBODY)
		return error_set(err, rc,
				 "Yama lets nobody read a process (kernel.yama.ptrace_scope is "
				 "%ld), and only a reboot with a lower value changes that",
				 scope);
	if (scope > 0 && geteuid())
		return error_set(err, rc,
				 "Yama keeps this user from reading process %d "
				 "(kernel.yama.ptrace_scope is %ld); run this with sudo, or allow "
				 "it with: sudo sysctl kernel.yama.ptrace_scope=0",
				 pid, scope);
	return refuse_look(pid, rc, err);
}

bool tid_list_has(const tid_list *list, pid_t id)
{
	vec_each(member, list)
		if (*member == id)
			return true;
	return false;
}

struct kinship {
	pid_t pid, parent;
};

tid_list running_family(const tid_list *named, size_t *refused)
{
	VEC(struct kinship) all = { 0 };
	tid_list family = { 0 };
	DIR *folder = opendir("/proc");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid() && !tid_list_has(named, pid))
			*vec_add(&all) =
				(struct kinship){ pid, (pid_t)running_status(pid, "\nPPid:") };
	}
	if (folder)
		closedir(folder);
	vec_each(pid, named)
		*vec_add(&family) = *pid;
	*refused = 0;
	for (size_t i = 0; i < family.n; i++) {
		vec_each(other, &all) {
			if (other->parent != family.at[i] || !is_alive(other->pid))
				continue;
			if (try_file(other->pid, "maps") == 0)
				*vec_add(&family) = other->pid;
			else
				++*refused;
		}
	}
	vec_free(&all);
	return family;
}

char **running_command(pid_t pid)
{
	CLEANUP(freep) char *text = mem_zeroed(COMMAND_MAX, 1);
	size_t size = read_text(pid, "cmdline", text, COMMAND_MAX) + 1, count = 0;
	char **words = mem_zeroed(1, (size + 1) * sizeof(*words) + size);
	char *copy = memcpy(words + size + 1, text, size);

	for (char *word = copy; word < copy + size; word += strlen(word) + 1)
		if (*word)
			words[count++] = word;
	return words;
}

/* False unless the line is of code. */
static bool parse_map(char *line, struct perf_item *item)
{
	char *at;
	uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);

	if (strlen(at) < strlen(" r-xp ") || at[3] != 'x')
		return false;
	item->map.start = start;
	item->map.size = end - start;
	item->map.offset = strtoull(at + strlen(" r-xp "), &at, 16);
	item->map.inode = strtoull(at + 1 + strcspn(at + 1, " "), NULL, 10); /* after the device */
	item->map.executable = true;
	at[strcspn(at, "\n")] = '\0';
	item->map.path = strpbrk(at, "/[") ?: "//anon";
	*item->map.build_id = '\0';
	return strcmp(item->map.path, "[vsyscall]") != 0;
}

/* The first map must be of the executable, as it is after an exec. */
static void describe_maps(pid_t pid, pid_t tid, bool of_executable,
			  void (*take)(struct perf_item *, void *), void *context)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/maps", tid);
	CLEANUP(freep) char *link = mem_format("/proc/%d/exe", tid);
	CLEANUP(freep) char *line = NULL;
	char executable[PATH_MAX] = "";
	struct perf_item item = { PERF_KIND_MAP, pid, .tid = pid };
	FILE *maps =
		readlink(link, executable, sizeof(executable) - 1) > 0 ? fopen(path, "re") : NULL;
	size_t size;

	while (maps && getline(&line, &size, maps) > 0) {
		if (!parse_map(line, &item))
			continue;

		CLEANUP(freep)
		char *moved = maps_is_anonymous(item.map.path)
				      ? mapping_moved_from(tid, item.map.start, &item.map.offset)
				      : NULL;

		if (moved) {
			item.map.path = moved;
			item.map.inode = 0;
		}
		if (!strcmp(item.map.path, executable) != of_executable)
			continue;
		/* In a container the path may be that of another file here. */
		CLEANUP(freep) char *own = mem_format("/proc/%d/root%s", tid, item.map.path);
		char build_id[BUILD_ID_TEXT_SIZE];

		symbols_build_id(own, build_id);
		snprintf(item.map.build_id, sizeof(item.map.build_id), "%.40s", build_id);
		take(&item, context);
	}
	if (maps)
		fclose(maps);
}

static void describe_thread(pid_t pid, pid_t tid, void (*take)(struct perf_item *, void *),
			    void *context)
{
	bool first = tid == pid;
	pid_t parent = first ? (pid_t)running_status(pid, "\nPPid:") : pid;
	char name[32];
	size_t length = read_text(tid, "comm", name, sizeof(name));

	name[length - !!length] = '\0';
	take(&(struct perf_item){ PERF_KIND_FORK, pid, tid,
				  .task = { MAX(parent, 0), first ? 0 : pid } },
	     context);
	/* As an exec, so that it keeps none of its parent's maps. */
	take(&(struct perf_item){ PERF_KIND_COMM, pid, tid,
				  .comm = { .name = name, .exec = first } },
	     context);
}

void running_describe(pid_t pid, const tid_list *threads,
		      void (*take)(struct perf_item *item, void *context), void *context)
{
	describe_thread(pid, pid, take, context);
	describe_maps(pid, threads->at[0], true, take, context);
	describe_maps(pid, threads->at[0], false, take, context);
	vec_each(tid, threads)
		if (*tid != pid)
			describe_thread(pid, *tid, take, context);
	if (threads->at[0] != pid) /* it has called pthread_exit */
		take(&(struct perf_item){ PERF_KIND_EXIT, pid, .tid = pid }, context);
}
