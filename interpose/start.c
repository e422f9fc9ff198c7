/* The moments at which the shim gets to run unasked: a program, an object, a thread or a join. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "interpose/arena/attach.h"
#include "interpose/arena/reach.h"
#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/environment.h"
#include "interpose/compat/exec.h"
#include "interpose/join/stay.h"
#include "interpose/jvm/positions.h"
#include "interpose/patch/patch.h"
#include "interpose/patch/scan.h"
#include "interpose/requests/counters.h"
#include "interpose/shared/join.h"
#include "interpose/stacks/capture.h"
#include "interpose/stacks/notices.h"
#include "interpose/stacks/timer.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/special.h"

#define MAX_LAUNCHES 256 /* threads created and not yet running; more begin at their first call */

#define VISIT_TICKS 8 /* for which one visit may patch; a visit must end within 50 ms */

static uintptr_t auxiliary_value(const ElfW(auxv_t) * entry, uint64_t type)
{
	while (entry->a_type != type && entry->a_type != AT_NULL)
		entry++;
	return entry->a_un.a_val;
}

static bool open_tables(void)
{
	extern char tables_start[] __attribute__((visibility("hidden")));
	extern char tables_end[] __attribute__((visibility("hidden")));

	if (!map_blank(tables_start, tables_end - tables_start))
		return false;
	/* They are sparse. */
	SYSCALL(SYS_madvise, tables_start, tables_end - tables_start, MADV_NOHUGEPAGE);
	if (SYSCALL(SYS_madvise, tables_start, (char *)(&fresh + 1) - tables_start,
		    MADV_WIPEONFORK) < 0)
		return false;
	/* A page that is read before it is written faults twice. */
	fresh.gate = 0;
	for (size_t i = 0; i < STUB_BUCKETS; i += ARENA_PAGE / sizeof(*stubs.first))
		stubs.first[i] = 0;
	return true;
}

/* The first half of every start, launched or joined. Without an arena the program runs unrecorded.
 */
static bool begin(const char *session, char **argv, const ElfW(auxv_t) * auxiliary)
{
	bool is_first = !arena;

	if ((is_first && !open_tables()) || !attach(session))
		return false;
	if (arena->settings.flags & ARENA_JOINED)
		stay_begin();
	threads_init();
	if (!is_first)
		return true;
	page_size = auxiliary_value(auxiliary, AT_PAGESZ);
	notice_exec();
	scan_start((const char *)auxiliary_value(auxiliary, AT_EXECFN), argv,
		   auxiliary_value(auxiliary, AT_BASE));
	notice_vdso(auxiliary_value(auxiliary, AT_SYSINFO_EHDR));
	timer_init(auxiliary_value(auxiliary, AT_MINSIGSTKSZ));
	return true;
}

/* The second half. In a joined process it is false if objects are still to be patched by then. */
static bool begin_counting(uint64_t deadline)
{
	if (joined && !scan_catch_up(deadline))
		return false;
	enum stay_pass pass =
		joined ? stay_admit_self((uintptr_t)__builtin_frame_address(0)) : PASS_NESTED;

	hook_run(NULL, 0);
	counters_init();
	calibrate();
	if (joined) {
		thread_forget();
		stay_open();
		stay_leave(pass);
		hook_run(NULL, 0);
	}
	return true;
}

