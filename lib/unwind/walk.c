#include "lib/unwind/walk.h"

#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/unwind/calls.h"
#include "lib/unwind/prologue.h"

/* 256 KiB. On clang, what a larger table saves in rules is lost in the CPU's own caches. */
#define RULE_BITS 13
#define CALL_BITS 10

/* On arm64, from the stack pointer at a handler's return: past the siginfo and into the ucontext.
 */
#define SIGNAL_REGISTERS_AT (128 + 176 + 8)

struct cached_rule {
	uint64_t address;
	uint32_t layout; /* never 0 in one that is in use */
	bool hidden, is_claimed, is_generated;
	struct rule rule;
};

struct cached_call {
	uint64_t returns, callee;
	uint32_t layout;
	bool can_reach;
};

struct walker {
	struct maps *maps;
	struct guide *guide;
	struct cached_rule rules[1 << RULE_BITS];
	struct cached_call calls[1 << CALL_BITS];
};

struct walker *walker_new(struct maps *maps)
{
	struct walker *walker = NEW(struct walker);

	walker->maps = maps;
	return walker;
}

void walker_free(struct walker *walker)
{
	free(walker);
}

void walker_set_guide(struct walker *walker, struct guide *guide)
{
	walker->guide = guide;
}

static size_t hash(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static size_t rule_index(const struct process *process, uint64_t address)
{
	return hash(address + process->layout, RULE_BITS);
}

/* NULL if no code is mapped there. */
static const struct walked_file *locate(struct walker *walker, const struct process *process,
					uint64_t address, struct location *location)
{
	uint64_t offset;
	const struct mapped_file *mapped = maps_find(walker->maps, process->pid, address, &offset);
	const struct walked_file *file = mapped ? mapped->user : NULL;

	if (file)
		*location = (struct location){ file->binary, binary_address(file->binary, offset) };
	return file;
}

static const struct cached_rule *find_rule(struct walker *walker, const struct process *process,
					   uint64_t address)
{
	struct cached_rule *cached = &walker->rules[rule_index(process, address)];
	struct location location;

	if (cached->address == address && cached->layout == process->layout)
		return cached;

	const struct walked_file *file = locate(walker, process, address, &location);

	if (!file)
		return NULL;
	*cached = (struct cached_rule){ address,
					process->layout,
					file->hidden,
					.is_claimed = file->user && !file->hidden &&
						      walker->guide->claims(file, location.address),
					.is_generated = file->is_generated,
					.rule = binary_rule(location.binary, location.address) };
	return cached;
}

static bool can_call(struct walker *walker, const struct process *process, uint64_t returns,
		     uint64_t callee)
{
	struct cached_call *cached = &walker->calls[hash(returns ^ callee << 1, CALL_BITS)];
	struct location from, to;

	if (cached->returns == returns && cached->callee == callee &&
	    cached->layout == process->layout)
		return cached->can_reach;
	if (!locate(walker, process, returns - 1, &from) || !locate(walker, process, callee, &to))
		return false;
	from.address++;
	*cached =
		(struct cached_call){ returns, callee, process->layout, call_can_reach(from, to) };
	return cached->can_reach;
}

static inline bool read_stack(const struct walk *walk, uint64_t address, size_t size,
			      uint64_t *value)
{
	uint64_t within = address - walk->start;

	if (within >= walk->size || size > walk->size - within)
		return walk->later && walk->later->read(walk->later, address, size, value);
	memcpy(value, walk->bytes + within, size);
	return true;
}

static void note_slot(struct walk *walk, uint64_t address, uint64_t value)
{
	walk->slots[walk->n_slots++] = (struct word){ address, value };
}

static bool knows(const struct frame *frame, int number)
{
	return frame->known & REGISTER_BIT(number);
}

static inline enum step step_by_offsets(struct walk *walk, uint64_t cfa, int32_t return_slot,
					int32_t fp_slot)
{
	struct frame *frame = &walk->frame;
	uint64_t sp = frame->registers[REGISTER_SP], fp = frame->registers[REGISTER_FP];
	uint64_t returns = frame->registers[REGISTER_RETURN];
	/* After an epilogue has popped it, the rule may still give its slot. */
	bool has_fp = fp_slot && cfa + fp_slot >= sp;

	if (cfa < sp || (return_slot ? cfa + return_slot < sp : !knows(frame, REGISTER_RETURN)))
		return STEP_FAILED;
	if ((return_slot && !read_stack(walk, cfa + return_slot, WORD_SIZE, &returns)) ||
	    (has_fp && !read_stack(walk, cfa + fp_slot, WORD_SIZE, &fp)))
		return STEP_LACKS_MEMORY;
	if (return_slot)
		note_slot(walk, cfa + return_slot, returns);
	frame->pc = frame->registers[REGISTER_RETURN] = without_signature(returns);
	frame->interrupted = false;
	frame->registers[REGISTER_SP] = cfa;
	frame->registers[REGISTER_FP] = fp;
	frame->known = (has_fp || knows(frame, REGISTER_FP) ? REGISTER_BIT(REGISTER_FP) : 0) |
		       REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_RETURN);
	return frame->pc ? STEP_TAKEN : STEP_AT_ROOT;
}

