#include "interpose/stacks/capture.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/patch/modules.h"
#include "interpose/timing/frames.h"

#define SMALLEST_PAGE 4096
#define MAIN_GAP (128U << 20)  /* the kernel maps nothing this far below the first stack */
#define SURE_STACK (12U << 10) /* of the 16 KiB that glibc gives any thread */
#define START_FRAMES_SIZE 1024 /* glibc's, above a thread's routine */
#define SHORT_CAPTURES_MAX 32  /* unread, so that a storm leaves room for the long waits */
#define CALL_CAPTURES_MAX (CAPTURES_MAX / 2) /* and those for the timers' samples */

__thread struct stack_bounds own_stack;

struct stack_bounds capture_first_stack(uintptr_t top)
{
	struct rlimit limit = { 0, 0 };

	SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	/* The arguments and the environment may take a quarter of the limit. */
	return (struct stack_bounds){ top - MIN(limit.rlim_cur, MAIN_GAP) / 2, top };
}

void capture_start(char **argv)
{
	if (arena->captures.period)
		own_stack = capture_first_stack((uintptr_t)argv);
}

size_t capture_stack_size(const pthread_attr_t *attributes)
{
	static __typeof__(pthread_attr_getstacksize) *get_size;
	static const pthread_attr_t unset; /* glibc answers with the default */
	size_t size = 0;

	if (!get_size)
		get_size = real_from("libc.so.6", "pthread_attr_getstacksize");
	if (get_size)
		get_size(attributes ? attributes : &unset, &size);
	return size;
}

/* The thread's own data are at the top of the block that holds its stack, and count in its size. */
void capture_start_thread(size_t stack_size)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0), data = arch_thread_pointer();

	if (arena->captures.period && data - here < stack_size)
		own_stack = (struct stack_bounds){ data - stack_size + stack_size / 4,
						   MIN(data, here + START_FRAMES_SIZE) };
}

void capture_note_protection(uintptr_t address, size_t size)
{
	if (address < own_stack.top && address + size > own_stack.low)
		own_stack.low = MIN(roundup(address + size, ARCH_MAX_PAGE), own_stack.top);
}

struct arena_capture *capture_take(uint32_t most)
{
	struct arena_captures *captures = &arena->captures;

	/* A small arena is kept for counting. */
	most = MIN(most, (store_mapped - sizeof(*arena)) / CAPTURE_BYTES / 8);
	if (__atomic_load_n(&captures->unread, __ATOMIC_RELAXED) >= most)
		return NULL;
	uint32_t block = store_take(BLOCK_CAPTURE);

	return block ? store_at(block) : NULL;
}

/* Where the thread's own stack ends, if `sp` is within it; else 0. */
static uintptr_t own_end(struct stack_bounds bounds, uintptr_t sp)
{
	return sp - bounds.low < bounds.top - bounds.low ? bounds.top : 0;
}

/* On a coroutine's stack, or a signal's, only the rest of the page is sure. */
static uintptr_t readable_end(uintptr_t sp)
{
	if (!own_stack.top && arch_thread_pointer() - sp < SURE_STACK)
		return arch_thread_pointer();
	return own_end(own_stack, sp) ?: (sp | (SMALLEST_PAGE - 1)) + 1;
}

static void copy_words(uint64_t *to, const uint64_t *from, size_t count)
{
#ifdef __x86_64__
	__asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
#else
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
#endif
}

static void copy_stack(struct arena_capture *capture, uintptr_t sp, uintptr_t end)
{
	size_t size = MIN(end - sp, CAPTURE_STACK_MAX);

	copy_words(capture->stack, (const uint64_t *)sp, size / sizeof(uint64_t));
	capture->size = size;
}

void capture_interrupted_stack(struct arena_capture *capture, struct stack_bounds bounds,
			       uintptr_t sp)
{
	struct iovec here = { capture->stack, CAPTURE_STACK_MAX };
	struct iovec there = { (void *)sp, CAPTURE_STACK_MAX };
	long size = 0;

	if (own_end(bounds, sp)) {
		copy_stack(capture, sp, bounds.top);
		return;
	}
	if (arena->captures.period)
		size = SYSCALL(SYS_process_vm_readv, SYSCALL(SYS_gettid), &here, 1, &there, 1);
	capture->size = MAX(size, 0);
}

