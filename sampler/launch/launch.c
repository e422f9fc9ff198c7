#include "sampler/launch/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "command/signals.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "sampler/launch/command.h"
#include "sampler/launch/inherited.h"
#include "sampler/launch/witness.h"

#define SHELL_SIGNAL_BASE 128

struct launch {
	char *path;
	unsigned flags;
	pid_t pid;
	int channel;                /* to the held child; -1 once it is released */
	VEC(struct pollfd) adopted; /* a pidfd for each */
	int io;                     /* as from account_open */
	bool command_ended, ended;
	struct launch_result result;
};

/* What the child sends: the first just before its exec, and the second if that fails. */
struct last_words {
	struct account account;
	int cause;
};

static int signal_fd = -1;
static volatile pid_t newest_child;
static volatile bool begun;

static volatile struct {
	pid_t pid; /* from its release to its end */
	int status;
} last_run = { .status = W_EXITCODE(EXIT_RECORDER, 0) };

int launch_init(char **argv, struct error *err)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	sigset_t caught;

	inherited_save();
	umask(S_IRWXG | S_IRWXO);
	/* Were it ignored, the kernel would throw the child's status away. */
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&caught, faults[i]);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	signal_fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signal_fd < 0)
		return error_from_errno(err, "cannot watch for signals");
	atexit(witness_stop);
	return witness_start(argv, err);
}

static bool send_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);

		if (sent < 0)
			return false;
		done += sent;
	}
	return true;
}

/* The child is released by its environment, which comes as strings and then an empty one. */
static void send_environment(int channel, char *const envp[])
{
	for (; *envp; envp++)
		if (**envp)
			send_all(channel, *envp, strlen(*envp) + 1);
	send_all(channel, "", 1);
}

static __attribute__((noreturn)) void be_child(int channel, const char *path, char *const command[])
{
	FILE *in = fdopen(channel, "r");
	VEC(char *) environment = { 0 };

	for (;;) {
		char *entry = NULL;
		size_t size;

		if (!in || getdelim(&entry, &size, '\0', in) <= 0)
			_exit(EXIT_RECORDER);
		*vec_add(&environment) = *entry ? entry : NULL;
		if (!*entry)
			break;
	}

	const struct account account = account_of_self();

	send_all(channel, &account, sizeof(account));
	inherited_restore();

	int cause = command_execute(path, command, environment.at);

	send_all(channel, &cause, sizeof(cause));
	_exit(EXIT_CANNOT_RUN);
}

int launch_prepare(char *const command[], unsigned flags, struct launch **out, struct error *err)
{
	CLEANUP(freep) char *path = NULL;
	int rc = command_find(command[0], &path, err);
	int ends[2];

	if (rc < 0)
		return rc;
	if ((flags & LAUNCH_WAIT_ALL) && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return error_from_errno(err, "cannot adopt the command's descendants");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(err, "cannot create a socket");

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		be_child(ends[1], path, command);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_from_errno(err, "cannot fork");
	}
	newest_child = pid;
	*out = NEW(struct launch);
	**out = (struct launch){ .path = TAKE(path),
				 .flags = flags,
				 .pid = pid,
				 .channel = ends[0],
				 .io = account_open(pid) };
	return 0;
}

int launch_adopt(const pid_t *pids, size_t count, struct launch **out, struct error *err)
{
	struct launch *launch = *out = NEW(struct launch);

	*launch = (struct launch){ .pid = *pids, .channel = -1, .io = -1 };
	for (size_t i = 0; i < count; i++) {
		int pidfd = (int)syscall(SYS_pidfd_open, pids[i], 0);

		if (pidfd < 0)
			return error_from_errno(err, "cannot follow process %d", pids[i]);
		*vec_add(&launch->adopted) = (struct pollfd){ pidfd, .events = POLLIN };
	}
	return 0;
}

struct launch *launch_inherit(pid_t pid)
{
	struct launch *launch = NEW(struct launch);

