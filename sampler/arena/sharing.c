#include "sampler/arena/sharing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/error.h"
#include "sampler/arena/kept_plans.h"
#include "sampler/arena/porter.h"
#include "sampler/arena/ticker.h"
#include "sampler/arena/timebase.h"
#include "sampler/cli/options.h"

#define LOGGED_NS 500 /* the least that the kernel takes to write a sample */
#define ENTRY_TRIES 8
#define BRIEF_NS (2 * NS_PER_US)
#define STALL_NS (20 * NS_PER_US) /* longer than an interrupt */
#define HOT_WINDOW_NS (100 * NS_PER_MS)
#define MAX_ANSWERS 64 /* at a time, so that a flood cannot stop the recording */

uint32_t arena_mapped;

static bool add_patterns(FILE *out, const pattern_list *patterns, enum pattern_use use)
{
	vec_each(pattern, patterns)
		fprintf(out, "%c%s%c%s%c", use, pattern->object, 0, pattern->symbol, 0);
	return fflush(out) == 0;
}

/*
 * An interrupt enters and leaves the kernel as a system call does, which mitigations make dear.
 * What is more than `most` may be the work of a tracer or a filter.
 */
static uint64_t kernel_entry_cycles(uint64_t most)
{
	for (int i = 0; i < ENTRY_TRIES; i++) {
		uint64_t began = arch_clock_fenced();

		getppid();

		uint64_t took = arch_clock_fenced() - began;

		most = MIN(most, took);
	}
	return most;
}

static int configure(struct arena *arena, const struct options *options,
		     const struct timebase *base, struct error *err)
{
	arena->settings = (struct arena_settings){
		.layout = ARENA_LAYOUT,
		.size = arena_mapped,
		.flags = (options->exact ? ARENA_EXACT : 0) | (options->jit ? ARENA_JIT : 0),
		.logged = timebase_cycles_in(base, LOGGED_NS),
		.brief = timebase_cycles_in(base, BRIEF_NS),
		.stall = timebase_cycles_in(base, STALL_NS),
		.hot_window = timebase_cycles_in(base, HOT_WINDOW_NS),
		.tick_period = timebase_cycles_in(base, TICK_NS),
	};
	if (!options->syscalls) /* each of which is joined to its context */
		arena->settings.logged += kernel_entry_cycles(arena->settings.logged);
	arena->used = sizeof(*arena);
	arena->entry_bytes = sizeof(struct arena_entry); /* the one at 0 stands for none */
	if (options_use_shim(options))
		kept_plans_load(arena);

	FILE *out = fmemopen(arena->patterns, sizeof(arena->patterns) - 2, "w");

	if (!out)
		return error_from_errno(err, "cannot store the patterns");
	bool fits = add_patterns(out, &options->count_only, PATTERN_COUNT_ONLY) &&
		    add_patterns(out, &options->ignore, PATTERN_IGNORE);

	fclose(out);
	if (!fits)
		return error_set(err, -E2BIG, "the patterns are too long: at most %d bytes in all",
				 ARENA_PATTERN_BYTES);
	return 0;
}

/*
 * The kernel applies ulimit -f to a memfd, though it is meant for the disk. A System V segment is
 * free of that, but out of reach of a program that becomes another user.
 */
static void *map_segment(struct sharing *sharing)
{
	sharing->segment = shmget(IPC_PRIVATE, arena_mapped, IPC_CREAT | SHM_NORESERVE | 0600);
	if (sharing->segment < 0)
		return MAP_FAILED;
	void *address = shmat(sharing->segment, NULL, 0);

	shmctl(sharing->segment, IPC_RMID, NULL); /* it goes when its last user does */
	return address;
}

