#include "lib/formats/perfdata/maps.h"

#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"

/* A CPU-wide recording has samples of a process for a little while after its EXIT. */
#define EXITED_KEPT 64

/* Bounds on what a crafted file can cost. Linux allows a process 65,530 maps by default. */
#define RANGES_PER_SPACE_MAX (1U << 16)
#define RANGES_MAX (1U << 23)

struct file {
	struct mapped_file public;
	UT_hash_handle hh;
	char key[]; /* the path and the build id, each with its NUL; then the inode */
};

struct range {
	uint64_t start, end, offset;
	struct file *file;
};

/* Shared by a parent and its children until one of them maps more code. */
struct space {
	size_t users;
	const struct file *executable; /* the first file that was mapped */
	VEC(struct range) ranges;      /* sorted, and disjoint */
};

struct process {
	uint32_t pid;
	uint32_t other_threads;
	bool leader_exited;
	struct space *space; /* NULL if empty */
	UT_hash_handle hh;
};

struct maps {
	struct file *files;
	struct process *processes, *last;
	size_t ranges;
	uint32_t exited[EXITED_KEPT];
	size_t exits;
};

struct maps *maps_new(void)
{
	return NEW(struct maps);
}

static void set_space(struct maps *maps, struct process *process, struct space *space)
{
	struct space *old = process->space;

	process->space = space;
	if (space)
		space->users++;
	if (old && !--old->users) {
		maps->ranges -= old->ranges.n;
		vec_free(&old->ranges);
		free(old);
	}
}

void maps_free(struct maps *maps, void (*free_user)(void *))
{
	if (!maps)
		return;
	for (struct process *process = maps->processes; process; process = process->hh.next)
		set_space(maps, process, NULL);
	for (struct file *file = maps->files; file && free_user; file = file->hh.next)
		if (file->public.user)
			free_user(file->public.user);
	TABLE_FREE(maps->processes, free);
	TABLE_FREE(maps->files, free);
	free(maps);
}

static struct process *find_process(struct maps *maps, uint32_t pid)
{
	if (!maps->last || maps->last->pid != pid)
		HASH_FIND(hh, maps->processes, &pid, sizeof(pid), maps->last);
	return maps->last;
}

static struct process *get_process(struct maps *maps, uint32_t pid)
{
	struct process *process = find_process(maps, pid);

	if (!process) {
		process = NEW(struct process);
		process->pid = pid;
		HASH_ADD(hh, maps->processes, pid, sizeof(pid), process);
	}
	return process;
}

bool maps_is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon", "[heap", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static struct file *get_file(struct maps *maps, const char *path, const char *build_id,
			     uint64_t inode)
{
	static const char kernel[] = "[kernel.kallsyms]"; /* then the symbol it starts at */

	if (!strncmp(path, kernel, strlen(kernel)))
		path = kernel;

	size_t path_size = strlen(path) + 1, size = path_size + strlen(build_id) + 1;
	struct file *file = mem_zeroed(1, sizeof(*file) + size + sizeof(inode)), *known;

	file->public.path = memcpy(file->key, path, path_size);
	file->public.build_id = memcpy(file->key + path_size, build_id, size - path_size);
	file->public.anonymous = maps_is_anonymous(path);
	file->public.inode = *build_id || file->public.anonymous ? 0 : inode;
	memcpy(file->key + size, &file->public.inode, sizeof(inode));
	size += sizeof(inode);
	HASH_FIND(hh, maps->files, file->key, size, known);
	if (known) {
		free(file);
		return known;
	}
	HASH_ADD(hh, maps->files, key, size, file);
	return file;
}

/* The index of the first range that ends after the address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	return count_upto(&space->ranges, .end, address);
}

/* The process's space, made its own. */
static struct space *unshare_space(struct maps *maps, struct process *process)
{
	const struct space *shared = process->space;

	if (shared && shared->users == 1)
		return process->space;

	struct space *space = NEW(struct space);

	if (shared) {
		space->executable = shared->executable;
		vec_each(range, &shared->ranges)
			*vec_add(&space->ranges) = *range;
	}
	maps->ranges += space->ranges.n;
	set_space(maps, process, space);
	return space;
}

/* Puts `count` ranges in place of those from `first` up to `last`. */
static void splice_ranges(struct space *space, size_t first, size_t last,
			  const struct range *pieces, size_t count)
{
	size_t tail = space->ranges.n - last, total = first + count + tail;

	while (space->ranges.n < total)
		vec_add(&space->ranges);
	space->ranges.n = total;
	memmove(space->ranges.at + first + count, space->ranges.at + last, tail * sizeof(*pieces));
	memcpy(space->ranges.at + first, pieces, count * sizeof(*pieces));
}

