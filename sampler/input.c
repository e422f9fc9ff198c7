/*
 * Each run reads a pipe of its own, which a thread fills. Bytes leave the recorder's pipe only once
 * the run has read them, so a command that reads little or nothing leaves the rest to whoever reads
 * next, as it does alone. That needs a pipe of one page, where room means that it is empty. For a
 * command that has read a pipeful, the thread reads ahead instead.
 */
#include "sampler/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

struct input {
	off_t file_offset; /* negative unless it is a file */
	int source;        /* -1 unless it is a pipe */
	int capacity;      /* of the source */
	FILE *kept;        /* what has been taken from the source, if anything */
	off_t kept_size;
	bool source_ended;
	int failure;

	/* Of the run in progress. */
	int sink, stop;
	off_t given;
	ssize_t lent; /* in the sink, and still in the source too */
	bool feeding;
	pthread_t feeder;
};

static bool input_is(mode_t type)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

bool input_is_socket(void)
{
	return input_is(S_IFSOCK);
}

struct input *input_open(void)
{
	struct input *input = NEW(struct input);
	bool is_pipe = input_is(S_IFIFO);

	*input = (struct input){ .file_offset = lseek(STDIN_FILENO, 0, SEEK_CUR),
				 .source = is_pipe ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1,
				 .capacity = fcntl(STDIN_FILENO, F_GETPIPE_SZ),
				 .sink = -1,
				 .stop = -1 };
	return input;
}

/* Moves the first `size` bytes that were lent from the source to the file. */
static int keep(struct input *input, ssize_t size)
{
	input->lent = 0;
	if (size > 0 && !input->kept) {
		input->kept = tmpfile();
		if (!input->kept || fcntl(fileno(input->kept), F_SETFD, FD_CLOEXEC) < 0)
			return -errno;
	}
	while (size > 0) {
		ssize_t moved = splice(input->source, NULL, fileno(input->kept), &input->kept_size,
				       size, SPLICE_F_NONBLOCK);

		/* Another reader of the pipe has taken them. */
		if (moved <= 0)
			return moved < 0 ? -errno : -ENODATA;
		input->given += moved;
		size -= moved;
	}
	return 0;
}

/* The sink has room. Returns how much it was given, 0 at the input's end, or a negative errno. */
static ssize_t give(struct input *input)
{
	ssize_t size = keep(input, input->lent);

	if (size < 0)
		return size;
	if (input->given < input->kept_size) {
		size = splice(fileno(input->kept), &input->given, input->sink, NULL,
			      input->kept_size - input->given, SPLICE_F_NONBLOCK);
	} else if (!input->source_ended) {
		size = tee(input->source, input->sink, input->capacity, SPLICE_F_NONBLOCK);
		input->lent = size > 0 ? size : 0;
		input->source_ended = size == 0;
	}
	return size < 0 ? -errno : size;
}

/* Gives what it can without blocking. Returns what to wait for next, with no descriptor if done. */
static struct pollfd fill(struct input *input)
{
	struct pollfd room = { .fd = input->sink, .events = POLLOUT };
	ssize_t size = 1;

	while (size > 0) {
		if (input->source_ended || input->kept_size >= input->capacity)
			fcntl(input->sink, F_SETPIPE_SZ, input->capacity);
		if (poll(&room, 1, 0) <= 0)
			return room;
		if (room.revents & POLLERR)
			return (struct pollfd){ .fd = -1 };
		size = give(input);
	}
	if (size == -EAGAIN)
		return (struct pollfd){ .fd = input->source, .events = POLLIN };
	input->failure = size == -EPIPE ? 0 : (int)size;
	fd_closep(&input->sink);
	return (struct pollfd){ .fd = -1 };
}

static void *feed(void *context)
{
	struct input *input = context;
	struct pollfd fds[2] = { { .fd = input->stop, .events = POLLIN } };

	while (input->sink >= 0 && !fds[0].revents) {
		fds[1] = fill(input);
		poll(fds, ARRAY_SIZE(fds), -1);
	}
	return NULL;
}

static int end_run(struct input *input, struct error *err)
{
	int unread;

	if (input->feeding) {
		eventfd_write(input->stop, 1);
		pthread_join(input->feeder, NULL);
		input->feeding = false;
	}
	if (input->lent && ioctl(input->sink, FIONREAD, &unread) == 0)
		input->failure = keep(input, input->lent - unread);
	fd_closep(&input->sink);
	fd_closep(&input->stop);
	if (!input->failure)
		return 0;
	return error_set(err, input->failure,
			 "cannot keep standard input in " P_tmpdir
			 " for each run: %s; give it from a file",
			 strerror(-input->failure));
}

static int begin_run(struct input *input, struct error *err)
{
	int ends[2];

	input->stop = eventfd(0, EFD_CLOEXEC);
	if (input->stop < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno(err, "cannot create a pipe");
	dup2(ends[0], STDIN_FILENO);
	close(ends[0]);
	input->sink = ends[1];
	input->given = 0;
	fcntl(input->sink, F_SETPIPE_SZ, getpagesize());
	/* What was waiting for the command is there when it starts. */
	fill(input);
	errno = pthread_create(&input->feeder, NULL, feed, input);
	input->feeding = !errno;
	return input->feeding ? 0 : error_from_errno(err, "cannot start a thread");
}

int input_rewind(struct input *input, struct error *err)
{
	if (input && input->file_offset >= 0)
		lseek(STDIN_FILENO, input->file_offset, SEEK_SET);
	if (!input || input->source < 0)
		return 0;
	return end_run(input, err) ?: begin_run(input, err);
}

bool input_pipe_was_read(struct input *input)
{
	struct error err;

	return input && (end_run(input, &err) < 0 || input->kept_size > 0);
}

int input_close(struct input *input, struct error *err)
{
	if (!input)
		return 0;

	int rc = end_run(input, err);

	if (input->kept)
		fclose(input->kept);
	fd_closep(&input->source);
	free(input);
	return rc;
}