static void *map_memfd(struct sharing *sharing, const char *name)
{
	sharing->memory = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (sharing->memory < 0 || ftruncate(sharing->memory, ARENA_SIZE) < 0 ||
	    fcntl(sharing->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return MAP_FAILED;
	return mmap(NULL, arena_mapped, PROT_READ | PROT_WRITE, MAP_SHARED, sharing->memory, 0);
}

static int map_memory(struct sharing *sharing, const char *name, struct error *err)
{
	struct rlimit file_size, address_space;

	/* Where no program can be given the shim, there will be no entries or blocks. */
	getrlimit(RLIMIT_AS, &address_space);
	arena_mapped = address_space.rlim_cur < SHIM_LEAST_ADDRESS_SPACE
			       ? offsetof(struct arena, entries)
			       : arena_size_within(address_space.rlim_cur);
	getrlimit(RLIMIT_FSIZE, &file_size);
	void *address =
		file_size.rlim_cur < ARENA_SIZE ? map_segment(sharing) : map_memfd(sharing, name);

	if (address == MAP_FAILED)
		return error_from_errno(err, "cannot map %u MiB of shared memory (see ulimit -v)",
					arena_mapped >> 20);
	sharing->arena = address;
	return 0;
}

socklen_t sharing_address(const struct sharing *sharing, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s", sharing->name);
}

/* Anyone can find the socket and send to it. Only the token gets an answer. */
int sharing_listen(struct sharing *sharing, struct error *err)
{
	struct sockaddr_un address;
	socklen_t size = sharing_address(sharing, &address);

	sharing->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (sharing->socket < 0 || bind(sharing->socket, (struct sockaddr *)&address, size) < 0)
		return error_from_errno(err, "cannot open a socket for the shim");
	return 0;
}

int sharing_open(struct sharing *sharing, const struct options *options, const char *shim,
		 const struct timebase *base, struct error *err)
{
	uint64_t random[3];
	char *name = sharing->name;

	*sharing = (struct sharing){ .memory = -1, .socket = -1, .shim = shim };
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return error_from_errno(err, "cannot get random bytes");
	snprintf(name, sizeof(sharing->name), "scaler-%016" PRIx64, random[0]);
	snprintf(sharing->token, sizeof(sharing->token), "%016" PRIx64 "%016" PRIx64, random[1],
		 random[2]);
	int rc = map_memory(sharing, name, err);

	if (rc == 0)
		rc = sharing_listen(sharing, err);
	if (rc < 0)
		return rc;
	memcpy(sharing->arena->token, sharing->token, ARENA_TOKEN_SIZE);
	sharing->session = mem_format(ARENA_VARIABLE "=%d:%s%d:%s:%s", getpid(),
				      sharing->memory < 0 ? ARENA_SEGMENT_PREFIX : "",
				      sharing->memory < 0 ? sharing->segment : sharing->memory,
				      name, sharing->token);
	if (sharing->memory >= 0 && options_use_shim(options))
		sharing->porter = porter_start(sharing);
	return configure(sharing->arena, options, base, err);
}

void sharing_close(struct sharing *sharing)
{
	porter_stop(sharing->porter);
	if (sharing->arena) {
		kept_plans_save(sharing->arena);
		munmap(sharing->arena, arena_mapped);
	}
	fd_closep(&sharing->memory);
	fd_closep(&sharing->socket);
	free(sharing->session);
}

static void send_descriptor(int socket, struct sockaddr_un *to, socklen_t size, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct iovec byte = { .iov_base = "", .iov_len = 1 };
	struct msghdr message = { .msg_name = to,
				  .msg_namelen = size,
				  .msg_iov = &byte,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Takes the same time wherever they differ. */
static bool is_token(const struct sharing *sharing, const char *offered)
{
	int difference = 0;

	for (int i = 0; i < ARENA_TOKEN_SIZE; i++)
		difference |= offered[i] ^ sharing->token[i];
	return difference == 0;
}

bool sharing_answer(const struct sharing *sharing, int socket)
{
	bool answered = false;

	for (int i = 0; i < MAX_ANSWERS; i++) {
		struct arena_request request;
		struct sockaddr_un sender;
		socklen_t size = sizeof(sender);
		ssize_t got = recvfrom(socket, &request, sizeof(request), MSG_DONTWAIT,
				       (struct sockaddr *)&sender, &size);

		if (got < 0)
			break;
		if (got != sizeof(request) || !is_token(sharing, request.token))
			continue;
		CLEANUP(fd_closep)
		int shim =
			request.wish == WISH_SHIM ? open(sharing->shim, O_RDONLY | O_CLOEXEC) : -1;

		send_descriptor(socket, &sender, size,
				request.wish == WISH_ARENA ? sharing->memory : shim);
		answered |= request.wish == WISH_ARENA;
	}
	return answered;
}

void sharing_serve(struct sharing *sharing)
{
	sharing_answer(sharing, sharing->socket);
}

const struct arena_entry *arena_entry(const struct arena *arena, enum entry_kind kind, uint32_t id)
{
	if (id >= ARENA_MAX_IDS || arena_mapped < sizeof(*arena))
		return NULL;
	uint32_t offset = __atomic_load_n(&arena->by_id[kind][id], __ATOMIC_ACQUIRE);

	if (!offset || offset % sizeof(uint64_t) ||
	    offset >= ARENA_ENTRY_BYTES - sizeof(struct arena_entry))
		return NULL;
	const struct arena_entry *entry = (const struct arena_entry *)(arena->entries + offset);

	if (entry->text_size >= ARENA_ENTRY_BYTES - offset - sizeof(*entry) ||
	    entry->text[entry->text_size])
		return NULL;
	return entry;
}

void arena_release(struct arena *arena, void *block, enum block_size size)
{
	uint64_t head = __atomic_load_n(&arena->free[size], __ATOMIC_RELAXED);
	uint32_t offset = (uint32_t)((char *)block - (char *)arena);

	do
		*(uint32_t *)block = (uint32_t)head;
	while (!__atomic_compare_exchange_n(&arena->free[size], &head,
					    ((head >> 32) + 1) << 32 | offset, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}
