/* asker CHANNEL CALL: waits in that call for each answer of a child, beside one that is no part of
 * it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWERS 8

static int ends[2];
static sem_t *semaphore;
static int signals;
static sigset_t signals_taken;

static int open_tcp(void)
{
	struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(at);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	return bind(server, (void *)&at, size) || listen(server, 1) ||
	       getsockname(server, (void *)&at, &size) || connect(ends[0], (void *)&at, size) ||
	       (ends[1] = accept(server, NULL, NULL)) < 0;
}

static int open_channel(const char *name)
{
	if (!strcmp(name, "fifo"))
		return mkfifo("fifo", 0600) || (ends[1] = open("fifo", O_RDWR)) < 0 ||
		       (ends[0] = open("fifo", O_RDONLY)) < 0;
	if (!strcmp(name, "pair"))
		return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	if (!strcmp(name, "tcp"))
		return open_tcp();
	if (!strcmp(name, "eventfd"))
		return (ends[1] = dup(ends[0] = eventfd(0, EFD_SEMAPHORE))) < 0;
	ends[1] = -1;
	if (!strcmp(name, "semaphore")) {
		semaphore = mmap(NULL, sizeof(*semaphore), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		return sem_init(semaphore, 1, 0);
	}
	signals = 1;
	sigemptyset(&signals_taken);
	sigaddset(&signals_taken, SIGRTMIN);
	return sigprocmask(SIG_BLOCK, &signals_taken, NULL) ||
	       (ends[0] = signalfd(-1, &signals_taken, 0)) < 0;
}

__attribute__((noinline)) static void think(void)
{
	for (volatile int i = 0; i < 50000000; i++)
		;
}

__attribute__((noinline)) static int answer(void)
{
	uint64_t one = 1;

	for (int i = 0; i < ANSWERS; i++) {
		think();
		if (semaphore ? sem_post(semaphore)
		    : signals ? kill(getppid(), SIGRTMIN)
			      : write(ends[1], &one, sizeof(one)) < 0)
			return 1;
	}
	return 0;
}

static int await(const char *call, int epoll)
{
	struct signalfd_siginfo data;
	fd_set set;

	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	if (semaphore)
		return sem_wait(semaphore);
	if (!strcmp(call, "sigwaitinfo"))
		return sigwaitinfo(&signals_taken, NULL) < 0;
	if (!strcmp(call, "poll"))
		poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1);
	else if (!strcmp(call, "select"))
		select(ends[0] + 1, &set, NULL, NULL, NULL);
	else if (!strcmp(call, "epoll_wait"))
		epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, -1);
	return read(ends[0], &data, signals ? sizeof(data) : sizeof(uint64_t)) < 0;
}

int main(int argc, char **argv)
{
	pid_t bystander = fork();

	for (volatile int i = 0; !bystander; i++)
		if (i % 100000 == 0 && (usleep(500), i > 500000000))
			return 0;

	int failed = argc != 3 || open_channel(argv[1]), epoll = epoll_create1(0);

	if (!failed && !fork()) {
		close(ends[0]);
		return answer();
	}
	close(ends[1]);
	epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ .events = EPOLLIN });
	for (int i = 0; !failed && i < ANSWERS; i++)
		failed = await(argv[2], epoll);
	kill(bystander, SIGKILL);
	while (wait(NULL) > 0)
		;
	return failed;
}
