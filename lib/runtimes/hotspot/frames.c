/*
 * A frame that has called another is whole: a compiled one has a fixed size, and an interpreted one
 * a frame pointer. An interrupted one may be half built, so its caller is a guess, which holds only
 * if it is at a call and its own caller is too.
 */
#include "lib/runtimes/hotspot/frames.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/runtimes/hotspot/methods.h"

#define LINK_SIZE (2UL * WORD_SIZE) /* the frame pointer and the return address */
#define PUSHED_WORDS_MAX 32         /* by a stub that has no frame pointer */
#define LOCALS_SIZE_MAX 4096        /* of nearly every interpreted method */

struct stepping {
	struct jvm *jvm;
	struct memory *stack;
	bool lacks_memory;
};

/* All that a step recovers. A pc of 0 stands for none. */
struct caller {
	uint64_t pc, sp, fp;
	uint64_t slot; /* where the pc was, or 0 */
};

static uint64_t stack_word(struct stepping *s, uint64_t address)
{
	uint64_t value = 0;

	s->lacks_memory |= !s->stack->read(s->stack, address, WORD_SIZE, &value);
	return value;
}

/* 0 if it is unknown. */
static uint64_t register_of(const struct frame *frame, int number)
{
	return frame->known & REGISTER_BIT(number) ? frame->registers[number] : 0;
}

/* From the link that ends at `end`. */
static struct caller linked_at(struct stepping *s, uint64_t end)
{
	return (struct caller){ without_signature(stack_word(s, end - WORD_SIZE)), end,
				stack_word(s, end - LINK_SIZE), end - WORD_SIZE };
}

static bool has_frame_pointer(const struct caller *self)
{
	return self->fp >= self->sp && self->fp % WORD_SIZE == 0;
}

static struct caller step_whole(struct stepping *s, const struct place *place,
				const struct caller *self)
{
	if (place->frame_size)
		return linked_at(s, self->sp + place->frame_size);
	if (!has_frame_pointer(self))
		return (struct caller){ 0 };

	struct caller caller = linked_at(s, self->fp + LINK_SIZE);

	/* The locals extend a compiled caller's frame. On arm64 they lie within an interpreted one.
	 */
	if (place->kind == PLACE_INTERPRETER)
		caller.sp = MAX(stack_word(s, self->fp + SLOT_CALLER_SP), caller.sp);
	return caller;
}

/* NULL unless a frame can be there while its callee runs. */
static const struct place *return_place(struct stepping *s, const struct caller *caller)
{
	const struct place *place = places_get(s->jvm, caller->pc, false);

	return place && place->kind && place->is_return ? place : NULL;
}

static const struct method *method_of(struct stepping *s, const struct caller *self)
{
	return has_frame_pointer(self) && self->fp + SLOT_METHOD >= self->sp
		       ? methods_get(s->jvm, stack_word(s, self->fp + SLOT_METHOD))
		       : NULL;
}

static bool holds(const struct stepping *s, const struct caller *guess)
{
	struct stepping trial = { s->jvm, .stack = s->stack };
	const struct place *place = return_place(&trial, guess);

	if (!place || place->kind == PLACE_ENTRY)
		return place;
	if (place->kind == PLACE_INTERPRETER)
		return method_of(&trial, guess);

	struct caller next = step_whole(&trial, place, guess);

	return trial.lacks_memory || return_place(&trial, &next);
}

static struct caller step_in_shape(struct stepping *s, const struct frame *frame,
				   const struct place *place, enum shape shape)
{
	uint64_t sp = frame->registers[REGISTER_SP], fp = register_of(frame, REGISTER_FP);
	uint64_t end = sp + place->frame_size;

	if (shape == SHAPE_WHOLE || shape == SHAPE_LINKED)
		return linked_at(s, shape == SHAPE_WHOLE ? end : sp + LINK_SIZE);
	if (HAS_LINK_REGISTER)
		return (struct caller){ register_of(frame, REGISTER_RETURN),
					shape == SHAPE_NONE ? sp : end, .fp = fp };
	end = shape == SHAPE_NONE ? sp + WORD_SIZE : end;
	return (struct caller){ stack_word(s, end - WORD_SIZE), end, fp, end - WORD_SIZE };
}