/* The shim is linked with -z initfirst, so this runs before any other constructor, even libc's. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	const char *session = environment_hide(environment);
	char **end = environment;

	(void)argc;
	while (session && *end)
		end++;
	if (!session || !begin(session, argv, (const void *)(end + 1)))
		return;
	capture_start(argv);
	exec_start();
	begin_counting(UINT64_MAX);
}

/* What a new mapping of the process's is like: the kernel does not empty one that is locked. */
static bool locks_memory(void)
{
	long page = SYSCALL(SYS_mmap, NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	bool locked = page >= 0 && SYSCALL(SYS_madvise, page, 1, MADV_DONTNEED) == -EINVAL;

	if (page >= 0)
		SYSCALL(SYS_munmap, page, 1);
	return locked;
}

static enum join_result begin_late(const char *session, const char *shim)
{
	int clock = PR_TSC_ENABLE;

	SYSCALL(SYS_prctl, PR_GET_TSC, &clock);
	if (clock != PR_TSC_ENABLE || clock_forbidden)
		return JOIN_NO_CLOCK;
	if (locks_memory())
		return JOIN_LOCKED;
	real_is_last |= !arena;
	const ElfW(auxv_t) auxiliary[] = { { AT_PAGESZ, { REAL(getauxval)(AT_PAGESZ) } },
					   { AT_EXECFN, { REAL(getauxval)(AT_EXECFN) } },
					   { AT_NULL, { 0 } } };

	if (!begin(session, (char *[]){ NULL }, auxiliary))
		return JOIN_NO_ARENA;
	environment_set_shim(shim);
	return JOIN_MORE;
}

/* JOIN_ENTRY. The recorder has it called again for as long as it answers JOIN_MORE. */
EXPORTED enum join_result scaler_join(const char *session, const char *shim);
enum join_result scaler_join(const char *session, const char *shim)
{
	if (arena && !joined)
		return JOIN_LAUNCHED;
	if (joined)
		stay_end_if_over();
	if (stay_phase() == STAY_LEAVING)
		return JOIN_LEAVING;
	if (stay_phase() != STAY_IDLE && !reach_is_session(session))
		return JOIN_TAKEN;
	enum join_result result = stay_phase() == STAY_IDLE ? begin_late(session, shim) : JOIN_MORE;

	if (result != JOIN_MORE)
		return result;
	/* A child of a process that is joined already has nothing left to do. */
	bool done = stay_phase() == STAY_RECORDING ||
		    begin_counting(arch_clock() + VISIT_TICKS * arena->settings.tick_period);

	stay_end_if_over();
	return done ? JOIN_DONE : JOIN_MORE;
}

__attribute__((destructor)) static void finish(void)
{
	if (!arena || clock_forbidden)
		return;
	enum stay_pass pass = stay_enter_if_joined((uintptr_t)__builtin_frame_address(0));

	if (pass == PASS_REFUSED)
		return;
	special_finish();
	thread_stamp_end();
	stay_leave_if_joined(pass);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* glibc's start files call this, if it is defined, before each object's constructors. */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
	if (arena)
		hook_run(scan_again, 0);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct launch {
	void *(*routine)(void *); /* NULL: this one is free */
	void *argument;
};

static struct launch launches[MAX_LAUNCHES] LARGE;
static size_t stack_sizes[MAX_LAUNCHES] LARGE;

/* For arch_thread_start(). */
struct launch thread_launch(struct launch *ticket);
struct launch thread_launch(struct launch *ticket)
{
	struct launch launch = *ticket;

	capture_start_thread(stack_sizes[ticket - launches]);
	__atomic_store_n(&ticket->routine, NULL, __ATOMIC_RELEASE);
	hook_run(NULL, (uintptr_t)launch.routine);
	counters_open();
	positions_turn_on((uintptr_t)launch.routine);
	return launch;
}

static struct launch *take_ticket(void *(*routine)(void *), void *argument)
{
	for (struct launch *ticket = launches; ticket < launches + MAX_LAUNCHES; ticket++) {
		void *(*none)(void *) = NULL;

		if (!ticket->routine &&
		    __atomic_compare_exchange_n(&ticket->routine, &none, routine, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			ticket->argument = argument;
			return ticket;
		}
	}
	return NULL;
}

/* A thread's time belongs to the object of its start routine, from its first instruction. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*routine)(void *), void *argument)
{
	struct launch *ticket = arena ? take_ticket(routine, argument) : NULL;

	if (!ticket)
		return REAL(pthread_create)(thread, attributes, routine, argument);
	stack_sizes[ticket - launches] = capture_stack_size(attributes);
	int error = REAL(pthread_create)(thread, attributes, arch_thread_start, ticket);

	if (error)
		__atomic_store_n(&ticket->routine, NULL, __ATOMIC_RELEASE);
	return error;
}
