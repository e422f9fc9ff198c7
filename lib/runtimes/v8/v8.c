#include "lib/runtimes/v8/v8.h"

#include "lib/base/util.h"
#include "lib/runtimes/v8/cpu.h"
#include "lib/runtimes/v8/units.h"

/* Below the frame pointer. A stub has an integer in place of the context, and nothing more. */
enum slot {
	SLOT_CONTEXT = 1,
	SLOT_CLOSURE,
	SLOT_ARGUMENT_COUNT,
	SLOT_BYTECODE, /* optimized code has neither this nor the next */
	SLOT_OFFSET,   /* baseline code has a pointer here */
	SLOTS
};

#define PUSHED_MAX 8 /* words that code without a frame may have above its return address */

#define REGISTERS_KEPT (REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_CLOSURE))

/* What `step` leaves for `read`. */
enum note {
	NOTE_UNIT, /* 0 if it is no frame of JavaScript's, or NOTE_TIER says that one is unknown */
	NOTE_OFFSET,
	NOTE_TIER,
	NOTE_IS_STUB,
};

struct instance {
	const struct v8_build *build;
	struct units units;
};

/* An activation, and the frame that its frame pointer is at, which may be its caller's. */
struct visit {
	struct units *units;
	struct heap heap;
	struct activation *activation;
	uint64_t slots[SLOTS]; /* 0 for those that are not yet pushed */
};

static void *recognise(Elf *elf, struct binary *binary, char **refusal)
{
	return v8_build_recognise(elf, binary, refusal);
}

/* The interpreter and the other builtins are the code that has no unwind tables. */
static bool interprets(const void *context, uint64_t address)
{
	const struct v8_build *build = context;
	struct extent function;

	return !binary_function(build->binary, address, &function) &&
	       !binary_is_plt(build->binary, address);
}

static void *attach(void *build, uint64_t bias)
{
	struct instance *instance = NEW(struct instance);

	(void)bias;
	instance->build = build;
	return instance;
}

static void detach(void *context)
{
	struct instance *instance = context;

	units_free(&instance->units);
	free(instance);
}

static void note(struct visit *visit, const struct unit *unit, uint64_t offset, enum tier tier)
{
	uint64_t *notes = visit->activation->notes;

	notes[NOTE_UNIT] = (uintptr_t)unit;
	notes[NOTE_OFFSET] = offset;
	notes[NOTE_TIER] = tier;
}

/* A builtin that is called as a function has a closure too, and may have stale words below it. */
static bool is_of_javascript(const struct visit *visit)
{
	uint64_t shared = heap_shared(&visit->heap, visit->slots[SLOT_CLOSURE]);

	return is_object(visit->slots[SLOT_CONTEXT]) && is_object(visit->slots[SLOT_CLOSURE]) &&
	       (!shared || heap_bytecode(&visit->heap, shared));
}

static uint64_t register_of(const struct visit *visit, enum v8_fact fact)
{
	const struct frame *frame = &visit->activation->frame;
	uint32_t number = visit->heap.build->facts[fact];

	return frame->interrupted && number < REGISTER_COUNT &&
			       (frame->known & REGISTER_BIT(number))
		       ? frame->registers[number]
		       : 0;
}

/* The interpreter keeps its offset in a register, and stores it before a call. */
static bool note_interpreted(struct visit *visit)
{
	const uint64_t *slots = visit->slots;
	uint64_t first = visit->heap.build->facts[BYTECODE_START] - 1;
	uint64_t live = register_of(visit, REGISTER_OFFSET) - first;
	uint64_t stored = integer_of(slots[SLOT_OFFSET]) - first;
	const struct unit *unit =
		is_object(slots[SLOT_CONTEXT]) && is_integer(slots[SLOT_OFFSET])
			? units_bytecode(visit->units, &visit->heap, slots[SLOT_BYTECODE],
					 slots[SLOT_CLOSURE])
			: NULL;

	if (!unit || stored + 1 > unit->size ||
	    (unit->closure != slots[SLOT_CLOSURE] && !is_of_javascript(visit)))
		return false;

	bool is_live = register_of(visit, REGISTER_BYTECODE) == unit->object && live < unit->size;

	note(visit, unit, is_live ? live : stored + (stored == UINT64_MAX), TIER_INTERPRETED);
	return true;
}

static void note_compiled(struct visit *visit, const struct unit *unit, uint64_t offset)
{
	if (unit->kind != UNIT_BASELINE) {
		note(visit, unit, offset, TIER_OPTIMIZED);
		return;
	}

	const struct unit_row *row = unit_row(unit, offset);
	/* The code says which, unless the process has ended. A frame may not have been built. */
	uint64_t bytecode = heap_bytecode(&visit->heap, unit->code) ?: visit->slots[SLOT_BYTECODE];
	const struct frame *frame = &visit->activation->frame;

	if (frame->known & REGISTER_BIT(REGISTER_CLOSURE))
		units_bytecode(visit->units, &visit->heap, bytecode,
			       frame->registers[REGISTER_CLOSURE]);
	note(visit,
	     units_bytecode(visit->units, &visit->heap, bytecode, visit->slots[SLOT_CLOSURE]),
	     row                       ? row->bytecode_offset
	     : offset < unit->prologue ? 0
				       : UINT64_MAX,
	     TIER_BASELINE);
}

