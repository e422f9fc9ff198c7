#include "sampler/arena/porter.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "sampler/arena/sharing.h"

#define PATIENCE_NS (10 * NS_PER_S) /* for a program to be loaded; a door keeps its namespace */
#define BELL_MS 1                   /* how often it is listened for while doors are open */
#define RECENT_PIDS 32

struct porter {
	const struct sharing *sharing;
	struct door_knocks *shared;
	pthread_t thread;
	bool stopping;
	size_t open;
	struct pollfd doors[DOOR_KNOCKS];
	int64_t closing_ns[DOOR_KNOCKS];
};

static bool holds(long pid, union door_knock knock)
{
	char path[64], link[64] = "";

	snprintf(path, sizeof(path), "/proc/%ld/fd/%d", pid, knock.fd);
	return readlink(path, link, sizeof(link) - 1) > 0 &&
	       strncmp(link, "socket:[", strlen("socket:[")) == 0 &&
	       (uint32_t)strtoull(link + strlen("socket:["), NULL, 10) == knock.door;
}

static long newest_pid(void)
{
	CLEANUP(fd_closep) int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *last = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ' ') : NULL;

	return last ? strtol(last, NULL, 10) : 0;
}

/* A process does not know its id outside its PID namespace. It is usually among the newest. */
static long find_holder(union door_knock knock)
{
	long newest = newest_pid(), found = 0;

	for (long pid = newest; pid > 0 && pid > newest - RECENT_PIDS; pid--)
		if (holds(pid, knock))
			return pid;
	DIR *folder = opendir("/proc");

	for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
		long pid = strtol(entry->d_name, NULL, 10);

		found = pid > 0 && holds(pid, knock) ? pid : 0;
	}
	if (folder)
		closedir(folder);
	return found;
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

static void take_door(struct porter *porter, union door_knock knock)
{
	CLEANUP(fd_closep) int process = (int)syscall(SYS_pidfd_open, find_holder(knock), 0);
	int fd = (int)syscall(SYS_pidfd_getfd, process, knock.fd, 0);

	if (fd < 0 || !is_door(porter, fd, knock.door)) {
		fd_closep(&fd);
		return;
	}
	porter->closing_ns[porter->open] = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	porter->doors[porter->open++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void take_knocks(struct porter *porter)
{
	for (size_t i = 0; i < DOOR_KNOCKS && porter->open < DOOR_KNOCKS; i++) {
		union door_knock *shared = &porter->shared->knocks[i];
		union door_knock knock = { .word = __atomic_load_n(&shared->word,
								   __ATOMIC_ACQUIRE) };

		if (!knock.word)
			continue;
		take_door(porter, knock);
		__atomic_compare_exchange_n(&shared->word, &knock.word, 0, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED);
		syscall(SYS_futex, &shared->door, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
	}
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

struct porter *porter_start(const struct sharing *sharing)
{
	CLEANUP(freep) struct porter *porter = NEW(struct porter);

	porter->sharing = sharing;
	porter->shared = &sharing->arena->doors;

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