void capture_send(struct arena_capture *capture)
{
	struct arena_captures *captures = &arena->captures;

	__atomic_add_fetch(&captures->unread, 1, __ATOMIC_RELAXED);
	capture->next = __atomic_load_n(&captures->newest, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&captures->newest, &capture->next,
					    store_offset(capture), false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
}

/*
 * The recorder unwinds from here, through the shim's own frames. The clobbers put the registers
 * that calls preserve on the stack, since an interpreter's position is in those.
 */
__attribute__((noinline)) static void send_from_here(struct arena_capture *capture)
{
	uintptr_t fp = (uintptr_t)__builtin_frame_address(0), sp, pc;

#ifdef __x86_64__
	__asm__ volatile("mov %%rsp, %0\n\tlea 0(%%rip), %1"
			 : "=r"(sp), "=r"(pc)
			 : "r"(fp)
			 : "rbx", "r12", "r13", "r14", "r15");
#else
	__asm__ volatile("mov %0, sp\n\tadr %1, ."
			 : "=r"(sp), "=r"(pc)
			 : "r"(fp)
			 : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28");
#endif
	capture->present = 1ULL << CAPTURE_FP | 1ULL << CAPTURE_SP | 1ULL << CAPTURE_PC;
	capture->registers[0] = fp;
	capture->registers[1] = sp;
	capture->registers[2] = pc;
	copy_stack(capture, sp, readable_end(sp));
	capture_send(capture);
}

/* The clock's low bits are as good as a random number. */
static bool wins_draw(uint64_t lasted, uint64_t period, uint64_t now)
{
	return (now * 0x9e3779b97f4a7c15 >> 32) * period >> 32 < lasted;
}

static uintptr_t callee_of(const struct arena_frame *frame)
{
	extern const char shim_start[] __asm__("__ehdr_start")
		__attribute__((visibility("hidden")));
	extern const char shim_end[] __asm__("__etext") __attribute__((visibility("hidden")));
	uintptr_t target = slots[frame->slot % MAX_SLOTS].target;

	return target >= (uintptr_t)shim_start && target < (uintptr_t)shim_end ? 0 : target;
}

/*
 * A long call is always captured, and so is a short one after a quiet spell. Other short ones are
 * drawn by lot, in proportion to their length: about one for each period that they fill.
 */
void capture_long_call(struct arena_thread *thread, const struct arena_frame *frame,
		       uint64_t lasted, uint64_t now)
{
	uint64_t period = arena->captures.period;
	bool is_long = lasted >= period, is_drawn = !is_long && wins_draw(lasted, period, now);

	if (!period || (frame->flags & FRAME_VOID) || arena->paused ||
	    (!is_long && !is_drawn && now - thread->captured < period))
		return;
	struct arena_capture *capture =
		capture_take(is_long ? CALL_CAPTURES_MAX : SHORT_CAPTURES_MAX);

	if (!capture)
		return;
	uint64_t began = arch_clock();

	if (!is_long)
		thread->captured = now;
	capture->flags = (frame->flags & FRAME_WAIT ? CAPTURE_WAIT : 0) |
			 (is_long ? 0 : CAPTURE_SHORT) | (is_drawn ? CAPTURE_DRAWN : 0);
	capture->thread = store_offset(thread);
	capture->site = ((const struct arena_cell *)store_at(frame->cell))->site;
	capture->start = frame->start;
	capture->time = now;
	capture->callee = callee_of(frame);
	send_from_here(capture);
	frames_charge(thread, (int64_t)(arch_clock() - began));
}

uint32_t capture_origin(struct arena_thread *thread)
{
	struct arena_capture *capture = capture_take(CALL_CAPTURES_MAX);

	if (!capture)
		return 0;
	uint64_t began = arch_clock();
	uint32_t number = __atomic_add_fetch(&arena->operations.last_stack, 1, __ATOMIC_RELAXED);

	capture->flags = CAPTURE_ORIGIN;
	capture->thread = store_offset(thread);
	capture->start = number;
	capture->time = began;
	send_from_here(capture);
	frames_charge(thread, (int64_t)(arch_clock() - began));
	return number;
}