	*launch = (struct launch){
		.pid = pid, .channel = -1, .io = -1, .result.status = last_run.status
	};
	/* The signal of its end may have been read already. */
	launch->ended = waitpid(pid, &launch->result.status, WNOHANG) != 0;
	return launch;
}

pid_t launch_unfinished(int *status)
{
	pid_t pid = last_run.pid;

	*status = last_run.status;
	return pid;
}

bool launch_has_begun(void)
{
	return begun;
}

void launch_undo(void)
{
	if (newest_child && kill(newest_child, SIGKILL) == 0)
		waitpid(newest_child, NULL, 0);
	witness_stop();
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	signal(SIGCHLD, SIG_IGN); /* which drops the one that is pending */
	inherited_restore();
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

const char *launch_path(const struct launch *launch)
{
	return launch->path;
}

int launch_release(struct launch *launch, char *const envp[], struct error *err)
{
	struct last_words words = { .account.lacks_io = true };

	begun = true;
	send_environment(launch->channel, envp);
	/* A successful exec closes the child's end. */
	recv(launch->channel, &words, sizeof(words), MSG_WAITALL);
	if (words.cause)
		return command_failed(launch->path, words.cause, err);
	launch->result.account = account_from(&words.account);
	close(launch->channel);
	launch->channel = -1;
	if (launch->flags & LAUNCH_MORE_RUNS)
		return 0;
	last_run.pid = launch->pid;
	inherited_drop_descriptors();
	return 0;
}

int launch_failure_status(int code)
{
	if (code == -ENOENT)
		return EXIT_NOT_FOUND;
	return code == -ENOEXEC ? EXIT_CANNOT_RUN : EXIT_RECORDER;
}

/* The shell waits for the recorder, so that is where it must see the program stop. */
static void stop_with(pid_t program, int number)
{
	witness_watch(program);
	signal_suffer(number);
	witness_watch(0);
}

static bool asks_to_end(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static bool is_from_terminal(const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	return info->ssi_code == SI_KERNEL &&
	       (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH);
}

/* Our own SIGPIPE, SIGXFSZ and SIGXCPU, and what the program sends to its parent or its group. */
static bool is_internal(const struct launch *launch, const struct signalfd_siginfo *info)
{
	pid_t sender = (pid_t)info->ssi_pid;

	if (info->ssi_code == SI_KERNEL)
		return info->ssi_signo == SIGXCPU;
	return sender == getpid() || sender == witness_pid() || sender == launch->pid;
}

/*
 * Alone, the program would have led the group that the recorder leads, and could not have left it.
 * So if it has left, it is still owed that group's signals.
 */
static void pass_on(const struct launch *launch, const struct signalfd_siginfo *info, bool to_group)
{
	int number = (int)info->ssi_signo;

	if (to_group) {
		if (getpgrp() == getpid() && getpgid(launch->pid) == launch->pid)
			killpg(launch->pid, number);
	} else if (info->ssi_code == SI_QUEUE) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		sigqueue(launch->pid, number, (union sigval){ .sival_ptr = (void *)info->ssi_ptr });
	} else {
		kill(launch->pid, number);
	}
}

/* Some servers tell their parent by a signal that they are ready, as Xvfb does. */
static void pass_up(const struct signalfd_siginfo *info)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const union sigval value = { .sival_ptr = (void *)info->ssi_ptr };

	if (info->ssi_code == SI_QUEUE)
		sigqueue(getppid(), (int)info->ssi_signo, value);
	else if (info->ssi_code == SI_USER)
		kill(getppid(), (int)info->ssi_signo);
}

static void handle_signal(struct launch *launch, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	bool to_group = witness_saw(number, (pid_t)info->ssi_pid) || is_from_terminal(info);

	if ((pid_t)info->ssi_pid == launch->pid && !to_group)
		pass_up(info);
	if (is_internal(launch, info))
		return;
	launch->result.interrupted |= asks_to_end(number);
	if (!launch->command_ended)
		pass_on(launch, info, to_group);
	else if (asks_to_end(number))
		launch->result.abandoned = true;
	else if (number == SIGTSTP)
		signal_suffer(number);
}

