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
#define XSAVE_HEADER (64 + 512 / 8) /* the word that tells which parts are in use */
__asm__(".macro dump to\n"
	".set at, 0\n"
	".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"mov %\\r, \\to + at(%rip); .set at, at + 8\n"
	".endr\n"
	".irp below, -8, -64, -128\n"
	"mov \\below(%rsp), %rax; mov %rax, \\to + at(%rip); .set at, at + 8\n"
	".endr\n"
	"mov $0xff, %eax; mov $0, %edx; xsave64 \\to + 512(%rip)\n"
	"mov \\to(%rip), %rax; mov \\to + 24(%rip), %rdx\n"
	".endm\n"
	".text; .globl spin; .type spin, @function; spin: .cfi_startproc\n"
	".irp r, rbx, rbp, r12, r13, r14, r15\n"
	"push %\\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset \\r, 0\n"
	".endr\n"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"movups pattern + 32 * \\n(%rip), %xmm\\n\n"
	"test %edi, %edi; jz 1f; vmovups pattern + 32 * \\n(%rip), %ymm\\n; 1:\n"
	".endr\n"
	".set at, 0\n"
	".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"mov pattern + at(%rip), %\\r; .set at, at + 8\n"
	".endr\n"
	"mov %rax, -8(%rsp); mov %rbx, -64(%rsp); mov %rcx, -128(%rsp)\n"
	"dump dumps\n"
	"std; 2: cmpl $0, signalled(%rip); je 2b; cld\n"
	"dump dumps + 8192\n"
	".irp r, r15, r14, r13, r12, rbp, rbx\n"
	"pop %\\r; .cfi_adjust_cfa_offset -8\n"
	".endr\n"
	"ret; .cfi_endproc; .size spin, . - spin");
#else
#define HAS_WIDE_VECTORS (getauxval(AT_HWCAP) & HWCAP_SVE)
#define XSAVE_HEADER 0 /* x0, which is scratch */
#define EACH(list, text) ".irp n, " list "\n" text "\n.endr\n"
#define SAVED "19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30"
#define UP_TO_30 "2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, " SAVED
__asm__(".arch_extension sve\n"
	".macro point symbol; adrp x0, \\symbol; add x0, x0, #:lo12:\\symbol; .endm\n"
	".macro dump to; point \\to\n" EACH(UP_TO_30, "str x\\n, [x0, #8 * \\n]") EACH(
		"0, 1, " UP_TO_30,
		"str q\\n, [x0, #256 + 16 * \\n]") "cbz w1, 1f; add x0, x0, #1024; str z31, [x0]; "
						   "add x0, x0, #256; str p7, [x0]; 1:\n"
						   ".endm\n"
						   ".text; .globl spin; .type spin, %function; "
						   "spin: .cfi_startproc\n"
						   "sub sp, sp, #256; .cfi_def_cfa_offset "
						   "256\n" EACH(SAVED,
								"str x\\n, [sp, #8 * \\n]; "
								".cfi_rel_offset \\n, 8 * \\n")
							   EACH("8, 9, 10, 11, 12, 13, 14, 15", "st"
												"r "
												"d"
												"\\"
												"n,"
												" ["
												"sp"
												", "
												"#8"
												" *"
												" "
												"\\"
												"n"
												"]") "mov w1, w0; point pattern\n" EACH(
								   UP_TO_30,
								   "ldr x\\n, [x0, #8 * \\n]")
								   EACH(
									   "0, 1, " UP_TO_30,
									   "ldr q\\n, [x0, #16 * "
									   "\\n]") "cbz w1, 1f; "
										   "ldr z31, [x0]; "
										   "ldr p7, [x0]; "
										   "1: dump dumps\n"
										   "2: point "
										   "signalled; ldr "
										   "w0, [x0]; cmp "
										   "w0, #0; b.eq "
										   "2b\n"
										   "dump dumps + "
										   "8192\n" EACH(
											   SAVED,
											   "ldr "
											   "x\\n, "
											   "[sp, "
											   "#8 * "
											   "\\n]")
											   EACH("8,"
												" 9"
												", "
												"10"
												", "
												"11"
												", "
												"12"
												", "
												"13"
												", "
												"14"
												", "
												"1"
												"5",
												"ld"
												"r "
												"d"
												"\\"
												"n,"
												" ["
												"sp"
												", "
												"#8"
												" *"
												" "
												"\\"
												"n"
												"]") "add sp, sp, #256; .cfi_def_cfa_offset 0; ret; .cfi_endproc; .size spin, . - spin");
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
	dumps[1][XSAVE_HEADER] = dumps[0][XSAVE_HEADER];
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
