#include "interpose/arena/attach.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

enum {
	PID,
	FD,
	NAME,
	TOKEN,
	FIELDS
};

#define FIELD_SIZE 48
#define PATIENCE_S 2 /* for a recorder that is stopped */

static bool split(const char *session, char fields[FIELDS][FIELD_SIZE])
{
	for (int i = 0; i < FIELDS; i++) {
		struct builder field = BUILDER_OVER(fields[i]);
		const char *end = strchrnul(session, ':');

		builder_add_bytes(&field, session, end - session);
		if (!field.used)
			return false;
		session = *end ? end + 1 : end;
	}
	return true;
}

static long open_through_proc(char fields[FIELDS][FIELD_SIZE])
{
	char path[3 * FIELD_SIZE], link[2 * FIELD_SIZE] = "";
	struct builder builder = BUILDER_OVER(path);

	builder_add(&builder, "/proc/");
	builder_add(&builder, fields[PID]);
	builder_add(&builder, "/fd/");
	builder_add(&builder, fields[FD]);
	/* In another PID namespace this may be anyone's file, which must not even be opened. */
	SYSCALL(SYS_readlinkat, AT_FDCWD, path, link, sizeof(link) - 1);
	const char *name = text_after(link, "/memfd:");

	if (!name || !text_after(name, fields[NAME]))
		return -1;
	return SYSCALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
}

static long receive_descriptor(long socket)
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

	if (SYSCALL(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC) == 1 &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static long ask_recorder(char fields[FIELDS][FIELD_SIZE])
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = PATIENCE_S };
	size_t length = strlen(fields[NAME]);
	long socket = SYSCALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
	long fd = -1;

	if (socket < 0)
		return -1;
	memcpy(address.sun_path + 1, fields[NAME], length);
	SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	/* Binding to no name gets one, for the answer. */
	if (SYSCALL(SYS_bind, socket, &address, sizeof(sa_family_t)) == 0 &&
	    SYSCALL(SYS_connect, socket, &address,
		    offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
	    SYSCALL(SYS_sendto, socket, fields[TOKEN], ARENA_TOKEN_SIZE, MSG_NOSIGNAL) > 0)
		fd = receive_descriptor(socket);
	SYSCALL(SYS_close, socket);
	return fd;
}

/* A program with limited address space gives up a small part of it, or what the tables need. */
static uint32_t bytes_to_map(void)
{
	const uint64_t least = sizeof(struct arena) + (4U << 20);
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
	uint64_t share = limit.rlim_cur / 32;

	if (share >= ARENA_SIZE)
		return ARENA_SIZE;

	return (uint32_t)(share > least ? share : least) & -ARCH_MAX_PAGE;
}

/* Returns the address, or a negative number. */
static long map_arena(char fields[FIELDS][FIELD_SIZE], uint32_t size)
{
	const char *digits = text_after(fields[FD], ARENA_SEGMENT_PREFIX);

	if (digits) {
		long id = 0;

		while (*digits)
			id = 10 * id + *digits++ - '0';
		struct shmid_ds status = { 0 };

		/* In another IPC namespace the id may be that of anyone's segment. */
		if (SYSCALL(SYS_shmctl, id, IPC_STAT, &status) < 0 ||
		    status.shm_segsz != ARENA_SIZE)
			return -1;
		long address = SYSCALL(SYS_shmat, id);

		if (address >= 0 && size < ARENA_SIZE)
			SYSCALL(SYS_munmap, address + size, ARENA_SIZE - size);
		return address;
	}
	long fd = open_through_proc(fields);

	if (fd < 0)
		fd = ask_recorder(fields);
	if (fd < 0)
		return fd;
	long address = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);

	SYSCALL(SYS_close, fd);
	return address;
}

bool attach(const char *session)
{
	char fields[FIELDS][FIELD_SIZE] = { "" };
	uint32_t size = bytes_to_map();
	long address = split(session, fields) ? map_arena(fields, size) : -1;

	if (address < 0)
		return false;
	struct arena *mapped = (struct arena *)address;

	if (mapped->settings.layout != ARENA_LAYOUT ||
	    memcmp(mapped->token, fields[TOKEN], ARENA_TOKEN_SIZE) != 0 ||
	    SYSCALL(SYS_madvise, &fresh, sizeof(fresh), MADV_WIPEONFORK) < 0) {
		SYSCALL(SYS_munmap, address, size);
		return false;
	}
	SYSCALL(SYS_madvise, address, size, MADV_DONTDUMP);
	arena = mapped;
	store_mapped = size;
	return true;
}
