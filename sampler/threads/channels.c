#include "sampler/threads/channels.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/hashmap.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "sampler/threads/socket_peers.h"

/* In place of a FIFO's device. */
enum {
	ON_PIPE = -1,
	ON_SOCKET = -2,
	ON_EVENTFD = -3,
	ON_SIGNALFD = -4,
};

/* One end of a channel. A descriptor that is open both ways is two. */
struct end {
	int64_t device;
	uint64_t inode;
	uint64_t writes;
};

struct held_end {
	int64_t fd;
	struct end end;
};

/* A connection that a process was seen to wait for. */
struct connection {
	uint64_t inode, peer; /* the peer is 0 until one is found */
};

/* A process. */
struct holder {
	int64_t pid;
	VEC(struct held_end) ends; /* by descriptor */
	struct index *connections; /* by descriptor */
	bool stale;
	bool ended, forgettable;
	UT_hash_handle hh;
};

static struct holder *find_holder(const struct channels *channels, int64_t pid)
{
	struct holder *holder;

	HASH_FIND(hh, channels->by_pid, &pid, sizeof(pid), holder);
	return holder;
}

static void free_holder(struct holder *holder)
{
	vec_free(&holder->ends);
	index_free(&holder->connections, free);
	free(holder);
}

static void free_pids(void *list)
{
	vec_free((pid_list *)list);
	free(list);
}

void channels_changed(struct channels *channels, int64_t pid)
{
	struct holder *holder = find_holder(channels, pid);

	if (!holder) {
		holder = NEW(struct holder);
		holder->pid = pid;
		HASH_ADD(hh, channels->by_pid, pid, sizeof(pid), holder);
	}
	holder->stale = true;
	holder->ended = holder->forgettable = false;
}

void channels_ended(struct channels *channels, int64_t pid)
{
	struct holder *holder = find_holder(channels, pid);

	if (holder && holder->ends.n) {
		holder->ended = true;
	} else if (holder) {
		HASH_DEL(channels->by_pid, holder);
		free_holder(holder);
	}
}

/* All eventfds have one inode. */
static uint64_t eventfd_id(int64_t pid, int fd)
{
	static const char key[] = "eventfd-id:";
	CLEANUP(freep) char *path = mem_format("/proc/%" PRId64 "/fdinfo/%d", pid, fd);
	FILE *info = fopen(path, "re");
	uint64_t id = 0;
	char line[128];

	if (!info)
		return 0;
	while (fgets(line, sizeof(line), info))
		if (!strncmp(line, key, strlen(key)))
			id = strtoull(line + strlen(key), NULL, 10) + 1;
	fclose(info);
	return id;
}

static char *link_of(int64_t pid, int fd)
{
	return mem_format("/proc/%" PRId64 "/fd/%d", pid, fd);
}

/* Its inode is 0 if it is no channel. A file's `statx` must not wait for a network. */
static struct end identify(const char *link, int64_t pid, int fd)
{
	char target[32] = "";
	struct statx file;

	if (readlink(link, target, sizeof(target) - 1) <= 0)
		return (struct end){ 0 };

	uint64_t inode = strtoull(target + strcspn(target, "0123456789"), NULL, 10);

	if (!strncmp(target, "pipe:", strlen("pipe:")))
		return (struct end){ ON_PIPE, .inode = inode };
	if (!strncmp(target, "socket:", strlen("socket:")))
		return (struct end){ ON_SOCKET, .inode = inode };
	if (!strcmp(target, "anon_inode:[eventfd]"))
		return (struct end){ ON_EVENTFD, .inode = eventfd_id(pid, fd) };
	if (!strcmp(target, "anon_inode:[signalfd]"))
		return (struct end){ .device = ON_SIGNALFD };
	if (*target != '/' ||
	    statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) < 0 ||
	    !S_ISFIFO(file.stx_mode))
		return (struct end){ 0 };
	return (struct end){ (int64_t)makedev(file.stx_dev_major, file.stx_dev_minor),
			     .inode = file.stx_ino };
}

/* The link's own mode tells which ways the descriptor is open. */
static void add_ends(struct holder *holder, int fd)
{
	CLEANUP(freep) char *link = link_of(holder->pid, fd);
	struct held_end held = { fd, identify(link, holder->pid, fd) };
	struct stat status;

	if (!held.end.inode || lstat(link, &status) < 0)
		return;
	for (held.end.writes = 0; held.end.writes < 2; held.end.writes++)
		if (status.st_mode & (held.end.writes ? S_IWUSR : S_IRUSR))
			*vec_add(&holder->ends) = held;
}

