#include "interpose/join/tenants.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

#define MAX_TENANTS 65536
#define MAX_VACATED 256 /* further ones stay mapped for good */

struct vacated {
	struct arena *arena; /* NULL: this one is free */
	size_t size;
	bool is_trimmed;
};

static struct tenant tenants[MAX_TENANTS] LARGE;
static uint32_t tenant_count;
static struct vacated vacated[MAX_VACATED] LARGE;
static __thread struct tenant *own;

static struct tenant *tenants_end(void)
{
	return tenants + MIN(__atomic_load_n(&tenant_count, __ATOMIC_SEQ_CST), MAX_TENANTS);
}

static bool take(struct tenant *tenant)
{
	const struct local *none = NULL;

	return !tenant->owner && __atomic_compare_exchange_n(&tenant->owner, &none, &local, false,
							     __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

/* A thread whose storage is where that of an earlier one was takes its place. */
static struct tenant *find_place(void)
{
	for (struct tenant *tenant = tenants, *end = tenants_end(); tenant < end; tenant++)
		if (tenant->owner == &local)
			return tenant;
	for (struct tenant *tenant = tenants; tenant < tenants + MAX_TENANTS; tenant++) {
		if (tenant >= tenants_end())
			__atomic_add_fetch(&tenant_count, 1, __ATOMIC_SEQ_CST);
		if (take(tenant))
			return tenant;
	}
	return NULL;
}

static void clear(struct tenant *tenant)
{
	tenant->arena = NULL;
	tenant->inside = tenant->pid = tenant->tid = 0;
}

struct tenant *tenant_own(void)
{
	struct tenant *tenant = own;

	if (UNLIKELY(!tenant || tenant->owner != &local) && (tenant = find_place())) {
		clear(tenant);
		own = tenant;
	}
	return tenant;
}

static bool has_ended(const struct tenant *tenant, int32_t pid)
{
	return tenant->tid && SYSCALL(SYS_tgkill, pid, tenant->tid, 0) == -ESRCH;
}

bool tenants_are_inside(int32_t pid)
{
	for (struct tenant *tenant = tenants, *end = tenants_end(); tenant < end; tenant++)
		if (__atomic_load_n(&tenant->inside, __ATOMIC_SEQ_CST) && !has_ended(tenant, pid))
			return true;
	return false;
}

/* One that was inherited may be the thread that forked, which lives on under another id. */
static void drop_ended(int32_t pid)
{
	for (struct tenant *tenant = tenants, *end = tenants_end(); tenant < end; tenant++) {
		if (tenant->pid != pid || !has_ended(tenant, pid))
			continue;
		clear(tenant);
		__atomic_store_n(&tenant->owner, NULL, __ATOMIC_RELEASE);
	}
}

static bool has_tenant(const struct arena *old)
{
	for (const struct tenant *tenant = tenants, *end = tenants_end(); tenant < end; tenant++)
		if (tenant->arena == old)
			return true;
	return false;
}

/* Once it is no longer `arena`, only its tick word and its blocks can be reached. */
static void trim(struct vacated *old)
{
	char *start = (char *)old->arena;
	size_t blocks = sizeof(*arena) & -ARCH_MAX_PAGE;

	if (!old->is_trimmed)
		SYSCALL(SYS_munmap, start + ARCH_MAX_PAGE, blocks - ARCH_MAX_PAGE);
	old->is_trimmed = true;
	if (has_tenant(old->arena))
		return;
	SYSCALL(SYS_munmap, start, ARCH_MAX_PAGE);
	SYSCALL(SYS_munmap, start + blocks, old->size - blocks);
	old->arena = NULL;
}

void tenants_release_arena(int32_t pid)
{
	size_t size = MIN(roundup(MAX(arena->used, sizeof(*arena)), ARCH_MAX_PAGE), store_mapped);
	struct vacated *place = NULL;

	drop_ended(pid);
	for (struct vacated *old = vacated; old < vacated + MAX_VACATED; old++) {
		if (old->arena)
			trim(old);
		place = place || old->arena ? place : old;
	}
	if (size < store_mapped)
		SYSCALL(SYS_munmap, (char *)arena + size, store_mapped - size);
	store_mapped = 0;
	map_blank(arena, size);
	arena->recorder = FUTEX_OWNER_DIED;
	if (place)
		*place = (struct vacated){ .arena = arena, .size = size };
}
