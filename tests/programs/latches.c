/* Two workers hand a lock to each other by signals. They and an idler wait in one epoll_wait. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 6
#define APART __attribute__((noinline))

static sigset_t wakeups;
static int latch, epoll;

static void open_latch(void)
{
	latch = signalfd(-1, &wakeups, SFD_NONBLOCK);
	epoll = epoll_create1(0);
	epoll_ctl(epoll, EPOLL_CTL_ADD, latch, &(struct epoll_event){ .events = EPOLLIN });
}

APART static int wait_for_events(int ms)
{
	return epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, ms);
}

APART static int wait_for_latch(int ms)
{
	struct signalfd_siginfo signal;

	return wait_for_events(ms) > 0 && read(latch, &signal, sizeof(signal)) > 0;
}

APART static void take_turn(void)
{
	while (!wait_for_latch(-1))
		;
}

APART static void idle_loop(void)
{
	while (!wait_for_latch(100))
		;
}

APART static void update_row(void)
{
	for (volatile int i = 0; i < 50000000; i++)
		;
}

static pid_t start_idler(void)
{
	pid_t idler = fork();

	if (idler)
		return idler;
	open_latch();
	idle_loop();
	_exit(0);
}

int main(void)
{
	sigemptyset(&wakeups);
	sigaddset(&wakeups, SIGURG);
	sigprocmask(SIG_BLOCK, &wakeups, NULL);

	pid_t idlers[] = { start_idler(), start_idler() }, parent = getpid(), child = fork();

	open_latch();
	for (int i = 0; i < TURNS; i++) {
		if (i || !child)
			take_turn();
		update_row();
		kill(child ? child : parent, SIGURG);
	}
	for (int i = 0; child && i < 2; i++)
		kill(idlers[i], SIGKILL);
	while (wait(NULL) > 0)
		;
	return 0;
}