/* On arm64 the pair may be anywhere in its frame, so the caller's stack pointer is only a bound. */
static enum step step_by_frame_pointer(struct walk *walk)
{
	uint64_t fp = walk->frame.registers[REGISTER_FP];

	if (!knows(&walk->frame, REGISTER_FP) || fp % WORD_SIZE ||
	    fp < walk->frame.registers[REGISTER_SP])
		return STEP_FAILED;

	enum step step = step_by_offsets(walk, fp + 2UL * WORD_SIZE, -WORD_SIZE, -2 * WORD_SIZE);

	if (HAS_LINK_REGISTER && step == STEP_TAKEN)
		walk->frame.known &= ~REGISTER_BIT(REGISTER_SP);
	return step == STEP_AT_ROOT ? STEP_FAILED : step;
}

/* The frame pointer may be that of the caller's frame, so no call is known to lead here. */
static enum step step_to_other_stack(struct walk *walk)
{
	uint64_t fp = walk->frame.registers[REGISTER_FP];

	if (HAS_LINK_REGISTER || !knows(&walk->frame, REGISTER_FP) || !fp)
		return STEP_FAILED;
	walk->frame.registers[REGISTER_SP] = fp;
	walk->slots_before_switch = walk->n_slots;
	walk->callee = 0;
	return step_by_frame_pointer(walk);
}

/*
 * arm64's vDSO has no tables, and most of it no frames. A call would have left the link register in
 * the same file, so one that is elsewhere holds the caller, which may not have been saved.
 */
static bool is_frameless(struct walker *walker, const struct walk *walk)
{
	const struct frame *frame = &walk->frame;

	if (!frame->interrupted || !knows(frame, REGISTER_RETURN))
		return false;

	uint64_t link = frame->registers[REGISTER_RETURN], saved = 0;
	struct location here, there;

	read_stack(walk, frame->registers[REGISTER_FP] + WORD_SIZE, WORD_SIZE, &saved);
	return without_signature(saved) != link &&
	       locate(walker, walk->process, frame->pc, &here) &&
	       locate(walker, walk->process, link, &there) && here.binary != there.binary;
}

static enum step step_by_guess(struct walker *walker, struct walk *walk)
{
	if (!HAS_LINK_REGISTER || !is_frameless(walker, walk))
		return step_by_frame_pointer(walk);
	walk->frame.pc = walk->frame.registers[REGISTER_RETURN];
	walk->frame.interrupted = false;
	walk->frame.known &= ~REGISTER_BIT(REGISTER_SP);
	return STEP_TAKEN;
}

/* The registers are saved in the order of their numbers, and then the program counter. */
static enum step step_out_of_handler(struct walk *walk)
{
	uint64_t saved = walk->frame.registers[REGISTER_SP] + SIGNAL_REGISTERS_AT;
	struct frame frame = { .interrupted = true, .known = UINT32_MAX };

