#include "sampler/threads/channels.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/stat.h>

#include "lib/base/hashmap.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "sampler/arena/time_namespace.h"

/* Reading the tables takes at most 1 part in this of the time. */
#define COST_FACTOR 200
/* Of unused ration that is kept. It buys 10 ms, which is one turn of the recorder. */
#define BURST_NS (2 * NS_PER_S)

/* One end of a channel. A FIFO that is open both ways is two. */
struct end {
	uint64_t device, inode;
	uint64_t writes;
};

struct held_end {
	int64_t fd;
	struct end end;
};

/* A process. */
struct holder {
	int64_t pid;
	VEC(struct held_end) ends; /* by descriptor */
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

/* A link's text spares a `stat` of the file, which may hang on a network's file system. */
static bool identify(int folder, const char *link, struct end *end)
{
	static const char pipe[] = "pipe:[";
	char target[32] = "";

	if (readlinkat(folder, link, target, sizeof(target) - 1) <= 0)
		return false;
	if (!strncmp(target, pipe, strlen(pipe))) {
		*end = (struct end){ .inode = strtoull(target + strlen(pipe), NULL, 10) };
		return true;
	}

	struct statx file;

	if (*target != '/' ||
	    statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) < 0 ||
	    !S_ISFIFO(file.stx_mode))
		return false;
	*end = (struct end){ (uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor, file.stx_ino,
			     false };
	return true;
}

/* The link's own mode tells which ways the descriptor is open. */
static void add_ends(struct holder *holder, int folder, const char *link)
{
	struct held_end held = { .fd = strtol(link, NULL, 10) };
	struct stat status;

	if (!identify(folder, link, &held.end) ||
	    fstatat(folder, link, &status, AT_SYMLINK_NOFOLLOW) < 0)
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
		add_ends(holder, dirfd(folder), entry->d_name);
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
	int64_t began_ns = time_namespace_kernel_ns();
	struct holder *holder, *next;

	if (began_ns < channels->next_read_ns || !is_any_stale(channels))
		return;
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
		    time_namespace_kernel_ns() - began_ns < BURST_NS / COST_FACTOR)
			read_table(holder);
		index_ends(channels, holder);
	}
	channels->next_read_ns = MAX(channels->next_read_ns, began_ns - BURST_NS) +
				 COST_FACTOR * (time_namespace_kernel_ns() - began_ns);
}

static const struct held_end *find_end(const struct holder *holder, int fd)
{
	size_t after = holder ? count_upto(&holder->ends, .fd, fd) : 0;

	return after && holder->ends.at[after - 1].fd == fd ? &holder->ends.at[after - 1] : NULL;
}

bool channels_look(struct channels *channels, int64_t pid, int fd)
{
	CLEANUP(freep) char *link = mem_format("/proc/%" PRId64 "/fd/%d", pid, fd);
	struct holder *holder = find_holder(channels, pid);
	const struct held_end *known = find_end(holder, fd);
	struct end end = { 0 };

	if (!holder || fd >= FD_SETSIZE)
		return false;

	bool is_channel = identify(AT_FDCWD, link, &end);

	/* Whoever holds its other end has opened that since the last reading too. */
	if (is_channel && (!known || known->end.inode != end.inode))
		for (struct holder *other = channels->by_pid; other; other = other->hh.next)
			other->stale = true;
	holder->stale |= known && !is_channel;
	if (is_channel || known)
		refresh(channels);
	return is_channel;
}

const pid_list *channels_peers(const struct channels *channels, int64_t pid, int fd)
{
	const struct holder *holder = find_holder(channels, pid);
	const struct held_end *held = find_end(holder, fd);

	if (!held)
		return NULL;

	struct end other = held->end;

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