/* There is no record of unmapping: a new range replaces whatever it covers. */
static void insert_range(struct space *space, struct range range)
{
	const struct range *old = space->ranges.at;
	size_t first = first_after(space, range.start), last = first, count = 0;
	struct range pieces[3];

	while (last < space->ranges.n && old[last].start < range.end)
		last++;
	if (first < last && old[first].start < range.start) {
		pieces[count] = old[first];
		pieces[count++].end = range.start;
	}
	pieces[count++] = range;
	if (first < last && old[last - 1].end > range.end) {
		pieces[count] = old[last - 1];
		pieces[count].offset += range.end - old[last - 1].start;
		pieces[count++].start = range.end;
	}
	splice_ranges(space, first, last, pieces, count);
}

/* A library may have been unloaded from the same addresses, but an executable never is. */
static bool is_moved_code(const struct space *space, const struct range *range)
{
	size_t index = first_after(space, range->start);

	return range->file->public.anonymous && index < space->ranges.n &&
	       space->ranges.at[index].file == space->executable &&
	       space->ranges.at[index].start < range->end;
}

static struct mapped_file *add_map(struct maps *maps, const struct perf_item *item)
{
	struct file *file = get_file(maps, item->map.path, item->map.build_id, item->map.inode);
	struct range range = { item->map.start, 0, item->map.offset, file };

	file->public.pid = item->pid;
	file->public.start = range.start;
	if (file->public.anonymous)
		range.offset = range.start;
	if (__builtin_add_overflow(range.start, item->map.size, &range.end))
		range.end = UINT64_MAX;
	if (range.start == range.end || maps->ranges >= RANGES_MAX)
		return &file->public;

	struct space *space = unshare_space(maps, get_process(maps, item->pid));
	size_t before = space->ranges.n;

	if (!before && !file->public.anonymous)
		space->executable = file;
	if (is_moved_code(space, &range))
		return NULL;
	if (before < RANGES_PER_SPACE_MAX)
		insert_range(space, range);
	maps->ranges += space->ranges.n - before;
	return &file->public;
}

static void start_process(struct maps *maps, uint32_t pid, struct space *space)
{
	struct process *process = get_process(maps, pid);

	process->other_threads = 0;
	process->leader_exited = false;
	set_space(maps, process, space);
}

static void add_task(struct maps *maps, const struct perf_item *item)
{
	const struct process *parent = find_process(maps, item->task.parent_pid);

	if (item->pid != item->tid)
		get_process(maps, item->pid)->other_threads++;
	else
		start_process(maps, item->pid, parent ? parent->space : NULL);
}

static bool has_ended(const struct process *process)
{
	return process && process->leader_exited && !process->other_threads;
}

static void end_task(struct maps *maps, const struct perf_item *item)
{
	struct process *process = find_process(maps, item->pid);

	if (!process)
		return;
	if (item->pid == item->tid)
		process->leader_exited = true;
	else if (process->other_threads)
		process->other_threads--;
	if (!has_ended(process))
		return;

	uint32_t *slot = &maps->exited[maps->exits++ % EXITED_KEPT];
	struct process *oldest = find_process(maps, *slot);

	*slot = item->pid;
	if (oldest != process && has_ended(oldest)) {
		set_space(maps, oldest, NULL);
		HASH_DEL(maps->processes, oldest);
		maps->last = NULL;
		free(oldest);
	}
}

struct mapped_file *maps_update(struct maps *maps, const struct perf_item *item)
{
	if (item->kind == PERF_KIND_MAP && item->map.executable)
		return add_map(maps, item);
	if (item->kind == PERF_KIND_FORK)
		add_task(maps, item);
	else if (item->kind == PERF_KIND_EXIT)
		end_task(maps, item);
	else if (item->kind == PERF_KIND_COMM && item->comm.exec)
		start_process(maps, item->pid, NULL);
	return NULL;
}

void maps_each(struct maps *maps, void (*take)(struct perf_item *item, void *context),
	       void *context)
{
	for (struct process *process = maps->processes; process; process = process->hh.next) {
		if (has_ended(process) || !process->space)
			continue;
		vec_each(range, &process->space->ranges) {
			const struct mapped_file *file = &range->file->public;
			struct perf_item item = { PERF_KIND_MAP, process->pid, process->pid,
						  .map = { .start = range->start,
							   .size = range->end - range->start,
							   .offset = range->offset,
							   .executable = true,
							   .path = file->path,
							   .inode = file->inode } };

			strncat(item.map.build_id, file->build_id, sizeof(item.map.build_id) - 1);
			take(&item, context);
		}
	}
}

struct mapped_file *maps_find(struct maps *maps, uint32_t pid, uint64_t address, uint64_t *offset)
{
	const struct process *process = find_process(maps, pid);
	const struct space *space = process ? process->space : NULL;
	size_t index = space ? first_after(space, address) : 0;

	if (!space || index == space->ranges.n || space->ranges.at[index].start > address)
		return NULL;

	const struct range *range = &space->ranges.at[index];

	*offset = range->offset + (address - range->start);
	return &range->file->public;
}
