#include "interpose/arena/reach.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "interpose/timing/pause.h"

enum {
	PID,
	FD,
	NAME,
	TOKEN,
	DOOR, /* may be absent */
	FIELDS
};

#define FIELD_SIZE 48
#define PATIENCE_S 2   /* for a recorder that is stopped */
#define NO_SOCKETS "-" /* in place of a door */

static char fields[FIELDS][FIELD_SIZE];
static bool sockets_forbidden;

SELDOM bool reach_begin(const char *session)
{
	for (int i = 0; i < FIELDS; i++) {
		struct builder field = BUILDER_OVER(fields[i]);
		const char *end = strchrnul(session, ':');

		builder_add_bytes(&field, session, end - session);
		if (!field.used && i != DOOR)
			return false;
		session = *end ? end + 1 : end;
	}
	sockets_forbidden = strcmp(fields[DOOR], NO_SOCKETS) == 0;
	return true;
}

bool reach_is_session(const char *session)
{
	size_t length = strlen(session);

	return length >= ARENA_TOKEN_SIZE &&
	       strcmp(session + length - ARENA_TOKEN_SIZE, fields[TOKEN]) == 0;
}

void reach_add_entry(struct builder *builder, uint32_t door)
{
	builder_add(builder, ARENA_VARIABLE);
	for (int i = 0; i < DOOR; i++) {
		builder_add(builder, i ? ":" : "=");
		builder_add(builder, fields[i]);
	}
	if (sockets_forbidden) {
		builder_add(builder, ":" NO_SOCKETS);
	} else if (door) {
		builder_add(builder, ":");
		builder_add_number(builder, door);
	}
}

const char *reach_token(void)
{
	return fields[TOKEN];
}

long reach_segment(void)
{
	const char *digits = text_after(fields[FD], ARENA_SEGMENT_PREFIX);

	return digits ? (long)text_number(digits) : -1;
}

void reach_forbid_sockets(void)
{
	sockets_forbidden = true;
}

/* In another PID namespace the path may be that of anyone's file, which must not even be opened. */
static bool find_in_proc(struct builder path)
{
	char link[2 * FIELD_SIZE] = "";

	builder_add(&path, "/proc/");
	builder_add(&path, fields[PID]);
	builder_add(&path, "/fd/");
	builder_add(&path, fields[FD]);
	SYSCALL(SYS_readlinkat, AT_FDCWD, path.text, link, sizeof(link) - 1);
	const char *name = text_after(link, "/memfd:");

	return name && text_after(name, fields[NAME]);
}

static long open_socket(void)
{
	return sockets_forbidden ? -1 : SYSCALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
}

/* Binds or connects to a door, or with 0 to the recorder's own socket. */
static bool address_socket(long call, long socket, uint32_t door)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct builder name = { .text = address.sun_path + 1,
				.size = sizeof(address.sun_path) - 1 };

	builder_add(&name, fields[NAME]);
	if (door) {
		builder_add(&name, "-");
		builder_add_number(&name, door);
	}
	return SYSCALL(call, socket, &address,
		       offsetof(struct sockaddr_un, sun_path) + 1 + name.used) == 0;
}

static long receive_descriptor(long socket, int flags)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	char byte = 0;
	struct iovec data = { .iov_base = &byte, .iov_len = 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	if (SYSCALL(SYS_recvmsg, socket, &message, flags) == 1 &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static SELDOM long ask_recorder(uint32_t door, enum arena_wish wish, int flags)
{
	struct sockaddr_un unnamed = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = PATIENCE_S };
	struct arena_request request = { .wish = wish };
	long socket = open_socket(), fd = -1;

	if (socket < 0)
		return -1;
	memcpy(request.token, fields[TOKEN], sizeof(request.token));
	SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	/* Binding to no name gets one, for the answer. */
	if (SYSCALL(SYS_bind, socket, &unnamed, sizeof(sa_family_t)) == 0 &&
	    address_socket(SYS_connect, socket, door) &&
	    SYSCALL(SYS_sendto, socket, &request, sizeof(request), MSG_NOSIGNAL) > 0)
		fd = receive_descriptor(socket, flags);
	SYSCALL(SYS_close, socket);
	return fd;
}

SELDOM long reach_open_arena(void)
{
	char path[3 * FIELD_SIZE];
	long fd = find_in_proc(BUILDER_OVER(path))
			  ? SYSCALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC)
			  : -1;

	return fd >= 0 ? fd : ask_recorder(text_number(fields[DOOR]), WISH_ARENA, MSG_CMSG_CLOEXEC);
}

