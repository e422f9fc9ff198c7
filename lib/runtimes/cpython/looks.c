#include "lib/runtimes/cpython/looks.h"

#include "lib/unwind/unwind.h"

#define STATES_MAX 4096 /* interpreters and threads that are searched; the lists may be circles */

/* From 3.12 each activation puts a frame before its own, whose owner is this or higher. */
#define OWNED_BY_C 3

#define REFERENCE_TAGS 3 /* from 3.14, in the low bits of a pointer */

/* Where glibc has the kernel's id in what a pthread_t points at. Debuggers rely on it too. */
#define PTHREAD_TID (HAS_LINK_REGISTER ? 208 : 720)

static bool is_state_of(const struct layout *layout, struct target *target, uint64_t state,
			uint32_t tid)
{
	if (layout->thread.tid)
		return target_word(target, state + layout->thread.tid) == tid;
	return (uint32_t)target_int(target, target_word(target, state + layout->thread.pthread) +
						    PTHREAD_TID) == tid;
}

static uint64_t current_frame(const struct layout *layout, struct target *target, uint64_t state)
{
	uint64_t frame = target_word(target, state + layout->thread.frame);

	return layout_has_cframe(layout) ? target_word(target, frame + layout->cframe_frame)
					 : frame;
}

/* A thread has a state in each interpreter that it has entered, and gives a new thread its id. */
static uint64_t find_frame(const struct codes *codes, struct target *target,
			   struct python_thread *thread)
{
	const struct layout *layout = &codes->build->layout;
	uint64_t frame = is_state_of(layout, target, thread->state, thread->own_tid)
				 ? current_frame(layout, target, thread->state)
				 : 0;
	uint64_t list = codes->build->runtime + codes->bias + layout->first_interpreter;
	size_t searched = 0;

	for (uint64_t interpreter;
	     !frame && searched++ < STATES_MAX && (interpreter = target_word(target, list));
	     list = interpreter + layout->next_interpreter)
		for (uint64_t state = target_word(target, interpreter + layout->first_thread);
		     state && !frame && searched++ < STATES_MAX;
		     state = target_word(target, state + THREAD_NEXT))
			if (is_state_of(layout, target, state, thread->own_tid))
				frame = current_frame(layout, target, thread->state = state);
	return frame;
}

/* Before its first instruction a frame may point at the one before. */
static bool read_frame(struct codes *codes, const struct occasion *occasion, uint64_t address,
		       struct seen_frame *out)
{
	const struct layout *layout = &codes->build->layout;
	struct target *target = occasion->target;
	const struct code *code = codes_at(codes, occasion,
					   target_word(target, address + layout->frame.code) &
						   ~(uint64_t)REFERENCE_TAGS);

	if (!code)
		return false;

	uint64_t offset =
		layout_inlines(layout)
			? target_word(target, address + layout->frame.instruction) -
				  code->header.start
			: (uint64_t)target_int(target, address + layout->frame.instruction) *
				  (layout->minor == 9 ? 1 : CODE_UNIT);

	offset = -offset <= CODE_UNIT ? 0 : offset;
	*out = (struct seen_frame){ address,
				    code->address,
				    code->frame_size,
				    offset,
				    code->function,
				    line_table_find(&code->lines, offset),
				    !layout_inlines(layout) ||
					    (layout->minor == 11 &&
					     target_byte(target, address + layout->frame.entry)) };
	return offset < code->header.size;
}

/* A frame that calls another in its own activation has put its stack pointer away. */
static bool is_running(const struct layout *layout, struct target *target, uint64_t frame)
{
	return layout->frame.stack_top && target_int(target, frame + layout->frame.stack_top) < 0;
}

void look_take(look *out, struct codes *codes, const struct occasion *occasion,
	       struct python_thread *thread)
{
	const struct layout *layout = &codes->build->layout;
	struct target *target = occasion->target;
	uint64_t frame = find_frame(codes, target, thread);

	out->n = 0;
	for (size_t steps = 0; frame && steps < 2UL * UNWIND_FRAMES_MAX; steps++) {
		struct seen_frame *callee = out->n ? &out->at[out->n - 1] : NULL;

		if (layout->minor >= 12 &&
		    target_byte(target, frame + layout->frame.entry) >= OWNED_BY_C) {
			if (callee)
				callee->is_entry = true;
		} else if ((callee && !callee->is_entry && is_running(layout, target, frame)) ||
			   !read_frame(codes, occasion, frame, vec_add(out))) {
			break;
		}
		frame = target_word(target, frame + layout->frame.previous);
	}
	if (frame || (out->n && !out->at[out->n - 1].is_entry))
		out->n = 0;
}
