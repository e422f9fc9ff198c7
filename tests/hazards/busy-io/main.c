/*
 * I/O at call sites that have been used often: with six arguments and with seven, failing, and left
 * by a jump, a cancellation or a fork.
 */
#include <errno.h>
#include <execinfo.h>
#include <netinet/in.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 200

static int ends[2];
static sigjmp_buf out;
static volatile size_t one = 1;
static volatile pid_t child = -1;
static void *volatile caller;
static volatile int callers_found, cleaned;

__attribute__((noinline)) static int take(int fd)
{
	char byte = 0;

	caller = __builtin_return_address(0);
	return read(fd, &byte, 1) == 1 ? byte : -errno;
}

static void give(char byte)
{
	if (sendto(ends[1], &byte, 1, 0, NULL, 0) != 1)
		_exit(1);
}

static void look_and_jump(int number)
{
	void *frames[32];

	for (int i = backtrace(frames, 32); i-- > 0;)
		callers_found += frames[i] == caller;
	siglongjmp(out, number);
}

static void split(int number)
{
	child = number ? fork() : -1;
}

static void (*interruption)(int);

static void ring(int number)
{
	if (caller)
		interruption(number);
	else
		ualarm(50000, 0);
}

/* Once take() has begun. */
static void interrupt_soon(void (*handler)(int))
{
	caller = NULL;
	interruption = handler;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ring }, NULL);
	ualarm(50000, 0);
}

static void clean(const int *by)
{
	cleaned += *by;
}

static void *take_for_ever(void *unused)
{
	__attribute__((cleanup(clean), unused)) int by = 1;

	while (take(ends[0]) > 0)
		;
	return unused;
}

int main(void)
{
	long sum = 0, lengths = 0, refused = 0;
	pthread_t thread;
	int status;

	socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
	for (int i = 0; i < ROUNDS; i++) {
		struct sockaddr_storage from;
		socklen_t length = sizeof(from);
		char byte[4];

		give(1);
		give(2);
		sum += take(ends[0]);
		sum += recvfrom(ends[0], byte, one, 0, (struct sockaddr *)&from, &length) * byte[0];
		lengths += length;
		refused += take(-1) == -EBADF;
	}
	printf("sum %ld, lengths %ld, refused %ld\n", sum, lengths, refused);

	backtrace(&(void *){ NULL }, 1); /* loads the unwinder */
	interrupt_soon(look_and_jump);
	if (!sigsetjmp(out, 1))
		take(ends[0]);
	printf("jumped, with %d caller in the backtrace\n", callers_found);

	pthread_create(&thread, NULL, take_for_ever, NULL);
	for (int i = 0; i < ROUNDS; i++)
		give(1);
	while (recv(ends[0], &status, 1, MSG_PEEK | MSG_DONTWAIT) == 1)
		usleep(1000);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	printf("cancelled, with %d cleanup\n", cleaned);

	interrupt_soon(split);
	int interrupted = take(ends[0]) == -EINTR;

	if (!child)
		_exit(interrupted + (take(-1) == -EBADF));
	wait(&status);
	printf("forked, with %d and %d\n", interrupted, WEXITSTATUS(status));
}
