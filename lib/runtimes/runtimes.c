#include "lib/runtimes/runtimes.h"

#include <sys/param.h>

#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/runtimes/cpython/cpython.h"
#include "lib/runtimes/go/go.h"
#include "lib/runtimes/hotspot/hotspot.h"
#include "lib/runtimes/v8/v8.h"
#include "lib/unwind/binary.h"
#include "lib/unwind/process.h"
#include "lib/unwind/unwind.h"

static const struct runtime *const kinds[] = { &cpython_runtime, &hotspot_runtime, &v8_runtime,
					       &go_runtime };

/* A walked_file's `user`. */
struct file {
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
	struct runtime_status told;
	UT_hash_handle hh;
};

struct runtimes {
	struct guide guide;
	struct unwinder *unwinder;
	VEC(struct file *) files;
	struct host *hosts;
	const struct host *walked; /* the process of the latest walk; or NULL */
	struct functions functions;
	struct occasion occasion;
	struct reading reading;
	VEC(uint64_t) chain;
};

static struct host *find_host(struct runtimes *r, uint32_t pid)
{
	struct host *host;

	HASH_FIND(hh, r->hosts, &pid, sizeof(pid), host);
	return host;
}

static enum guidance begin_walk(struct guide *guide, uint32_t pid, uint32_t tid, bool is_still)
{
	struct runtimes *r = (struct runtimes *)guide;

	r->walked = find_host(r, pid);
	if (!r->walked)
		return GUIDE_NOTHING;
	r->occasion.tid = tid;
	r->occasion.is_still = is_still;
	r->occasion.activations.n = 0;
	target_choose(r->occasion.target, pid, tid);
	if (is_still)
		target_refresh(r->occasion.target);
	return r->walked->file->runtime->needs_registers ? GUIDE_REGISTERS : GUIDE_FRAMES;
}

static bool claims(const struct walked_file *walked, uint64_t address)
{
	const struct file *file = walked->user;

	return file->build && file->runtime->interprets(file->build, address);
}

/* A process may map a second runtime, which is not read. */
static bool is_hosts(const struct host *host, const struct activation *activation)
{
	return activation->file ? activation->file->user == host->file
				: host->file->runtime->step != NULL;
}

static enum step step(struct guide *guide, struct activation *activation, struct memory *stack,
		      struct frame *frame, uint64_t *return_slot)
{
	struct runtimes *r = (struct runtimes *)guide;
	const struct runtime *runtime = r->walked->file->runtime;

	if (!runtime->step || !is_hosts(r->walked, activation))
		return STEP_DECLINED;
	return runtime->step(r->walked->instance, &r->occasion, activation, stack, frame,
			     return_slot);
}

struct runtimes *runtimes_new(struct unwinder *unwinder)
{
	struct runtimes *r = NEW(struct runtimes);

	r->guide = (struct guide){ begin_walk, claims, step };
	r->unwinder = unwinder;
	r->occasion = (struct occasion){ target_new(process_read), &r->functions, .round = 1 };
	unwinder_set_guide(unwinder, &r->guide);
	return r;
}

static void free_file(struct file *file)
{
	if (file->build)
		file->runtime->free_build(file->build);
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
	vec_each(file, &r->files)
		free_file(*file);
	vec_free(&r->files);
	functions_free(&r->functions);
	target_free(r->occasion.target);
	vec_free(&r->occasion.activations);
	vec_free(&r->reading.frames);
	vec_free(&r->chain);
	free(r);
}

static void forget_host(struct runtimes *r, uint32_t pid)
{
	struct host *host = find_host(r, pid);

	if (host) {
		r->walked = NULL;
		HASH_DEL(r->hosts, host);
		free_host(host);
	}
}

static void add_host(struct runtimes *r, uint32_t pid, const struct file *file, uint64_t bias)
{
	struct host *host = NEW(struct host);

	forget_host(r, pid);
	*host = (struct host){ pid, file, bias,
			       .instance = file->runtime->attach(file->build, bias),
			       .told.compiler = COMPILER_STATES };
	HASH_ADD(hh, r->hosts, pid, sizeof(pid), host);
}

/* NULL if it is out of reach, which it may not be through the next process. */
static struct file *examine(struct runtimes *r, const struct mapped_file *mapped)
{
	const struct walked_file *walked = mapped->user;
	struct mapping mapping = { mapped->path, mapped->build_id, mapped->inode, mapped->pid,
				   mapped->start };
	Elf *elf = binary_is_empty(walked->binary) ? NULL : mapping_open(&mapping, NULL);

	if (!elf)
		return NULL;

	struct file *file = *vec_add(&r->files) = NEW(struct file);

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !file->build && !file->refusal; i++) {
		file->runtime = kinds[i];
		file->build = kinds[i]->recognise(elf, walked->binary, &file->refusal);
	}
	elf_end(elf);
	return file;
}

static const char *follow_map(struct runtimes *r, const struct perf_item *item)
{
	/* A map may begin before its segment does, and end after. */
	uint64_t middle = item->map.start + item->map.size / 2, offset;
	const struct mapped_file *mapped =
		unwinder_find_file(r->unwinder, item->pid, middle, &offset);
	struct walked_file *walked = mapped && !mapped->anonymous ? mapped->user : NULL;
	const struct file *file = walked ? walked->user = walked->user ?: examine(r, mapped) : NULL;

	if (!file || !file->build)
		return file ? file->refusal : NULL;

	uint64_t linked = binary_address(walked->binary, offset);

	if (linked)
		add_host(r, item->pid, file, middle - linked);
	return NULL;
}