/* As builtins put up a baseline frame or take it down, or when compiled code has gone. */
static void note_without_position(struct visit *visit)
{
	const uint64_t *slots = visit->slots;

	if ((visit->activation->address && !slots[SLOT_OFFSET]) || !is_of_javascript(visit) ||
	    !heap_shared(&visit->heap, slots[SLOT_CLOSURE]))
		return;

	const struct unit *unit = units_bytecode(visit->units, &visit->heap, slots[SLOT_BYTECODE],
						 slots[SLOT_CLOSURE]);

	note(visit, unit && unit->closure == slots[SLOT_CLOSURE] ? unit : NULL, UINT64_MAX,
	     TIER_BASELINE);
}

/* Whether a function's frame is not yet built, or is already taken down. */
static bool lacks_frame(const struct visit *visit, const struct unit *unit, uint64_t offset)
{
	if (visit->activation->frame.interrupted)
		return offset < unit->prologue ||
		       (unit->kind == UNIT_OPTIMIZED &&
			v8_has_left_frame(visit->heap.occasion->target, unit->start + offset));
	/* Baseline code calls a builtin to build it. */
	return unit->kind == UNIT_BASELINE && offset < unit->prologue &&
	       visit->slots[SLOT_BYTECODE] != heap_bytecode(&visit->heap, unit->code);
}

/* `only_compiled` passes over return addresses in builtins, which have no frames of their own. */
static enum step step_without_frame(struct visit *visit, struct memory *stack, struct frame *frame,
				    bool only_compiled)
{
	uint64_t sp = frame->registers[REGISTER_SP], fp = frame->registers[REGISTER_FP];
	uint64_t returns = frame->registers[REGISTER_RETURN];

	for (int i = HAS_LINK_REGISTER && frame->interrupted ? -1 : 0; i < PUSHED_MAX; i++) {
		if (i >= 0 && (sp >= fp || !stack->read(stack, sp, WORD_SIZE, &returns)))
			break;
		sp += i < 0 ? 0 : WORD_SIZE;
		returns = without_signature(returns);
		if (v8_follows_call(visit->heap.occasion->target, returns) &&
		    (!only_compiled || units_around(visit->units, &visit->heap, returns - 1))) {
			frame->pc = returns;
			frame->interrupted = false;
			frame->registers[REGISTER_SP] = sp;
			frame->known = REGISTER_BIT(REGISTER_SP) | (frame->known & REGISTERS_KEPT);
			return STEP_TAKEN;
		}
	}
	return STEP_DECLINED;
}

/* Every frame has a frame pointer, so only code that runs in its caller's needs our step. */
static enum step step(void *context, const struct occasion *occasion, struct activation *activation,
		      struct memory *stack, struct frame *frame, uint64_t *return_slot)
{
	struct instance *instance = context;
	struct visit visit = { &instance->units, { instance->build, occasion }, activation, { 0 } };
	uint64_t fp = frame->registers[REGISTER_FP], address = frame_code(frame);

	*return_slot = 0;
	if (!(frame->known & REGISTER_BIT(REGISTER_FP)))
		return STEP_DECLINED;
	for (uint64_t slot = SLOT_CONTEXT; slot < SLOTS; slot++)
		if (fp - slot * WORD_SIZE >= frame->registers[REGISTER_SP])
			stack->read(stack, fp - slot * WORD_SIZE, WORD_SIZE, &visit.slots[slot]);

	const struct unit *unit =
		activation->address ? NULL : units_around(visit.units, &visit.heap, address);

	if (unit && unit->kind != UNIT_STUB) {
		note_compiled(&visit, unit, address - unit->start);
		return lacks_frame(&visit, unit, address - unit->start)
			       ? step_without_frame(&visit, stack, frame, false)
			       : STEP_DECLINED;
	}
	if (frame->interrupted && is_of_javascript(&visit) &&
	    step_without_frame(&visit, stack, frame, true) == STEP_TAKEN)
		return STEP_TAKEN;
	activation->notes[NOTE_IS_STUB] =
		activation->address && !is_object(visit.slots[SLOT_CONTEXT]);
	if (!note_interpreted(&visit))
		note_without_position(&visit);
	return STEP_DECLINED;
}

static void add_frames(const struct activation *activation, struct reading *out)
{
	const uint64_t *notes = activation->notes;
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const struct unit *unit = (const struct unit *)notes[NOTE_UNIT];
	const struct unit_row *row =
		unit && notes[NOTE_OFFSET] < unit->size ? unit_row(unit, notes[NOTE_OFFSET]) : NULL;
	struct spot_in_unit spot = { unit ? unit->function : NULL, .caller = -1 };

	if (row)
		spot = row->spot;
	else if (spot.function && unit->kind == UNIT_OPTIMIZED && unit->rows.n)
		spot.line = spot.function->first_line;
	/* An inlining's caller comes before it, so this ends. */
	for (;; spot = unit->calls.at[spot.caller]) {
		*vec_add(&out->frames) =
			(struct runtime_frame){ activation->place, spot.function, spot.line,
						notes[NOTE_TIER], FRAME_INSTEAD };
		if (spot.caller < 0)
			break;
	}
}

/* The stubs through which one function calls another say nothing. */
static void read_frames(void *context, const struct occasion *occasion, struct reading *out)
{
	struct instance *instance = context;

	vec_each(activation, &occasion->activations) {
		if (activation->notes[NOTE_TIER])
			add_frames(activation, out);
		else if (activation->notes[NOTE_IS_STUB] && out->frames.n &&
			 out->frames.at[out->frames.n - 1].place + 1 == activation->place)
			*vec_add(&out->frames) =
				(struct runtime_frame){ activation->place, .role = FRAME_OMITTED };
	}
	units_trim(&instance->units);
}

const struct runtime v8_runtime = { .recognise = recognise,
				    .interprets = interprets,
				    .free_build = free,
				    .attach = attach,
				    .read = read_frames,
				    .detach = detach,
				    .step = step };
