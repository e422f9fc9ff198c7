#include "lib/unwind/unwind.h"

#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/unwind/binary.h"
#include "lib/unwind/stitch.h"

/* Of a blocked thread's stack, in bytes. Each read takes in four times as much, if it is needed. */
#define FIRST_READ (8U << 10)
#define LAST_READ (2U << 20)
#define READS_MAX 16

/* For each DWARF register, perf's number for it. */
#if defined(__x86_64__)
static const uint8_t perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
#elif defined(__aarch64__)
static const uint8_t perf_numbers[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
#endif

struct unwinder {
	char *hidden;
	struct maps *maps;
	struct processes processes;
	struct walker *walker;
	uint64_t round; /* 0 if the processes are not there to be read */
	uint64_t chain[UNWIND_FRAMES_MAX];
	struct word slots[STEPS_MAX];
	size_t last_slots;
	uint8_t *blocked_stack;
	struct guide *guide;
	struct activation activations[UNWIND_FRAMES_MAX];
	size_t n_activations;
};

struct unwinder *unwinder_new(const char *hidden)
{
	struct unwinder *u = NEW(struct unwinder);

	u->hidden = hidden ? mem_string(hidden) : NULL;
	u->maps = maps_new();
	u->walker = walker_new(u->maps);
	return u;
}

static void free_file(void *user)
{
	struct walked_file *file = user;

	binary_free(file->binary);
	free(file);
}

void unwinder_free(struct unwinder *u)
{
	if (!u)
		return;
	walker_free(u->walker);
	processes_free(&u->processes);
	maps_free(u->maps, free_file);
	free(u->blocked_stack);
	free(u->hidden);
	free(u);
}

void unwinder_set_guide(struct unwinder *u, struct guide *guide)
{
	u->guide = guide;
	walker_set_guide(u->walker, guide);
}

void unwinder_follow(struct unwinder *u, const struct perf_item *item)
{
	struct mapped_file *mapped = maps_update(u->maps, item);

	processes_follow(&u->processes, item);
	if (!mapped)
		return;

	struct walked_file *file = mapped->user = mapped->user ?: NEW(struct walked_file);

	/* What was out of reach through one process may not be through the next. */
	if (file->binary && (mapped->anonymous || !binary_is_empty(file->binary)))
		return;
	if (file->binary)
		binary_free(file->binary);
	file->binary = binary_open(&(struct mapping){ mapped->path, mapped->build_id, mapped->inode,
						      item->pid, item->map.start });
	file->hidden = u->hidden && strstr(basename(mapped->path), u->hidden);
	file->is_generated = mapped->anonymous;
}

struct mapped_file *unwinder_find_file(struct unwinder *u, uint32_t pid, uint64_t address,
				       uint64_t *offset)
{
	return maps_find(u->maps, pid, address, offset);
}

bool unwinder_knows_process(const struct unwinder *u, uint32_t pid)
{
	const struct process *process;

	HASH_FIND(hh, u->processes.by_pid, &pid, sizeof(pid), process);
	return process;
}

void unwinder_begin_round(struct unwinder *u)
{
	u->round++;
}

void unwinder_note_word(struct unwinder *u, uint32_t pid, uint64_t address, uint64_t value)
{
	process_add_word(processes_get(&u->processes, pid), (struct word){ address, value });
}

static struct frame first_frame(const struct perf_sample *sample, uint64_t registers)
{
	struct frame frame = { .interrupted = true };
	const uint8_t *next = sample->registers;
	uint64_t values[UNWIND_PC + REGISTER_COUNT] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(values) && i < CHAR_BIT * sizeof(registers); i++) {
		if (registers >> i & 1) {
			memcpy(&values[i], next, sizeof(*values));
			next += sizeof(*values);
		}
	}
	for (size_t i = 0; i < REGISTER_COUNT; i++) {
		frame.registers[i] = values[perf_numbers[i]];
		frame.known |= registers >> perf_numbers[i] & 1 ? REGISTER_BIT(i) : 0;
	}
	frame.registers[REGISTER_RETURN] = without_signature(frame.registers[REGISTER_RETURN]);
	frame.pc = values[UNWIND_PC];
	return frame;
}

static bool is_generated(struct unwinder *u, uint32_t pid, uint64_t address)
{
	uint64_t offset;
	const struct mapped_file *file = maps_find(u->maps, pid, address, &offset);

	return file && file->anonymous;
}

/*
 * A JIT's dispatch stub has no frame, so frame pointers pass over the method that called it. That
 * method's address is where the call left it.
 */
static void add_stub_caller(struct unwinder *u, struct walk *walk, const struct frame *first)
{
	struct cursor stack = cursor_over(walk->bytes, walk->size);
	uint64_t caller =
		HAS_LINK_REGISTER ? first->registers[REGISTER_RETURN] : cursor_u64(&stack);
	uint32_t pid = walk->process->pid;

	if (!walk->frames || walk->frames == walk->capacity || walk->is_leaf_guided ||
	    (walk->frames > 1 && walk->chain[1] == caller) ||
	    !is_generated(u, pid, walk->chain[0]) || !is_generated(u, pid, caller))
		return;
	memmove(walk->chain + 2, walk->chain + 1, (walk->frames++ - 1) * sizeof(*walk->chain));
	walk->chain[1] = caller;
	for (size_t i = 0; i < walk->n_activations; i++)
		walk->activations[i].place += walk->activations[i].place > 0;
}

