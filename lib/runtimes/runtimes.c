#include "lib/runtimes/runtimes.h"

#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/runtimes/activations.h"
#include "lib/runtimes/cpython/cpython.h"
#include "lib/unwind/binary.h"

static const struct runtime *const kinds[] = { &cpython_runtime };

/* A mapped_file's `user`. */
struct file {
	struct walked_file walked;
	bool is_examined;
	const struct runtime *runtime;
	void *build;
	char *refusal;
};

/* A process that has a runtime. */
struct host {
	uint32_t pid;
	const struct file *file;
	uint64_t bias;
	void *instance;
	UT_hash_handle hh;
};

struct runtimes {
	char *hidden;
	struct maps *maps;
	struct processes processes;
	struct walker *walker;
	struct host *hosts;
	struct functions functions;
	struct occasion occasion;
	struct reading reading;
	VEC(uint64_t) chain;
};

struct runtimes *runtimes_new(const char *hidden)
{
	struct runtimes *r = NEW(struct runtimes);

	r->hidden = hidden ? mem_string(hidden) : NULL;
	r->maps = maps_new();
	r->walker = walker_new(r->maps);
	r->occasion = (struct occasion){ target_new(process_read), &r->functions, .round = 1 };
	return r;
}

static void free_file(void *user)
{
	struct file *file = user;

	if (file->build)
		file->runtime->free_build(file->build);
	if (file->walked.binary)
		binary_free(file->walked.binary);
	free(file->refusal);
	free(file);
}

static void free_host(struct host *host)
{
	host->file->runtime->detach(host->instance);
	free(host);
}

void runtimes_free(struct runtimes *r)
{
	if (!r)
		return;
	TABLE_FREE(r->hosts, free_host);
	walker_free(r->walker);
	processes_free(&r->processes);
	maps_free(r->maps, free_file);
	functions_free(&r->functions);
	target_free(r->occasion.target);
	vec_free(&r->occasion.activations);
	vec_free(&r->reading.frames);
	vec_free(&r->chain);
	free(r->hidden);
	free(r);
}

static struct host *find_host(struct runtimes *r, uint32_t pid)
{
	struct host *host;

	HASH_FIND(hh, r->hosts, &pid, sizeof(pid), host);
	return host;
}

static void forget_host(struct runtimes *r, uint32_t pid)
{
	struct host *host = find_host(r, pid);

	if (host) {
		HASH_DEL(r->hosts, host);
		free_host(host);
	}
}

static void add_host(struct runtimes *r, uint32_t pid, const struct file *file, uint64_t bias)
{
	struct host *host = NEW(struct host);

	forget_host(r, pid);
	*host = (struct host){ pid, file, bias,
			       .instance = file->runtime->attach(file->build, bias) };
	HASH_ADD(hh, r->hosts, pid, sizeof(pid), host);
}

static struct mapping mapping_of(const struct mapped_file *mapped)
{
	return (struct mapping){ mapped->path, mapped->build_id, mapped->inode, mapped->pid,
				 mapped->start };
}

/* What was out of reach through one process may not be through the next. */
static void examine(struct file *file, const struct mapping *mapping)
{
	Elf *elf = mapping_open(mapping, NULL);

	if (!elf)
		return;
	file->is_examined = true;
	if (file->walked.binary)
		binary_free(file->walked.binary);
	file->walked.binary = binary_open(mapping);
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !file->build && !file->refusal; i++) {
		file->runtime = kinds[i];
		file->build = kinds[i]->recognise(elf, file->walked.binary, &file->refusal);
	}
	elf_end(elf);
}

static const char *follow_map(struct runtimes *r, const struct perf_item *item,
			      struct mapped_file *mapped)
{
	struct file *file = mapped->user = mapped->user ?: NEW(struct file);
	struct mapping mapping = mapping_of(mapped);

	file->walked.hidden = r->hidden && strstr(basename(mapped->path), r->hidden);
	if (!file->is_examined && !mapped->anonymous)
		examine(file, &mapping);
	file->walked.binary = file->walked.binary ?: binary_open(&mapping);
	if (!file->build)
		return file->refusal;

	/* A map may begin before its segment does, and end after. */
	uint64_t middle = item->map.size / 2;
	uint64_t linked = binary_address(file->walked.binary, item->map.offset + middle);

	if (linked)
		add_host(r, item->pid, file, item->map.start + middle - linked);
	return NULL;
}

