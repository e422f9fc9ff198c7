#include "interpose/arena/attach.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "interpose/arena/reach.h"
#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

/* Returns the address, or a negative number. */
static long map_arena(uint32_t size)
{
	long id = reach_segment();

	if (id >= 0) {
		struct shmid_ds status = { 0 };

		/* In another IPC namespace the id may be that of anyone's segment. */
		if (SYSCALL(SYS_shmctl, id, IPC_STAT, &status) < 0 || status.shm_segsz < size ||
		    status.shm_segsz > ARENA_SIZE)
			return -1;
		long address = SYSCALL(SYS_shmat, id);

		if (address >= 0 && size < status.shm_segsz)
			SYSCALL(SYS_munmap, address + size, status.shm_segsz - size);
		return address;
	}
	long fd = reach_open_arena();

	if (fd < 0)
		return fd;
	long address = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);

	SYSCALL(SYS_close, fd);
	return address;
}

bool attach(const char *session)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
	uint32_t size = arena_size_within(limit.rlim_cur);
	long address = reach_begin(session) ? map_arena(size) : -1;

	if (address < 0)
		return false;
	struct arena *mapped = (struct arena *)address;

	if (mapped->settings.layout != ARENA_LAYOUT ||
	    memcmp(mapped->token, reach_token(), ARENA_TOKEN_SIZE) != 0) {
		SYSCALL(SYS_munmap, address, size);
		return false;
	}
	SYSCALL(SYS_madvise, address, size, MADV_DONTDUMP);
	arena = mapped;
	store_mapped = size < mapped->settings.size ? size : mapped->settings.size;
	return true;
}