/* The count of its I/O is gone once it is waited for. */
static void reap_child(struct launch *launch, pid_t pid)
{
	bool is_command = pid == launch->pid && !launch->command_ended;
	bool counts = is_command || (launch->flags & LAUNCH_WAIT_ALL);
	struct rusage usage = { 0 };
	int status = 0;

	if (counts) {
		CLEANUP(fd_closep) int other = is_command ? -1 : account_open(pid);

		account_add_io(&launch->result.account, is_command ? launch->io : other);
	}
	wait4(pid, &status, 0, &usage);
	if (counts)
		account_add_usage(&launch->result.account, &usage);
	if (is_command) {
		launch->command_ended = true;
		launch->result.status = status;
	}
	if (pid == last_run.pid) {
		last_run.status = status;
		last_run.pid = 0;
	}
}

/* Returns whether any child is left. */
static bool reap(struct launch *launch)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
			return false;
		if (info.si_pid)
			reap_child(launch, info.si_pid);
		else if (waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG) < 0 || !info.si_pid)
			return true;
		else if (info.si_pid == launch->pid && !launch->command_ended)
			stop_with(info.si_pid, info.si_status);
	}
}

static void judge_end(struct launch *launch, bool children_left)
{
	struct launch_result *result = &launch->result;
	bool awaited = (launch->flags & LAUNCH_WAIT_ALL) && children_left &&
		       !inherited_children_only(witness_pid());

	/* The signal that ended the command was meant for the whole run. */
	if (result->interrupted && WIFSIGNALED(result->status))
		result->abandoned = true;
	result->abandoned &= awaited;
	launch->ended = !awaited || result->abandoned;
}

static bool adopted_has_ended(struct launch *launch)
{
	struct signalfd_siginfo info;

	while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
		launch->result.interrupted |= asks_to_end((int)info.ssi_signo);
		if (info.ssi_signo == SIGTSTP)
			signal_suffer(SIGTSTP);
	}
	launch->result.unseen_exit =
		poll(launch->adopted.at, launch->adopted.n, 0) == (int)launch->adopted.n;
	return launch->result.interrupted || launch->result.unseen_exit;
}

bool launch_wait(struct launch *launch, int64_t timeout_ns)
{
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };
	struct pollfd signals = { .fd = signal_fd, .events = POLLIN };
	struct signalfd_siginfo info;

	if (launch->adopted.n)
		return adopted_has_ended(launch);
	if (timeout_ns < 0)
		timeout = (struct timespec){ 0 };
	if (launch->ended || ppoll(&signals, 1, &timeout, NULL) <= 0)
		return launch->ended;
	while (read(signal_fd, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo != SIGCHLD)
			handle_signal(launch, &info);

	bool children_left = reap(launch);

	if (launch->command_ended)
		judge_end(launch, children_left);
	return launch->ended;
}

int launch_fd(const struct launch *launch)
{
	(void)launch;
	return signal_fd;
}

const struct launch_result *launch_result(const struct launch *launch)
{
	return &launch->result;
}

void launch_free(struct launch *launch)
{
	if (!launch)
		return;
	if (launch->channel >= 0) {
		kill(launch->pid, SIGKILL);
		newest_child = 0;
		waitpid(launch->pid, NULL, 0);
		close(launch->channel);
	}
	vec_each(process, &launch->adopted)
		close(process->fd);
	vec_free(&launch->adopted);
	fd_closep(&launch->io);
	free(launch->path);
	free(launch);
}

void launch_exit(int status)
{
	if (!WIFSIGNALED(status))
		exit(WEXITSTATUS(status));
	fflush(NULL);
	witness_stop();
	/* Unlike RLIMIT_CORE, this also holds where cores go to a pipe. */
	prctl(PR_SET_DUMPABLE, 0);
	signal_suffer(WTERMSIG(status));
	/* The first process of a PID namespace cannot signal itself to death. */
	_exit(SHELL_SIGNAL_BASE + WTERMSIG(status));
}