const char *runtimes_follow(struct runtimes *r, const struct perf_item *item)
{
	if (item->kind == PERF_KIND_SAMPLE || item->kind == PERF_KIND_SWITCH)
		return NULL;

	struct mapped_file *mapped = maps_update(r->maps, item);
	const struct host *host = find_host(r, item->pid);
	bool forks = item->kind == PERF_KIND_FORK && item->pid == item->tid;
	const struct process *alive;

	processes_follow(&r->processes, item);
	HASH_FIND(hh, r->processes.by_pid, &item->pid, sizeof(item->pid), alive);
	if (!alive || forks)
		forget_host(r, item->pid);
	else if (host && item->kind == PERF_KIND_EXIT)
		host->file->runtime->forget_thread(host->instance, item->tid);
	if (forks && (host = find_host(r, item->task.parent_pid)))
		add_host(r, item->pid, host->file, host->bias);
	return mapped ? follow_map(r, item, mapped) : NULL;
}

void runtimes_begin_round(struct runtimes *r)
{
	r->occasion.round++;
	target_refresh(r->occasion.target);
}

void runtimes_note_word(struct runtimes *r, uint32_t pid, uint64_t address, uint64_t value)
{
	if (find_host(r, pid))
		process_add_word(processes_get(&r->processes, pid),
				 (struct word){ address, value });
}

static uint64_t entry_of(struct runtimes *r, const struct runtime_frame *frame)
{
	const struct runtime_function *function =
		frame->function ?: functions_get(&r->functions, FUNCTION_UNREAD, "", 0);

	return 1ULL << 62 | function->index << RUNTIME_LINE_BITS |
	       (frame->line >> RUNTIME_LINE_BITS ? 0 : frame->line);
}

const struct runtime_function *runtimes_function(const struct runtimes *r, uint64_t entry,
						 uint32_t *line)
{
	size_t index = entry << 2 >> (2 + RUNTIME_LINE_BITS);

	*line = entry % (1U << RUNTIME_LINE_BITS);
	return index < r->functions.all.n ? r->functions.all.at[index] : NULL;
}

static void weave(struct runtimes *r, struct perf_sample *sample)
{
	const struct reading *reading = &r->reading;
	size_t next = 0;

	r->chain.n = 0;
	if (reading->is_stitched && sample->reach == STACK_ROOTED)
		sample->reach = STACK_STITCHED;
	for (size_t i = 0; i < sample->frames; i++) {
		*vec_add(&r->chain) = sample->chain[i];
		for (; next < reading->frames.n &&
		       reading->frames.at[next].place + sample->kernel_frames == i;
		     next++) {
			if (next == RUNTIMES_GROWTH) {
				sample->frames = 0;
				sample->reach = STACK_CUT;
				break;
			}
			*vec_add(&r->chain) = entry_of(r, &reading->frames.at[next]);
		}
	}
	sample->chain = r->chain.at;
	sample->frames = r->chain.n;
}

/* NULL unless the chain has a frame of the process's interpreter. */
static const struct host *begin_occasion(struct runtimes *r, uint32_t pid, uint32_t tid,
					 const struct perf_sample *sample)
{
	const struct host *host = find_host(r, pid);
	struct occasion *occasion = &r->occasion;

	occasion->activations.n = 0;
	for (size_t i = 0; host && i < sample->frames - sample->kernel_frames; i++) {
		uint64_t address = sample->chain[sample->kernel_frames + i] - !!i - host->bias;

		if (host->file->runtime->interprets(host->file->build, address))
			*vec_add(&occasion->activations) =
				(struct activation){ i, .address = address };
	}
	occasion->tid = tid;
	occasion->is_rooted = sample->reach != STACK_CUT;
	target_choose(occasion->target, pid, tid);
	return occasion->activations.n ? host : NULL;
}

static void read_occasion(struct runtimes *r, const struct host *host, bool is_still,
			  struct perf_sample *sample)
{
	r->occasion.is_still = is_still;
	r->reading.frames.n = 0;
	r->reading.is_stitched = false;
	host->file->runtime->read(host->instance, &r->occasion, &r->reading);
	weave(r, sample);
}

void runtimes_add_frames(struct runtimes *r, struct perf_item *item,
			 const struct perf_sample *taken, uint64_t registers)
{
	struct perf_sample *sample = &item->sample;
	const struct host *host = begin_occasion(r, item->pid, item->tid, sample);

	if (!host || !taken->registers || !taken->stack)
		return;
	activations_recover(&r->occasion, r->walker, processes_get(&r->processes, item->pid),
			    sample->chain + sample->kernel_frames, taken, registers);
	read_occasion(r, host, false, sample);
}

void runtimes_add_still_frames(struct runtimes *r, uint32_t pid, uint32_t tid,
			       struct perf_sample *sample)
{
	const struct host *host = begin_occasion(r, pid, tid, sample);

	if (!host)
		return;
	target_refresh(r->occasion.target);
	read_occasion(r, host, true, sample);
}