long reach_open_shim(uint32_t door)
{
	return ask_recorder(door, WISH_SHIM, 0);
}

static uint32_t knocks_heard(void)
{
	return __atomic_load_n(&arena->doors.heard, __ATOMIC_ACQUIRE);
}

/* Waits for a word to change. False once the recorder has long dealt with no knock at all. */
static bool wait_on(uint32_t *word, uint32_t value)
{
	struct timespec patience = { .tv_sec = PATIENCE_S };
	uint32_t heard = knocks_heard();
	long rc = SYSCALL(SYS_futex, word, FUTEX_WAIT, value, &patience);

	return !pause_is_final() &&
	       (rc == 0 || rc == -EAGAIN || rc == -EINTR || heard != knocks_heard());
}

/* False if there is no free place for the knock. */
static SELDOM bool knock_and_wait(union door_knock knock)
{
	for (union door_knock *place = arena->doors.knocks;
	     place < arena->doors.knocks + DOOR_KNOCKS; place++) {
		uint64_t none = 0;

		if (!__atomic_compare_exchange_n(&place->word, &none, knock.word, false,
						 __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			continue;
		__atomic_add_fetch(&arena->doors.bell, 1, __ATOMIC_RELEASE);
		SYSCALL(SYS_futex, &arena->doors.bell, FUTEX_WAKE, 1);
		while (__atomic_load_n(&place->word, __ATOMIC_ACQUIRE) == knock.word &&
		       wait_on(&place->door, knock.door))
			continue;
		__atomic_compare_exchange_n(&place->word, &knock.word, 0, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
		return true;
	}
	return false;
}

/* Makes the socket a door, and asks the recorder to take it. Returns its number, or 0. */
static SELDOM uint32_t offer_door(long socket)
{
	struct stat status = { 0 };

	SYSCALL(SYS_newfstatat, socket, "", &status, AT_EMPTY_PATH);
	union door_knock knock = { .door = (uint32_t)status.st_ino, .fd = (int32_t)socket };

	if (!arena || !arena->doors.attended || !knock.door ||
	    !address_socket(SYS_bind, socket, knock.door))
		return 0;
	for (;;) {
		uint32_t heard = knocks_heard();

		if (knock_and_wait(knock))
			return knock.door;
		if (!wait_on(&arena->doors.heard, heard))
			return 0;
	}
}

uint64_t reach_inode(const char *path)
{
	struct stat status = { 0 };

	SYSCALL(SYS_newfstatat, AT_FDCWD, path, &status);
	return status.st_ino;
}

SELDOM void reach_show_file(const char *path)
{
	const struct door_knocks *doors = &arena->doors;
	struct stat status = { 0 };

	/* These are the loader's own system calls, but for futex(), which a filter may forbid. */
	if (!doors->attended || sockets_forbidden || (arena->settings.flags & ARENA_HELD) ||
	    SYSCALL(SYS_newfstatat, AT_FDCWD, path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	if (status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec < doors->began_ns &&
	    status.st_nlink && reach_inode("/") == doors->root &&
	    reach_inode(DOOR_MOUNTS) == doors->mounts)
		return;
	long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	knock_and_wait((union door_knock){ .door = (uint32_t)status.st_ino, .fd = ~(int32_t)fd });
	SYSCALL(SYS_close, fd);
}

static SELDOM bool is_attended(uint32_t door)
{
	long socket = open_socket();
	bool attended = socket >= 0 && address_socket(SYS_connect, socket, door);

	if (socket >= 0)
		SYSCALL(SYS_close, socket);
	return attended;
}

bool reach_prepare(uint32_t *door)
{
	char path[3 * FIELD_SIZE];

	*door = 0;
	if (reach_segment() >= 0)
		return SYSCALL(SYS_shmctl, reach_segment(), IPC_STAT, &(struct shmid_ds){ 0 }) == 0;
	/* access() leaves out the capabilities that an exec is about to drop. */
	if ((find_in_proc(BUILDER_OVER(path)) &&
	     SYSCALL(SYS_faccessat, AT_FDCWD, path, R_OK | W_OK) == 0) ||
	    is_attended(0))
		return true;
	long socket = open_socket();

	if (socket < 0)
		return false;
	*door = offer_door(socket);
	SYSCALL(SYS_close, socket);
	/* It outlives that only if the recorder has taken it. */
	return *door && is_attended(*door);
}
