#include "sampler/pairs/partner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/util.h"
#include "sampler/launch/launch.h"

static pid_t partner;
static int channel = -1;

/* Or the two commands would share one offset. */
static int reopen_input(struct error *err)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;

	CLEANUP(fd_closep)
	int fd = open("/proc/self/fd/0", (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) | O_CLOEXEC);

	if (fd < 0 || lseek(fd, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET) < 0 ||
	    dup2(fd, STDIN_FILENO) < 0)
		return error_from_errno(err, "cannot open standard input again for the baseline");
	return 0;
}

int partner_start(bool *is_partner, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(err, "cannot create a socket");
	partner = fork();
	if (partner < 0)
		return error_from_errno(err, "cannot fork");
	*is_partner = !partner;
	/* Clear of the standard descriptors, which may be closed. */
	channel = fcntl(ends[*is_partner], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(ends[0]);
	close(ends[1]);
	if (partner)
		return 0;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	return reopen_input(err);
}

void partner_order(struct partner_order order)
{
	send(channel, &order, sizeof(order), MSG_NOSIGNAL);
}

/* Returns whether the recorder was asked to end meanwhile. A shell must still see it stop. */
static bool await_reply(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct signalfd_siginfo info;
	sigset_t ending, blocked;
	bool interrupted = false;

	sigemptyset(&ending);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaddset(&ending, endings[i]);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	sigdelset(&blocked, SIGTSTP);

	CLEANUP(fd_closep) int signals = signalfd(-1, &ending, SFD_NONBLOCK | SFD_CLOEXEC);
	struct pollfd fds[] = { { channel, POLLIN, 0 }, { signals, POLLIN, 0 } };

	while (!fds[0].revents) {
		ppoll(fds, ARRAY_SIZE(fds), NULL, &blocked);
		while (read(signals, &info, sizeof(info)) == sizeof(info)) {
			interrupted = true;
			if (info.ssi_code != SI_KERNEL) /* a terminal has told it already */
				kill(partner, (int)info.ssi_signo);
		}
	}
	return interrupted;
}

struct partner_reply partner_await(bool *interrupted)
{
	struct partner_reply reply;

	*interrupted = await_reply();
	if (recv(channel, &reply, sizeof(reply), 0) == sizeof(reply))
		return reply;
	reply = (struct partner_reply){ .failure = EXIT_RECORDER };
	error_set(&reply.err, -ECHILD, "the recorder of the baseline has ended");
	return reply;
}

void partner_interrupt(void)
{
	if (poll(&(struct pollfd){ channel, POLLIN, 0 }, 1, 0) == 0)
		kill(partner, SIGTERM);
}

void partner_finish(int stopped)
{
	partner_order((struct partner_order){ .finish = true, .stopped = stopped });
	fd_closep(&channel);
	waitpid(partner, NULL, 0);
}

struct partner_order partner_next(void)
{
	struct partner_order order;

	if (recv(channel, &order, sizeof(order), 0) == sizeof(order))
		return order;
	return (struct partner_order){ .finish = true };
}

void partner_reply(const struct partner_reply *reply)
{
	send(channel, reply, sizeof(*reply), MSG_NOSIGNAL);
}
