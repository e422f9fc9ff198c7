#include "report/top/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

#define RECORDER "scaler-record"
#define DEFAULT_BOUND "--max-size=64M"
#define SHELL_SIGNAL_BASE 128
#define PATIENCE_NS NS_PER_S /* before saying what it waits for */
#define READS_MAX 64         /* in one go, so that endless output cannot keep the keys waiting */

typedef VEC(const char *) word_list;

/* What scaler-top was started with, and the command should be. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

static word_list recorder_words(const struct watch *watch, const char *duration)
{
	const struct top_options *options = watch->options;
	const char *const first[] = { RECORDER, "--quiet", "--output", watch->scratch.recording,
				      DEFAULT_BOUND };
	word_list words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		*vec_add(&words) = first[i];
	vec_each(flag, &options->for_recorder)
		*vec_add(&words) = *flag;
	if (options->dump)
		*vec_add(&words) = duration;
	if (*options->command)
		*vec_add(&words) = "--";
	for (char **word = options->command; *word; word++)
		*vec_add(&words) = *word;
	vec_add(&words);
	return words;
}

/* A dump has standard output to itself. */
static void take_terminal(const struct top_options *options, int terminal)
{
	setsid();
	ioctl(terminal, TIOCSCTTY, 0);
	for (int fd = STDERR_FILENO; fd >= STDIN_FILENO; fd--) {
		if (options->attaches || isatty(fd))
			dup2(terminal, fd);
		else if (options->dump && fd == STDOUT_FILENO)
			dup2(STDERR_FILENO, fd);
	}
}

/* If scaler-top is killed, the terminal hangs up, and that ends the recorder and the command. */
static __attribute__((noreturn)) void be_recorder(const struct watch *watch, int terminal,
						  const struct inheritance *inheritance)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *path = mem_format("%s/" RECORDER, self ? dirname(self) : ".");
	char *duration = mem_format("--duration=%lldns", (long long)watch->options->delay_ns);

	take_terminal(watch->options, terminal);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
	execv(path, (char **)recorder_words(watch, duration).at);
	fprintf(stderr, "scaler-top: cannot run %s: %s\n", path, strerror(errno));
	_exit(EXIT_TOP);
}

static int watch_signals(struct inheritance *inheritance)
{
	static const int numbers[] = { SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM };
	sigset_t caught;

	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&caught, numbers[i]);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance->on_child);
	sigprocmask(SIG_BLOCK, &caught, &inheritance->mask);
	return signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int start_recorder(struct watch *watch, struct error *err)
{
	struct inheritance inheritance;
	CLEANUP(fd_closep) int theirs = -1;
	struct winsize size = { .ws_row = 24, .ws_col = 80 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	watch->signals = watch_signals(&inheritance);
	if (watch->signals < 0 || openpty(&watch->terminal, &theirs, NULL, NULL, &size) < 0)
		return error_from_errno(err, "cannot make a terminal for the recorder");
	fcntl(theirs, F_SETFD, FD_CLOEXEC);
	fcntl(watch->terminal, F_SETFD, FD_CLOEXEC);
	fcntl(watch->terminal, F_SETFL, O_NONBLOCK);
	watch->recorder = fork();
	if (watch->recorder == 0)
		be_recorder(watch, theirs, &inheritance);
	return watch->recorder < 0 ? error_from_errno(err, "cannot fork") : 0;
}

int watch_start(struct watch *watch, const struct top_options *options, struct error *err)
{
	*watch = (struct watch){ options, .terminal = -1, .signals = -1 };

	int rc = scratch_create(&watch->scratch, err);

	if (rc < 0)
		return rc;
	transcript_init(&watch->transcript);
	rc = start_recorder(watch, err);
	if (rc < 0)
		watch_release(watch);
	return rc;
}

/* Closing it would hang up on a command that has only closed its own descriptors. */
static void take_output(struct watch *watch)
{
	char bytes[PIPE_BUF];
	ssize_t size = 1;

	for (int i = 0; i < READS_MAX && size > 0; i++) {
		size = read(watch->terminal, bytes, sizeof(bytes));
		transcript_add(&watch->transcript, bytes, MAX(size, 0));
	}
	watch->is_silent = size < 0 && errno == EIO;
}

static void take_signals(struct watch *watch)
{
	struct signalfd_siginfo info;

	while (read(watch->signals, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo != SIGCHLD)
			watch->interrupt = (int)info.ssi_signo;
	watch->ended = watch->ended || waitpid(watch->recorder, &watch->status, WNOHANG) > 0;
}

void watch_poll(struct watch *watch, int fd, int64_t timeout_ns)
{
	struct pollfd fds[] = { { fd, .events = POLLIN },
				{ watch->signals, .events = POLLIN },
				{ watch->is_silent ? -1 : watch->terminal, .events = POLLIN } };

	poll(fds, ARRAY_SIZE(fds), (int)howmany(MAX(0, MIN(timeout_ns, NS_PER_S)), NS_PER_MS));
	if (fds->revents & (POLLHUP | POLLERR))
		watch->interrupt = SIGHUP;
	take_signals(watch);
	take_output(watch);
}

bool watch_type(struct watch *watch, const char *text)
{
	return !watch->ended && write(watch->terminal, text, strlen(text)) == (ssize_t)strlen(text);
}

void watch_resize(const struct watch *watch, int rows, int columns)
{
	ioctl(watch->terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = rows, .ws_col = columns });
}

/* The command's lines go where they would have gone. */
static FILE *output_of(const struct watch *watch)
{
	return watch->options->dump || isatty(STDERR_FILENO) || !isatty(STDOUT_FILENO) ? stderr
										       : stdout;
}

/* Just after the fork, the recorder may not lead its group yet. */
static void send_signal(const struct watch *watch, int number)
{
	if (killpg(watch->recorder, number) < 0)
		kill(watch->recorder, number);
}

void watch_stop(struct watch *watch)
{
	int64_t tell_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	int first = watch->interrupt;

	if (!watch->ended) {
		send_signal(watch, first == SIGINT || first == SIGHUP ? first : SIGTERM);
		send_signal(watch, SIGCONT);
	}
	for (watch->interrupt = 0; !watch->ended;) {
		transcript_flush(&watch->transcript, output_of(watch));
		watch_poll(watch, -1, tell_ns - clock_ns(CLOCK_MONOTONIC));
		if (!watch->ended && watch->interrupt && watch->interrupt != SIGPIPE)
			send_signal(watch, watch->interrupt == SIGHUP ? SIGHUP : SIGKILL);
		watch->interrupt = 0;
		if (watch->ended || clock_ns(CLOCK_MONOTONIC) < tell_ns)
			continue;
		fprintf(stderr, "scaler-top: waiting for %s to end; Ctrl-C kills it\n",
			watch->options->attaches ? "the recorder" : "the command");
		tell_ns = INT64_MAX;
	}
	watch->interrupt = first;
	take_output(watch);
}

void watch_release(struct watch *watch)
{
	transcript_finish(&watch->transcript, output_of(watch));
	fd_closep(&watch->terminal);
	fd_closep(&watch->signals);
	scratch_delete(&watch->scratch);
}

int watch_exit_status(int status)
{
	return WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