/* As a method is entered in the interpreter, a register has the caller's stack pointer. */
static struct caller guess_entering(struct stepping *s, const struct frame *frame)
{
	uint64_t sp = frame->registers[REGISTER_SP], fp = register_of(frame, REGISTER_FP);
	uint64_t caller_sp = register_of(frame, REGISTER_CALLER_SP(s->jvm->layout.version));

	if (caller_sp - sp > LOCALS_SIZE_MAX)
		return (struct caller){ 0 };

	/* Once the new frame pointer is set, it is below the caller's stack pointer. */
	struct caller guesses[] = {
		fp >= sp && fp < caller_sp ? linked_at(s, fp + LINK_SIZE) : (struct caller){ 0 },
		{ register_of(frame, REGISTER_HELD_RETURN), .fp = fp },
		{ stack_word(s, sp), .fp = fp },
		linked_at(s, sp + LINK_SIZE),
	};

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		guesses[i].sp = caller_sp;
		if (holds(s, &guesses[i]))
			return guesses[i];
	}
	return (struct caller){ 0 };
}

/* Compiled code pushes a word or two for some stubs, which are then taken off the guess. */
static bool calls_into(struct stepping *s, struct caller *guess, const struct place *stub)
{
	const struct place *place = return_place(s, guess);
	struct caller popped = *guess;

	if (!place || place->callee - stub->blob >= stub->blob_size)
		return false;
	for (; popped.sp - guess->sp <= 2UL * WORD_SIZE; popped.sp += WORD_SIZE) {
		if (holds(s, &popped)) {
			*guess = popped;
			return true;
		}
	}
	return false;
}

/* Most have a frame pointer. The others' return address is among the top words. */
static struct caller guess_in_stub(struct stepping *s, const struct place *place,
				   const struct frame *frame, const struct caller *self)
{
	struct caller framed =
		has_frame_pointer(self) ? linked_at(s, self->fp + LINK_SIZE) : (struct caller){ 0 };
	struct caller bare = step_in_shape(s, frame, place, SHAPE_NONE);

	if (!HAS_LINK_REGISTER && calls_into(s, &bare, place))
		return bare;
	if (calls_into(s, &framed, place) ||
	    (HAS_LINK_REGISTER && framed.pc == bare.pc && holds(s, &framed)))
		return framed;
	for (size_t i = 1; !HAS_LINK_REGISTER && i < PUSHED_WORDS_MAX; i++) {
		uint64_t slot = self->sp + i * WORD_SIZE;
		struct caller pushed = { stack_word(s, slot), slot + WORD_SIZE, self->fp, slot };

		if (calls_into(s, &pushed, place))
			return pushed;
	}
	if (holds(s, &bare))
		return bare;
	/* Native code calls stubs too, as does the interpreter, through a register. */
	if (self->fp - self->sp < PUSHED_WORDS_MAX * WORD_SIZE &&
	    (holds(s, &framed) || !places_get(s->jvm, framed.pc, false)))
		return framed;
	return (struct caller){ 0 };
}

static struct caller guess_caller(struct stepping *s, const struct place *place,
				  const struct frame *frame, const struct caller *self)
{
	struct caller guess = { 0 };

	if (place->kind == PLACE_STUB || place->kind == PLACE_ENTRY)
		guess = guess_in_stub(s, place, frame, self);
	else if (place->kind == PLACE_ADAPTER)
		guess = guess_entering(s, frame);
	if (guess.pc)
		return guess;
	for (int i = 0; i < SHAPES; i++) {
		enum shape shape = (place->shape + i) % SHAPES;

		if (!place->frame_size && shape != SHAPE_NONE)
			continue;
		guess = step_in_shape(s, frame, place, shape);
		if (holds(s, &guess))
			return guess;
	}
	return (struct caller){ 0 };
}

