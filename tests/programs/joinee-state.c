/*
 * joinee-state WAY: waits in one way, until its input has a byte or SIGUSR1 comes. Then it tells
 * how the wait ended, and what of its state has changed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LONG_S 100
#define DUMP_WORDS 1024

volatile sig_atomic_t signalled;
uint64_t pattern[DUMP_WORDS];
_Alignas(64) uint64_t dumps[2][DUMP_WORDS];

/* Fills the registers, and dumps them before and after it spins until `signalled`. */
void spin(int has_wide_vectors);

#ifdef __x86_64__
#define HAS_WIDE_VECTORS __builtin_cpu_supports("avx")
#define UNSTABLE_WORD (64 + 512 / 8) /* of a dump: XSAVE's note of which parts are in use */
#else
#define HAS_WIDE_VECTORS (getauxval(AT_HWCAP) & HWCAP_SVE)
#define UNSTABLE_WORD 0
#endif

static void on_signal(int number)
{
	signalled = number;
}

static int read_byte(void)
{
	char byte;

	return (int)read(0, &byte, 1);
}

static void read_in_handler(int number)
{
	signalled = number + read_byte();
}

static int spin_and_compare(void)
{
	for (size_t i = 0; i < DUMP_WORDS; i++)
		pattern[i] = (i + 1) * 0x9e3779b97f4a7c15;
	spin(HAS_WIDE_VECTORS != 0);
	dumps[1][UNSTABLE_WORD] = dumps[0][UNSTABLE_WORD];
	return memcmp(dumps[0], dumps[1], sizeof(*dumps)) == 0;
}

static void forbid(unsigned call)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }))
		abort();
}

static int wait_by(const char *way, int poller)
{
	struct epoll_event event;
	sigset_t none;
	fd_set input;

	sigemptyset(&none);
	FD_ZERO(&input);
	FD_SET(0, &input);
	if (!strcmp(way, "spin"))
		return spin_and_compare();
	if (!strcmp(way, "sleep"))
		return nanosleep(&(struct timespec){ LONG_S, 0 }, NULL);
	if (!strcmp(way, "poll"))
		return poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, LONG_S * 1000);
	if (!strcmp(way, "select"))
		return select(1, &input, NULL, NULL, &(struct timeval){ LONG_S, 0 });
	if (!strcmp(way, "epoll"))
		return epoll_wait(poller, &event, 1, LONG_S * 1000);
	if (!strcmp(way, "suspend"))
		return sigsuspend(&none);
	if (!strcmp(way, "unblocked-handler")) {
		sigset_t urgent = none;

		sigaddset(&urgent, SIGURG);
		sigprocmask(SIG_BLOCK, &urgent, NULL);
		raise(SIGURG);
		return sigprocmask(SIG_UNBLOCK, &urgent, NULL) + 1;
	}
	if (!strcmp(way, "handler"))
		return raise(SIGURG) + 1;
	return read_byte();
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = strcmp(way, "restart") ? 0 : SA_RESTART };
	sigset_t before = { 0 }, after = { 0 };
	int poller = epoll_create1(0);

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigaction(SIGUSR1, &action, NULL);
	signal(SIGURG, read_in_handler);
	epoll_ctl(poller, EPOLL_CTL_ADD, 0, &(struct epoll_event){ EPOLLIN, { 0 } });
	sigaddset(&before, SIGUSR2);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!strncmp(way, "no-", 3))
		forbid(strcmp(way, "no-mprotect") ? SYS_reboot : SYS_mprotect);
	if (dlopen("libabsent.so", RTLD_NOW) || puts("ready") < 0 || fflush(stdout))
		return 1;
	errno = EDOM;
	int result = wait_by(way, poller), number = errno;
	const char *error = dlerror();

	sigprocmask(SIG_SETMASK, NULL, &after);
	printf("%d %s%s%s\n", result, strerrorname_np(number),
	       error && strstr(error, "libabsent") ? "" : ", dlerror changed",
	       memcmp(&before, &after, sizeof(uint64_t)) ? ", mask changed" : "");
	return 0;
}
