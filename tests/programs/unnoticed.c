/* Does what a sampling timer or a copy of the stack could disturb, and prints "unchanged". */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE 65536
#define PAINT 0x5a

static volatile unsigned sink;
static ucontext_t caller, coroutine;

static void spin(void)
{
	for (int i = 0; i < 30000000; i++)
		sink += i;
}

static void spin_for_ticks(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		spin();
}

static void on_any(int number)
{
	_exit(number);
}

static void signals(void)
{
	struct signalfd_siginfo info;
	struct sigaction old;
	sigset_t all;

	for (int number = 1; number <= SIGRTMAX; number++) {
		assert(sigaction(number, NULL, &old) < 0 || old.sa_handler == SIG_DFL ||
		       old.sa_handler == SIG_IGN);
		signal(number, on_any);
	}
	spin_for_ticks();
	memset(&all, 0xff, sizeof(all));
	sigprocmask(SIG_BLOCK, &all, NULL);
	spin_for_ticks();
	assert(read(signalfd(-1, &all, SFD_NONBLOCK), &info, sizeof(info)) < 0 && errno == EAGAIN);
}

/* A signal makes the first fail, whatever its handler's flags, and the second stop short. */
static void system_calls(void)
{
	static char zeroes[8 << 20];
	int poller = epoll_create1(0), zero = open("/dev/zero", O_RDONLY);
	struct epoll_event event;

	for (int i = 0; i < 150; i++) {
		assert(epoll_wait(poller, &event, 1, 1) == 0);
		assert(read(zero, zeroes, sizeof(zeroes)) == sizeof(zeroes));
	}
	spin_for_ticks();
}

static void run_on(char *stack, size_t size, void (*work)(void))
{
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, work, 0);
	swapcontext(&caller, &coroutine);
}

static void small_stack(void)
{
	static char stack[PAGE];

	memset(stack, PAINT, sizeof(stack));
	for (int i = 0; i < 10; i++)
		run_on(stack, sizeof(stack), spin);
	for (size_t i = 0; i < sizeof(stack) - 512; i++)
		assert(stack[i] == PAINT);
}

static void nap(void)
{
	usleep(3000);
}

static void guard(void)
{
	char room[5 * PAGE];
	char *stack = room + (-(size_t)room & (PAGE - 1));

	assert(mprotect(stack + 2 * PAGE, PAGE, PROT_NONE) == 0);
	run_on(stack, 2 * PAGE, nap);
	mprotect(stack + 2 * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static void signal_stack(void)
{
	static char own[PAGE];
	stack_t old;

	assert(!sigaltstack(&(stack_t){ .ss_sp = own, .ss_size = sizeof(own) }, &old));
	assert(old.ss_flags == SS_DISABLE && !old.ss_sp && !old.ss_size);
	spin_for_ticks();
	assert(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &old) && old.ss_sp == own);
	assert(!sigaltstack(NULL, &old) && old.ss_flags == SS_DISABLE);
	small_stack();
}

static char small[16384];
static size_t unused_in_handler;

static void on_small_stack(int number)
{
	char here;

	(void)number;
	unused_in_handler = &here - small - 512;
	for (int i = 0; i < 10; i++)
		spin();
}

static void small_signal_stack(void)
{
	spin_for_ticks();
	memset(small, PAINT, sizeof(small));
	assert(!sigaltstack(&(stack_t){ .ss_sp = small, .ss_size = sizeof(small) }, NULL));
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = on_small_stack, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	for (size_t i = 0; i < unused_in_handler; i++)
		assert(small[i] == PAINT);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void cancel(void)
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, idle, NULL);
	spin_for_ticks();
	pthread_cancel(thread);
	assert(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
	spin_for_ticks();
}

static void *work(void *unused)
{
	spin_for_ticks();
	return unused;
}

static void filter(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigreturn, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_timer_create, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_sigaltstack, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	pthread_t thread;

	spin_for_ticks();
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ sizeof(steps) / sizeof(*steps), steps }));
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	spin_for_ticks();
}

static void exec(void)
{
	spin_for_ticks();
	execl("/proc/self/exe", "main", "signals", NULL);
	assert(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "signals", signals },
		      { "system-calls", system_calls },
		      { "small-stack", small_stack },
		      { "guard", guard },
		      { "signal-stack", signal_stack },
		      { "small-signal-stack", small_signal_stack },
		      { "cancel", cancel },
		      { "seccomp", filter },
		      { "exec", exec } };

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return puts("unchanged") < 0;
		}
	}
	return 2;
}