static enum guidance ask_guide(struct unwinder *u, struct walk *walk, uint32_t tid, bool is_still)
{
	enum guidance guidance =
		u->guide ? u->guide->begin(u->guide, walk->process->pid, tid, is_still)
			 : GUIDE_NOTHING;

	walk->is_guided = guidance != GUIDE_NOTHING;
	walk->activations = u->activations;
	return guidance;
}

/* What was read beyond the copy is of another moment. */
static void finish_activations(struct unwinder *u, const struct walk *walk)
{
	u->n_activations = walk->n_activations;
	for (struct activation *at = u->activations; at < u->activations + u->n_activations; at++) {
		uint64_t from = at->frame.registers[REGISTER_SP] - walk->start;
		uint64_t to = at->cfa - walk->start;

		if (from <= to && to <= walk->size) {
			at->words = walk->bytes + from;
			at->n_words = (to - from) / WORD_SIZE;
		} else {
			at->frame.known = 0;
		}
	}
}

static enum stack_reach unwind(struct unwinder *u, struct walk *walk, uint32_t tid)
{
	bool wants_registers = ask_guide(u, walk, tid, false) == GUIDE_REGISTERS;
	const struct walk fresh = *walk;
	enum step step = walk_run(u->walker, walk);
	enum stack_reach reach = STACK_CUT;

	/* Few frames need more than the quick rules keep track of, and only a walk shows which. */
	for (size_t steps; (steps = step == STEP_LACKS_REGISTER ? walk->steps
				    : wants_registers           ? walk->steps_to_activation
								: 0) > walk->thorough_steps;) {
		*walk = fresh;
		walk->thorough_steps = steps;
		step = walk_run(u->walker, walk);
	}
	if (step == STEP_AT_ROOT)
		reach = STACK_ROOTED;
	if (u->round && step == STEP_AT_ROOT)
		stitch_note_rooted(walk, tid, u->round);
	if (u->round && step == STEP_LACKS_MEMORY && stitch(u->walker, walk, tid, u->round))
		reach = STACK_STITCHED;
	add_stub_caller(u, walk, &fresh.frame);
	return reach;
}

void unwinder_add_chain(struct unwinder *u, struct perf_item *item, uint64_t registers)
{
	struct perf_sample *sample = &item->sample;
	size_t frames = MIN(sample->kernel_frames, UNWIND_FRAMES_MAX / 2);
	struct walk walk = { .bytes = sample->stack,
			     .size = sample->stack ? sample->stack_size : 0,
			     .chain = u->chain + frames,
			     .capacity = UNWIND_FRAMES_MAX - frames,
			     .is_sample = sample->period > 0,
			     .slots = u->slots };

	if (frames)
		memcpy(u->chain, sample->chain, frames * sizeof(*u->chain));
	sample->kernel_frames = frames;
	sample->reach = STACK_CUT;
	if (sample->registers) {
		walk.process = processes_get(&u->processes, item->pid);
		walk.frame = first_frame(sample, registers);
		walk.start = walk.frame.registers[REGISTER_SP];
		walk_prefetch(u->walker, &walk, u->last_slots);
		sample->reach = unwind(u, &walk, item->tid);
		u->last_slots = walk.n_slots;
	}
	finish_activations(u, &walk);
	frames += walk.frames;
	if (!frames && !walk.steps)
		u->chain[frames++] = sample->ip;
	sample->chain = u->chain;
	sample->frames = frames;
	sample->registers = sample->stack = NULL;
	sample->stack_size = 0;
}

struct perf_sample unwinder_read_blocked(struct unwinder *u, uint32_t pid, uint32_t tid,
					 uint64_t sp, uint64_t pc)
{
	const uint64_t registers[] = { sp, pc };
	struct frame first = first_frame(&(struct perf_sample){ .registers = registers },
					 1ULL << UNWIND_SP | 1ULL << UNWIND_PC);
	struct walk walk = { .process = processes_get(&u->processes, pid),
			     .frame = first,
			     .start = sp,
			     .chain = u->chain,
			     .capacity = UNWIND_FRAMES_MAX,
			     .slots = u->slots };
	enum step step = STEP_LACKS_MEMORY;
	bool is_read = false;

	ask_guide(u, &walk, tid, true);
	for (size_t size = FIRST_READ, reads = 0;
	     step == STEP_LACKS_MEMORY && size <= LAST_READ && reads < READS_MAX; reads++) {
		uint8_t *bytes = u->blocked_stack = mem_resize(u->blocked_stack, size, 1);

		walk.bytes = bytes;
		walk.size += process_read(tid, walk.start + walk.size, bytes + walk.size,
					  size - walk.size);
		is_read |= walk.size > 0;
		step = walk_run(u->walker, &walk);
		if (walk.size && walk.frame.registers[REGISTER_SP] - walk.start > walk.size) {
			/* It has gone on to a goroutine's stack. */
			walk.start = walk.frame.registers[REGISTER_SP];
			walk.size = 0;
		} else if (walk.size < size) {
			break;
		} else {
			size *= 4;
		}
	}
	finish_activations(u, &walk);
	return (struct perf_sample){ .chain = u->chain,
				     .frames = is_read ? walk.frames : 0,
				     .reach = step == STEP_AT_ROOT ? STACK_ROOTED : STACK_CUT };
}

const struct activation *unwinder_activations(const struct unwinder *u, size_t *count)
{
	*count = u->n_activations;
	return u->activations;
}