const char *runtimes_follow(struct runtimes *r, const struct perf_item *item)
{
	if (item->kind == PERF_KIND_SAMPLE || item->kind == PERF_KIND_SWITCH)
		return NULL;

	const struct host *host = find_host(r, item->pid);
	bool forks = item->kind == PERF_KIND_FORK && item->pid == item->tid;

	if (forks || !unwinder_knows_process(r->unwinder, item->pid))
		forget_host(r, item->pid);
	else if (host && item->kind == PERF_KIND_EXIT && host->file->runtime->forget_thread)
		host->file->runtime->forget_thread(host->instance, item->tid);
	if (forks && (host = find_host(r, item->task.parent_pid)))
		add_host(r, item->pid, host->file, host->bias);
	return item->kind == PERF_KIND_MAP && item->map.executable ? follow_map(r, item) : NULL;
}

static void look_at(struct runtimes *r, struct host *host, runtimes_listener *tell, void *context)
{
	struct runtime_status now = host->told, change = { .compiler = COMPILER_STATES };

	target_choose(r->occasion.target, host->pid, host->pid);
	host->file->runtime->look(host->instance, &r->occasion, &now);
	if (now.compiler != host->told.compiler)
		change.compiler = now.compiler;
	if (now.warning != host->told.warning)
		change.warning = now.warning;
	if (now.code_end != host->told.code_end) {
		change.code_start = now.code_start;
		change.code_end = now.code_end;
	}
	host->told = now;
	tell(host->pid, change, context);
}

void runtimes_begin_round(struct runtimes *r)
{
	r->occasion.round++;
	target_refresh(r->occasion.target);
}

void runtimes_look(struct runtimes *r, runtimes_listener *tell, void *context)
{
	target_refresh(r->occasion.target);
	for (struct host *host = r->hosts; host; host = host->hh.next)
		if (host->file->runtime->look)
			look_at(r, host, tell, context);
}

#define IS_INSTEAD (1U << (RUNTIME_POSITION_BITS - 1))

_Static_assert(TIERS << RUNTIME_LINE_BITS <= IS_INSTEAD, "a tier fits between the two");

static uint64_t entry_of(struct runtimes *r, const struct runtime_frame *frame)
{
	const struct runtime_function *function =
		frame->function ?: functions_get(&r->functions, FUNCTION_UNREAD, "", 0);

	return 1ULL << 62 | function->index << RUNTIME_POSITION_BITS |
	       (frame->role == FRAME_INSTEAD ? IS_INSTEAD : 0) | frame->tier << RUNTIME_LINE_BITS |
	       (frame->line >> RUNTIME_LINE_BITS ? 0 : frame->line);
}

struct runtime_frame runtimes_frame(const struct runtimes *r, uint64_t entry)
{
	size_t index = entry << 2 >> (2 + RUNTIME_POSITION_BITS);

	return (struct runtime_frame){
		.function = index < r->functions.all.n ? r->functions.all.at[index] : NULL,
		.line = entry % (1U << RUNTIME_LINE_BITS),
		.tier = entry % IS_INSTEAD >> RUNTIME_LINE_BITS,
		.role = entry & IS_INSTEAD ? FRAME_INSTEAD : FRAME_CALLER,
	};
}

static void weave(struct runtimes *r, struct perf_sample *sample)
{
	const struct reading *reading = &r->reading;
	size_t next = 0;

	r->chain.n = 0;
	if (reading->is_stitched && sample->reach == STACK_ROOTED)
		sample->reach = STACK_STITCHED;
	for (size_t i = 0; i < sample->frames; i++) {
		size_t first = next;

		while (next < reading->frames.n &&
		       reading->frames.at[next].place + sample->kernel_frames == i)
			next++;
		if (first == next || reading->frames.at[first].role == FRAME_CALLER)
			*vec_add(&r->chain) = sample->chain[i];
		for (size_t own = first; own < MIN(next, RUNTIMES_GROWTH); own++)
			if (reading->frames.at[own].role != FRAME_OMITTED)
				*vec_add(&r->chain) = entry_of(r, &reading->frames.at[own]);
		if (next > RUNTIMES_GROWTH) {
			sample->reach = STACK_CUT;
			break;
		}
	}
	/* A sample needs a frame. */
	if (!r->chain.n)
		return;
	sample->chain = r->chain.at;
	sample->frames = r->chain.n;
}

void runtimes_add_frames(struct runtimes *r, struct perf_sample *sample)
{
	const struct host *host = r->walked;
	size_t count;
	const struct activation *all = unwinder_activations(r->unwinder, &count);

	r->occasion.activations.n = 0;
	for (size_t i = 0; host && i < count; i++)
		if (is_hosts(host, &all[i]))
			*vec_add(&r->occasion.activations) = all[i];
	if (!host || !r->occasion.activations.n)
		return;
	r->occasion.is_rooted = sample->reach != STACK_CUT;
	r->reading.frames.n = 0;
	r->reading.is_stitched = false;
	host->file->runtime->read(host->instance, &r->occasion, &r->reading);
	weave(r, sample);
}