static struct position position_at(const struct method *method, uint64_t bytecode)
{
	uint64_t index = bytecode - method->bytecodes;

	return (struct position){ method->function,
				  index < method->size ? method_line(method, index) : 0 };
}

static struct caller step_interpreted(struct stepping *s, const struct frame *frame,
				      const struct caller *self, struct java_frame *out)
{
	const struct method *method = method_of(s, self);
	uint64_t kept_at = self->fp + SLOT_BYTECODE(s->jvm->layout.version);
	uint64_t bytecode = frame->interrupted ? register_of(frame, REGISTER_BYTECODE) : 0;
	bool is_running = method && bytecode - method->bytecodes < method->size;

	/* Until its frame is whole, the method is in a register. */
	if (frame->interrupted && (!is_running || kept_at < self->sp)) {
		struct stepping trial = { s->jvm, .stack = s->stack };
		struct caller guess = guess_entering(&trial, frame);

		if (!guess.pc && kept_at < self->sp)
			guess = step_whole(&trial, out->place, self);

		const struct method *entered =
			guess.pc ? methods_get(s->jvm, register_of(frame, REGISTER_METHOD)) : NULL;

		if (entered && holds(s, &guess)) {
			out->position = position_at(entered, entered->bytecodes);
			return guess;
		}
	}
	if (!method)
		return (struct caller){ 0 };
	out->position = position_at(method, is_running ? bytecode : stack_word(s, kept_at));
	return step_whole(s, out->place, self);
}

static struct caller find_caller(struct stepping *s, const struct frame *frame,
				 struct java_frame *out)
{
	const struct place *place = out->place;
	struct caller self = { frame->pc, frame->registers[REGISTER_SP],
			       .fp = register_of(frame, REGISTER_FP) };

	if (place->kind == PLACE_INTERPRETER)
		return step_interpreted(s, frame, &self, out);
	if (frame->interrupted)
		return guess_caller(&(struct stepping){ s->jvm, .stack = s->stack }, place, frame,
				    &self);
	if (!place->is_return)
		return (struct caller){ 0 };
	if (place->kind == PLACE_DEOPTIMIZED) {
		const struct place *real =
			places_get(s->jvm, stack_word(s, self.sp + place->kept_pc_at), false);

		out->place = real && real->blob == place->blob ? real : place;
	}
	return step_whole(s, place, &self);
}

enum step frames_step(struct jvm *jvm, struct memory *stack, struct frame *frame,
		      uint64_t *return_slot, struct java_frame *out)
{
	struct stepping stepping = { jvm, .stack = stack };

	*out = (struct java_frame){ .place = places_get(jvm, frame->pc, frame->interrupted) };
	if (!out->place)
		return STEP_DECLINED;
	if (!out->place->kind || !register_of(frame, REGISTER_SP))
		return STEP_FAILED;

	struct caller caller = find_caller(&stepping, frame, out);

	if (stepping.lacks_memory)
		return STEP_LACKS_MEMORY;

	const struct place *next = places_get(jvm, caller.pc, false);

	/* Java code returns to native code only through a stub. */
	if (!caller.pc || caller.sp < frame->registers[REGISTER_SP] ||
	    (!next && out->place->kind != PLACE_ENTRY && out->place->kind != PLACE_STUB))
		return STEP_FAILED;
	/* All interpreted methods have the same few return addresses, so those prove nothing. */
	*return_slot = next && next->kind == PLACE_INTERPRETER
			       ? caller.fp + SLOT_BYTECODE(jvm->layout.version)
			       : caller.slot;
	*frame = (struct frame){ caller.pc,
				 .known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) };
	frame->registers[REGISTER_SP] = caller.sp;
	frame->registers[REGISTER_FP] = caller.fp;
	return STEP_TAKEN;
}