	for (size_t i = 0; i <= REGISTER_COUNT; i++)
		if (!read_stack(walk, saved + i * WORD_SIZE, WORD_SIZE,
				i < REGISTER_COUNT ? &frame.registers[i] : &frame.pc))
			return STEP_LACKS_MEMORY;
	frame.registers[REGISTER_RETURN] = without_signature(frame.registers[REGISTER_RETURN]);
	walk->frame = frame;
	return STEP_TAKEN;
}

/* What a general rule may read. */
struct view {
	struct memory memory;
	struct walk *walk;
	const struct binary *shim; /* if the frame is the shim's */
	uint64_t bias;
};

static bool is_in_shim(const struct view *view, uint64_t address)
{
	return view->shim && binary_spans(view->shim, address - view->bias);
}

/* A return stub finds its caller by reading its own instructions, and then the shim's table. */
static bool read_view(struct memory *memory, uint64_t address, size_t size, uint64_t *value)
{
	const struct view *view = (const struct view *)memory;

	if (!is_in_shim(view, address))
		return read_stack(view->walk, address, size, value);

	struct section bytes = binary_at(view->shim, address - view->bias);

	if (bytes.size < size)
		return size == WORD_SIZE && process_word(view->walk->process, address, value);
	if (size)
		memcpy(value, bytes.bytes, size);
	return true;
}

static enum step step_in_general(struct walk *walk, const struct general_rule *rule, bool hidden)
{
	struct view view = { { read_view },
			     walk,
			     hidden ? rule->binary : NULL,
			     frame_code(&walk->frame) - rule->address };
	uint64_t slot = 0, value = 0;
	enum step step = general_step(rule, &view.memory, &walk->frame, &slot);

	if (step == STEP_TAKEN && slot && !is_in_shim(&view, slot) &&
	    read_stack(walk, slot, WORD_SIZE, &value))
		note_slot(walk, slot, value);
	return step == STEP_TAKEN && !walk->frame.pc ? STEP_AT_ROOT : step;
}

/* It is believed if it leads to a call that can reach the function. */
static enum step step_by_prologue(struct walker *walker, struct walk *walk, const struct rule *rule)
{
	const struct frame *frame = &walk->frame;
	struct location call;
	uint64_t size, returns = 0;

	if (!knows(frame, REGISTER_SP) ||
	    !locate(walker, walk->process, frame_code(frame), &call) ||
	    !prologue_frame_size(call, &size))
		return STEP_FAILED;

	uint64_t cfa = frame->registers[REGISTER_SP] + size + rule->cfa;

	if (!read_stack(walk, cfa + rule->return_slot, WORD_SIZE, &returns))
		return STEP_LACKS_MEMORY;
	return can_call(walker, walk->process, returns, frame_code(frame))
		       ? step_by_offsets(walk, cfa, rule->return_slot, rule->fp_slot)
		       : STEP_FAILED;
}

static enum step step_by_rule(struct walker *walker, struct walk *walk,
			      const struct cached_rule *cached)
{
	const struct rule *rule = &cached->rule;
	const struct frame *frame = &walk->frame;
	uint64_t fp = frame->registers[REGISTER_FP];

	switch (rule->kind) {
	case RULE_FROM_SP:
		if (knows(frame, REGISTER_SP))
			return step_by_offsets(walk, frame->registers[REGISTER_SP] + rule->cfa,
					       rule->return_slot, rule->fp_slot);
		/* The frame pointer points at where the caller's is saved. */
		return rule->fp_slot ? step_by_offsets(walk, fp - rule->fp_slot, rule->return_slot,
						       rule->fp_slot)
				     : STEP_FAILED;
	case RULE_FROM_FP:
		if (!knows(frame, REGISTER_FP))
			return step_by_prologue(walker, walk, rule);
		return step_by_offsets(walk, fp + rule->cfa, rule->return_slot, rule->fp_slot);
	case RULE_GENERAL:
		return step_in_general(walk, rule->general, cached->hidden);
	case RULE_GUESS:
		return step_by_guess(walker, walk);
	case RULE_SWITCH:
		return step_to_other_stack(walk);
	case RULE_SIGNAL:
		return step_out_of_handler(walk);
	case RULE_ROOT:
		return STEP_AT_ROOT;
	default:
		return STEP_FAILED;
	}
}

