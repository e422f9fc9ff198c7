#include "sampler/arena/porter.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/symbols/mapping.h"
#include "sampler/arena/sharing.h"

#define PATIENCE_NS (10 * NS_PER_S) /* for a program to be loaded; a door keeps its namespace */
#define BELL_MS 1                   /* how often it is listened for while doors are open */
#define RECENT_PIDS 32

struct waiting {
	union door_knock *place, knock;
};

struct porter {
	const struct sharing *sharing;
	struct door_knocks *shared;
	pthread_t thread;
	bool stopping;
	size_t n_waiting, open;
	struct waiting waiting[DOOR_KNOCKS];
	struct pollfd doors[DOOR_KNOCKS];
	int64_t closing_ns[DOOR_KNOCKS];
};

/* The number of the socket that a process has open as `fd`, or 0. */
static uint32_t socket_at(long pid, int fd)
{
	static const char prefix[] = "socket:[";
	char path[64], link[64] = "";

	snprintf(path, sizeof(path), "/proc/%ld/fd/%d", pid, fd);
	if (readlink(path, link, sizeof(link) - 1) < 0 ||
	    strncmp(link, prefix, strlen(prefix)) != 0)
		return 0;
	return (uint32_t)strtoull(link + strlen(prefix), NULL, 10);
}

/* The same for a file. Another program's may be on a server that has stopped answering. */
static uint32_t file_at(long pid, int fd)
{
	CLEANUP(freep) char *link = mem_format("/proc/%ld/fd/%d", pid, fd);
	struct statx status;

	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0 ||
	    !S_ISREG(status.stx_mode))
		return 0;
	return (uint32_t)status.stx_ino;
}

static long newest_pid(void)
{
	CLEANUP(fd_closep) int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *last = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ' ') : NULL;

	return last ? strtol(last, NULL, 10) : 0;
}

/* The knock is untrusted, and could name anyone's socket. */
static bool is_door(const struct porter *porter, int fd, uint32_t door)
{
	struct sockaddr_un is = { 0 }, wanted = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(is);

	snprintf(wanted.sun_path + 1, sizeof(wanted.sun_path) - 1, "%s-%u", porter->sharing->name,
		 door);
	return getsockname(fd, (struct sockaddr *)&is, &size) == 0 &&
	       memcmp(&is, &wanted, sizeof(is)) == 0;
}

static void take_door(struct porter *porter, long pid, union door_knock knock)
{
	CLEANUP(fd_closep) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	int fd = (int)syscall(SYS_pidfd_getfd, process, knock.fd, 0);

	if (fd < 0 || !is_door(porter, fd, knock.door)) {
		fd_closep(&fd);
		return;
	}
	porter->closing_ns[porter->open] = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	porter->doors[porter->open++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void dismiss(struct porter *porter, size_t index)
{
	struct waiting done = porter->waiting[index];

	porter->waiting[index] = porter->waiting[--porter->n_waiting];
	__atomic_compare_exchange_n(&done.place->word, &done.knock.word, 0, false, __ATOMIC_RELEASE,
				    __ATOMIC_RELAXED);
	__atomic_add_fetch(&porter->shared->heard, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &done.place->door, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
	syscall(SYS_futex, &porter->shared->heard, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Processes that knock together mostly use one descriptor, so that takes one look. */
static void visit(struct porter *porter, long pid)
{
	int fd = INT32_MIN;
	uint32_t inode = 0;

	for (size_t i = porter->n_waiting; pid > 0 && i-- > 0;) {
		union door_knock knock = porter->waiting[i].knock;

		if (knock.fd != fd)
			inode = knock.fd < 0 ? file_at(pid, ~knock.fd) : socket_at(pid, knock.fd);
		fd = knock.fd;
		if (inode != knock.door)
			continue;
		if (fd < 0)
			mapping_keep(pid, ~fd);
		else
			take_door(porter, pid, knock);
		dismiss(porter, i);
	}
}

/* A process does not know its id outside its PID namespace. It is usually among the newest. */
static void find_knockers(struct porter *porter)
{
	long newest = newest_pid();

	for (long pid = newest; pid > newest - RECENT_PIDS; pid--)
		visit(porter, pid);
	DIR *folder = porter->n_waiting ? opendir("/proc") : NULL;

	for (const struct dirent *entry; folder && porter->n_waiting && (entry = readdir(folder));)
		visit(porter, strtol(entry->d_name, NULL, 10));
	if (folder)
		closedir(folder);
}

static void take_knocks(struct porter *porter)
{
	for (size_t i = 0; i < DOOR_KNOCKS && porter->open + porter->n_waiting < DOOR_KNOCKS; i++) {
		union door_knock *place = &porter->shared->knocks[i];
		union door_knock knock = { .word = __atomic_load_n(&place->word,
								   __ATOMIC_ACQUIRE) };

		if (knock.word)
			porter->waiting[porter->n_waiting++] = (struct waiting){ place, knock };
	}
	if (porter->n_waiting)
		find_knockers(porter);
	while (porter->n_waiting)
		dismiss(porter, 0);
}

static void answer_doors(struct porter *porter)
{
	poll(porter->doors, porter->open, BELL_MS);

	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = porter->open; i-- > 0;) {
		const struct pollfd *door = &porter->doors[i];

		if (!(door->revents && sharing_answer(porter->sharing, door->fd)) &&
		    now_ns < porter->closing_ns[i])
			continue;
		close(door->fd);
		porter->doors[i] = porter->doors[--porter->open];
		porter->closing_ns[i] = porter->closing_ns[porter->open];
	}
}

static void *attend(void *argument)
{
	struct porter *porter = argument;

	for (;;) {
		uint32_t bell = __atomic_load_n(&porter->shared->bell, __ATOMIC_ACQUIRE);

		if (__atomic_load_n(&porter->stopping, __ATOMIC_RELAXED))
			return NULL;
		take_knocks(porter);
		if (porter->open)
			answer_doors(porter);
		else
			syscall(SYS_futex, &porter->shared->bell, FUTEX_WAIT, bell, NULL, NULL, 0);
	}
}

static uint64_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

struct porter *porter_start(const struct sharing *sharing)
{
	CLEANUP(freep) struct porter *porter = NEW(struct porter);

	porter->sharing = sharing;
	porter->shared = &sharing->arena->doors;
	porter->shared->began_ns = clock_ns(CLOCK_REALTIME_COARSE);
	porter->shared->root = inode_of("/");
	porter->shared->mounts = inode_of(DOOR_MOUNTS);

	bool started = pthread_create(&porter->thread, NULL, attend, porter) == 0;

	porter->shared->attended = started;
	return started ? TAKE(porter) : NULL;
}

void porter_stop(struct porter *porter)
{
	if (!porter)
		return;
	porter->shared->attended = false;
	__atomic_store_n(&porter->stopping, true, __ATOMIC_RELAXED);
	__atomic_add_fetch(&porter->shared->bell, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &porter->shared->bell, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
	pthread_join(porter->thread, NULL);
	while (porter->open)
		close(porter->doors[--porter->open].fd);
	free(porter);
}
