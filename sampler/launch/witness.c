#include "sampler/launch/witness.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define WATCH_INTERVAL_MS 20

struct question {
	int number; /* a signal, with its sender; or 0, with the process to watch */
	pid_t pid;
};

static pid_t witness;
static int channel = -1;

/* Also true if it cannot be told, so that we wake nobody in error. */
static bool is_stopped(pid_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/stat", pid);
	FILE *file = fopen(path, "re");
	char text[128] = "";

	if (!file)
		return true;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	const char *name_end = strrchr(text, ')');

	return !name_end || strncasecmp(name_end, ") T", strlen(") T")) == 0;
}

static bool take_signal(int number, pid_t sender)
{
	siginfo_t info;
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	return sigtimedwait(&only, &info, &(struct timespec){ 0 }) == number &&
	       info.si_pid == sender;
}

static void serve(int fd, pid_t recorder)
{
	struct pollfd asked = { .fd = fd, .events = POLLIN };
	struct question question;
	pid_t watched = 0;

	for (;;) {
		if (poll(&asked, 1, watched ? WATCH_INTERVAL_MS : -1) == 0) {
			if (!is_stopped(watched))
				kill(recorder, SIGCONT);
			continue;
		}
		if (recv(fd, &question, sizeof(question), 0) != sizeof(question))
			return;

		bool answer = question.number && take_signal(question.number, question.pid);

		watched = question.number ? 0 : question.pid;
		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

/* Under the recorder's name, pkill would signal both, as if it had signalled the group. */
static void take_own_name(char **argv)
{
	prctl(PR_SET_NAME, "signal-witness");
	for (; *argv; argv++)
		memset(*argv, 0, strlen(*argv));
}

int witness_start(char **argv, struct error *err)
{
	pid_t recorder = getpid();
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(err, "cannot create a socket");
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	/* A fork with no exit signal, which is what hides it from wait. */
	witness = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (witness == 0) {
		take_own_name(argv);
		dup2(ends[1], STDIN_FILENO);
		closefrom(STDIN_FILENO + 1);
		serve(STDIN_FILENO, recorder);
		_exit(EXIT_SUCCESS);
	}

	int rc = witness < 0 ? error_from_errno(err, "cannot fork") : 0;

	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	channel = ends[0];
	return rc;
}

pid_t witness_pid(void)
{
	return witness;
}

static bool ask(struct question question)
{
	struct pollfd answered = { .fd = channel, .events = POLLIN };
	bool answer = false;

	if (send(channel, &question, sizeof(question), MSG_NOSIGNAL) < 0)
		return false;
	/* SIGSTOP may have stopped the whole group, and SIGCONT reached only the recorder. */
	while (poll(&answered, 1, WATCH_INTERVAL_MS) == 0)
		if (waitpid(witness, NULL, WNOHANG | WUNTRACED | __WCLONE) == witness)
			kill(witness, SIGCONT);
	recv(channel, &answer, sizeof(answer), 0);
	return answer;
}

bool witness_saw(int number, pid_t sender)
{
	return ask((struct question){ number, sender });
}

void witness_watch(pid_t pid)
{
	ask((struct question){ .pid = pid });
}

void witness_stop(void)
{
	if (witness > 0 && kill(witness, SIGKILL) == 0)
		waitpid(witness, NULL, __WCLONE);
}