static enum step step_thoroughly(struct walker *walker, struct walk *walk,
				 const struct cached_rule *cached)
{
	const struct general_rule *rule = NULL;
	struct location location;

	if ((cached->rule.kind == RULE_FROM_SP || cached->rule.kind == RULE_FROM_FP) &&
	    locate(walker, walk->process, cached->address, &location))
		rule = binary_general_rule(location.binary, location.address);
	return rule ? step_in_general(walk, rule, cached->hidden)
		    : step_by_rule(walker, walk, cached);
}

static void add_activation(struct walker *walker, struct walk *walk,
			   const struct cached_rule *cached)
{
	struct location location = { 0 };
	const struct walked_file *file =
		cached->is_claimed ? locate(walker, walk->process, cached->address, &location)
				   : NULL;

	walk->activations[walk->n_activations++] =
		(struct activation){ walk->frames - 1, location.address, .frame = walk->frame,
				     .file = file };
	walk->steps_to_activation = walk->steps;
}

static enum step step_natively(struct walker *walker, struct walk *walk,
			       const struct cached_rule *cached)
{
	return walk->steps <= walk->thorough_steps ? step_thoroughly(walker, walk, cached)
						   : step_by_rule(walker, walk, cached);
}

static enum step step_activation(struct walker *walker, struct walk *walk,
				 const struct cached_rule *cached)
{
	struct activation *activation = &walk->activations[walk->n_activations - 1];
	struct view view = { { read_view }, .walk = walk };
	struct frame caller = walk->frame;
	uint64_t slot = 0, value = 0;
	enum step step =
		walker->guide->step(walker->guide, activation, &view.memory, &caller, &slot);

	walk->is_leaf_guided |= !activation->place && (step == STEP_TAKEN || *activation->notes);
	if (step == STEP_TAKEN) {
		walk->frame = caller;
		if (slot && read_stack(walk, slot, WORD_SIZE, &value))
			note_slot(walk, slot, value);
	} else if (step == STEP_DECLINED) {
		step = step_natively(walker, walk, cached);
	}
	if (step == STEP_TAKEN)
		activation->cfa = walk->frame.registers[REGISTER_SP];
	return step;
}

static bool list_frame(struct walker *walker, struct walk *walk)
{
	const struct frame *frame = &walk->frame;

	if (walk->frames == walk->capacity ||
	    (walk->later && !frame->interrupted && walk->callee &&
	     !can_call(walker, walk->process, frame->pc, walk->callee)))
		return false;
	walk->chain[walk->frames++] = frame->pc;
	walk->callee = frame_code(frame);
	return walk->is_listed = true;
}

void walk_prefetch(const struct walker *walker, const struct walk *walk, size_t count)
{
	for (const struct word *slot = walk->slots; slot < walk->slots + count; slot++) {
		if (slot->address - walk->start < walk->size)
			__builtin_prefetch(walk->bytes + (slot->address - walk->start));
		__builtin_prefetch(&walker->rules[rule_index(walk->process, slot->value - 1)]);
	}
}

enum step walk_run(struct walker *walker, struct walk *walk)
{
	while (walk->steps < STEPS_MAX) {
		const struct cached_rule *cached =
			find_rule(walker, walk->process, frame_code(&walk->frame));

		if (!cached)
			break;

		bool is_activation =
			walk->is_guided && (cached->is_claimed || cached->is_generated);

		if ((!cached->hidden || (walk->is_sample && !walk->steps)) && !walk->is_listed) {
			if (!list_frame(walker, walk))
				break;
			if (is_activation)
				add_activation(walker, walk, cached);
		}
		walk->steps++;

		enum step step = is_activation ? step_activation(walker, walk, cached)
					       : step_natively(walker, walk, cached);

		if (step != STEP_TAKEN)
			return step;
		walk->is_listed = false;
	}
	return STEP_FAILED;
}
