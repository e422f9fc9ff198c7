/* The moments at which the shim gets to run unasked: a program, an object or a thread begins. */
#include <sys/mman.h>
#include <unistd.h>

#include "interpose/arena/attach.h"
#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/environment.h"
#include "interpose/compat/jit_switches.h"
#include "interpose/patch/patch.h"
#include "interpose/patch/scan.h"
#include "interpose/requests/counters.h"
#include "interpose/stacks/capture.h"
#include "interpose/stacks/notices.h"
#include "interpose/stacks/timer.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/special.h"

#define MAX_LAUNCHES 256 /* threads created and not yet running; more begin at their first call */

static uintptr_t auxiliary_value(char **environment, uint64_t type)
{
	while (*environment)
		environment++;
	const ElfW(auxv_t) *entry = (const void *)(environment + 1);

	while (entry->a_type != type && entry->a_type != AT_NULL)
		entry++;
	return entry->a_un.a_val;
}

/* The program's limit on data (ulimit -d) is its own: memory that may grow down is not counted. */
static bool open_tables(void)
{
	extern char tables_start[] __attribute__((visibility("hidden")));
	extern char tables_end[] __attribute__((visibility("hidden")));

	if (SYSCALL(SYS_mmap, tables_start, tables_end - tables_start, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE | MAP_GROWSDOWN,
		    -1) < 0 ||
	    SYSCALL(SYS_madvise, tables_start, (char *)(&fresh + 1) - tables_start,
		    MADV_WIPEONFORK) < 0)
		return false;
	/* They are sparse. */
	SYSCALL(SYS_madvise, tables_start, tables_end - tables_start, MADV_NOHUGEPAGE);
	/* A page that is read before it is written faults twice. */
	fresh.gate = 0;
	for (size_t i = 0; i < STUB_BUCKETS; i += ARENA_PAGE / sizeof(*stubs.first))
		stubs.first[i] = 0;
	stubs.at[0].next = 0;
	return true;
}

/* The shim is linked with -z initfirst, so this runs before any other constructor, even libc's. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	const char *session = environment_hide(environment);
	bool attached = session && open_tables() && attach(session);

	(void)argc;

	if (!attached || pause_is_final())
		jit_switches_turn_off(environment);
	if (!attached)
		return;
	page_size = auxiliary_value(environment, AT_PAGESZ);
	threads_init();
	capture_start(argv);
	notice_exec();
	scan_start((const char *)auxiliary_value(environment, AT_EXECFN), argv,
		   auxiliary_value(environment, AT_BASE));
	notice_vdso(auxiliary_value(environment, AT_SYSINFO_EHDR));
	timer_init(auxiliary_value(environment, AT_MINSIGSTKSZ));
	hook_run(NULL, 0);
	counters_init();
	calibrate();
}

__attribute__((destructor)) static void finish(void)
{
	if (!arena || clock_forbidden)
		return;
	special_finish();
	thread_stamp_end();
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
