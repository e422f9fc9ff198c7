#include "interpose/requests/marks.h"

#define SCALER_DISABLE
#include "include/scaler.h"
#include "interpose/base/freestanding.h"
#include "interpose/join/stay.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/trace.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/sites.h"

#define MAX_NAME 128
/* Within one call. Each lies a byte lower on the stack, and so above any real call. */
#define MAX_REGIONS 7

bool marks_in_use;

static bool is_region(const struct arena_frame *frame)
{
	return frame_is_timed(frame) && (frame->flags & FRAME_REGION);
}

static bool has_room_for_region(void)
{
	for (int i = 0; i < MAX_REGIONS; i++)
		if (!is_region(local.top - i))
			return true;
	return false;
}

static struct arena_cell *region_cell(struct arena_thread *thread, uintptr_t caller,
				      const char *name, uint32_t *edge)
{
	const struct module *module = module_at(caller);
	char copy[MAX_NAME];
	size_t length = 0;

	if (!module || !name)
		return NULL;
	for (; length < sizeof(copy) - 1 && name[length]; length++)
		copy[length] = name[length];
	copy[length] = '\0';
	*edge = edge_intern(module->object, module->object, copy);
	return thread_cell(thread, site_of_edge(&(struct slot){ .edge = *edge }));
}

/* A region lasts until it is ended, or until the call that it is within returns. */
static void begin_region(struct arena_thread *thread, uintptr_t caller, const char *name)
{
	uint32_t edge = 0;
	bool fits = !thread->trace.regions_skipped && has_room_for_region();
	struct arena_cell *cell = fits ? region_cell(thread, caller, name, &edge) : NULL;
	struct arena_frame *frame = cell ? frames_next(thread) : NULL;

	if (!frame) {
		thread->trace.regions_skipped++;
		return;
	}
	cell->count++;
	*frame = (struct arena_frame){ .flags = FRAME_REGION,
				       .cell = store_offset(cell),
				       .edge = edge };
	frames_push_timed(thread, frame, local.top->sp - 1);
}

static void end_region(struct arena_thread *thread)
{
	if (thread->trace.regions_skipped)
		thread->trace.regions_skipped--;
	else if (is_region(local.top))
		frames_return(thread, local.top->sp, arch_clock());
}

static void mark_request(struct arena_thread *thread, int what, uint64_t id)
{
	static const uint8_t marks[] = {
		[SCALER_BEGIN_] = MARK_BEGIN_ID,    [SCALER_END_] = MARK_END_ID,
		[SCALER_SUSPEND_] = MARK_SUSPEND,   [SCALER_RESUME_] = MARK_RESUME,
		[SCALER_PROGRESS_] = MARK_PROGRESS,
	};

	if ((size_t)what >= COUNT_OF(marks) || (arena->settings.flags & ARENA_NAMED_ITERATIONS))
		return;
	/* The thread may be older than the object that has the marks. */
	for (struct arena_frame *frame = local.top; !(frame->flags & FRAME_TRACED); frame--) {
		frame->flags |= FRAME_TRACED;
		if (frame->sp == FRAME_FLOOR)
			break;
	}
	trace_mark(thread, local.top, marks[what], id, thread->since);
}

static void note_mark(int what, uint64_t value, uintptr_t caller, uintptr_t sp)
{
	struct arena_thread *thread = hook_claim(sp, caller);

	if (!thread)
		return;
	frames_drop_stale(thread, sp, false);
	if (what == SCALER_REGION_END_) {
		end_region(thread);
	} else {
		frames_cut(thread);
		if (what == SCALER_REGION_BEGIN_)
			begin_region(thread, caller, (const char *)value);
		else
			mark_request(thread, what, value);
	}
	hook_release();
}

static void take_mark(int what, uint64_t value)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
	enum stay_pass pass = stay_enter_if_joined(sp);

	if (pass != PASS_REFUSED)
		note_mark(what, value, (uintptr_t)__builtin_return_address(0), sp);
	stay_leave_if_joined(pass);
}

void marks_connect(const struct module *module)
{
	size_t size = 0;
	const int32_t *offset = module_note(module, SCALER_NOTE_NAME_, SCALER_NOTE_TYPE_, &size);

	if (size != sizeof(*offset))
		return;
	uintptr_t hook = (uintptr_t)offset + *offset;
	const ElfW(Phdr) *segment = module_segment(module, hook);

	if (!segment || !(segment->p_flags & PF_W))
		return;
	marks_in_use = true;
	*(scaler_hook_fn_ **)hook = take_mark;
}