/* They come in order. A process that has just ended lists none, and keeps what it had. */
static void read_table(struct holder *holder)
{
	CLEANUP(freep) char *path = mem_format("/proc/%" PRId64 "/fd", holder->pid);
	DIR *folder = opendir(path);
	size_t count = 0;

	holder->stale = false;
	if (!folder)
		return;
	for (const struct dirent *entry; count < FD_SETSIZE && (entry = readdir(folder));) {
		if (*entry->d_name == '.')
			continue;
		if (!count++)
			holder->ends.n = 0;
		add_ends(holder, (int)strtol(entry->d_name, NULL, 10));
	}
	closedir(folder);
}

static void index_ends(struct channels *channels, const struct holder *holder)
{
	vec_each(held, &holder->ends) {
		void **slot = index_slot(&channels->ends, &held->end, sizeof(held->end));
		pid_list *pids = *slot ?: (*slot = NEW(pid_list));

		if (!pids->n || pids->at[pids->n - 1] != holder->pid)
			*vec_add(pids) = holder->pid;
	}
}

static bool is_any_stale(const struct channels *channels)
{
	for (const struct holder *holder = channels->by_pid; holder; holder = holder->hh.next)
		if (holder->stale && !holder->ended)
			return true;
	return false;
}

/* Those that the ration does not reach stay stale, and have their turn next time. */
static void refresh(struct channels *channels)
{
	struct holder *holder, *next;

	if (!ration_allows(&channels->tables) || !is_any_stale(channels))
		return;

	int64_t began_ns = ration_clock_ns();

	index_free(&channels->ends, free_pids);
	HASH_ITER(hh, channels->by_pid, holder, next) {
		if (holder->forgettable) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): misreads uthash */
			HASH_DEL(channels->by_pid, holder);
			free_holder(holder);
			continue;
		}
		holder->forgettable = holder->ended;
		if (holder->stale && !holder->ended &&
		    ration_clock_ns() - began_ns < RATION_BURST_NS)
			read_table(holder);
		index_ends(channels, holder);
	}
	ration_spend(&channels->tables, began_ns);
}

static const struct held_end *find_end(const struct holder *holder, int fd)
{
	size_t after = holder ? count_upto(&holder->ends, .fd, fd) : 0;

	return after && holder->ends.at[after - 1].fd == fd ? &holder->ends.at[after - 1] : NULL;
}

/* For a channel that is new: whoever holds its other end has opened that since the last reading. */
static void suspect_all(struct channels *channels)
{
	for (struct holder *holder = channels->by_pid; holder; holder = holder->hh.next)
		holder->stale = true;
}

/* A listening socket has no peer, and nor has a connection until it is accepted. */
static bool connect_socket(struct channels *channels, struct holder *holder, int fd,
			   const char *link, uint64_t inode)
{
	void **slot = index_slot(&holder->connections, &fd, sizeof(fd));
	struct connection *connection = *slot ?: (*slot = NEW(struct connection));

	if (connection->inode != inode)
		*connection = (struct connection){ .inode = inode };
	if (!connection->peer && ration_allows(&channels->sockets)) {
		int64_t began_ns = ration_clock_ns();

		connection->peer = socket_peer(link, inode);
		ration_spend(&channels->sockets, began_ns);
		if (connection->peer)
			suspect_all(channels);
	}
	return connection->peer;
}

enum channel_look channels_look(struct channels *channels, int64_t pid, int fd)
{
	CLEANUP(freep) char *link = link_of(pid, fd);
	struct holder *holder = find_holder(channels, pid);
	const struct held_end *known = find_end(holder, fd);

	if (!holder || fd >= FD_SETSIZE)
		return CHANNEL_NONE;

	struct end end = identify(link, pid, fd);

	if (end.device == ON_SIGNALFD)
		return CHANNEL_SIGNALS;
	if (end.device == ON_SOCKET && !connect_socket(channels, holder, fd, link, end.inode))
		return CHANNEL_NONE;
	if (end.inode && (!known || known->end.inode != end.inode))
		suspect_all(channels);
	holder->stale |= known && !end.inode;
	if (end.inode || known)
		refresh(channels);
	return end.inode ? CHANNEL_FOUND : CHANNEL_NONE;
}

const pid_list *channels_peers(const struct channels *channels, int64_t pid, int fd)
{
	const struct holder *holder = find_holder(channels, pid);
	const struct held_end *held = find_end(holder, fd);

	if (!held)
		return NULL;

	const struct connection *connection = index_find(holder->connections, &fd, sizeof(fd));
	struct end other = held->end;

	if (other.device == ON_SOCKET)
		other.inode = connection && connection->inode == other.inode ? connection->peer : 0;
	/* Of one that is open both ways, it is most often the reading that waits. */
	if (held == holder->ends.at || held[-1].fd != fd)
		other.writes = !other.writes;
	return index_find(channels->ends, &other, sizeof(other));
}

void channels_free(struct channels *channels)
{
	TABLE_FREE(channels->by_pid, free_holder);
	index_free(&channels->ends, free_pids);
}
