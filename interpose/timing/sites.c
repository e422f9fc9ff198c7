#include "interpose/timing/sites.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/patch/modules.h"
#include "interpose/stacks/notices.h"
#include "interpose/timing/roles.h"

#define LONGEST_CALL 8 /* instruction, in bytes */

#define MOST_STUBS (MAX_STUBS - OWN_STUBS_END)
#define RECENT_EDGES 64

struct stubs stubs LARGE_AT(2);
struct site sites[MAX_SITES] LARGE_AT(5);

static uint32_t stub_count CHANGING, site_count CHANGING;
static uint64_t edge_sites[RECENT_EDGES] CHANGING; /* an edge << 32, and its site */

/*
 * A function that ends in a jump passes on whatever return address it was given. Generated code may
 * read that address back to walk its stack, and some languages keep none there at all.
 */
static bool may_replace(uintptr_t address, const struct slot *slot)
{
	const struct module *module = &modules[slot->module];

	if (!module_has_code_at(module, address - 1))
		module = module_at(address - 1);
	if (!module)
		return false;
	const ElfW(Phdr) *segment = module_segment(module, address - 1);

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	if (!(segment->p_flags & PF_R) || module_segment(module, address - LONGEST_CALL) != segment)
		return true;
	return arch_follows_call((const uint8_t *)address);
}

uint32_t stub_add(uintptr_t return_address, const struct slot *slot)
{
	static bool full;

	if (full || !may_replace(return_address, slot))
		return 0;
	uint32_t count = __atomic_add_fetch(&stub_count, 1, __ATOMIC_RELAXED);
	uint32_t stub = MAX_STUBS - count;

	if (count > MOST_STUBS) {
		full = true;
		store_trouble(TROUBLE_STUBS_FULL, modules[0].name);
		return 0;
	}
	uint16_t *bucket = &stubs.first[return_address % STUB_BUCKETS];
	uint16_t first = __atomic_load_n(bucket, __ATOMIC_RELAXED);

	stubs.at[stub].return_address = return_address;
	notice_stub(&stubs.at[stub].return_address);
	do
		stubs.at[stub].next = first;
	while (!__atomic_compare_exchange_n(bucket, &first, stub, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	return stub;
}

static uint32_t intern(uint32_t edge, unsigned flags, enum arena_wait wait, uint64_t return_offset)
{
	union entry_key key = { .site = { .edge = edge,
					  .flags = flags,
					  .wait = wait,
					  .return_offset = return_offset } };

	return edge ? store_id(store_intern(ENTRY_SITE, key, "", 0)) : 0;
}

uint32_t site_add(uint32_t stub, const struct slot *slot, bool jumped, enum arena_wait wait)
{
	const struct module *caller = &modules[slot->module];
	uintptr_t address = stubs.at[stub].return_address;
	const ElfW(Phdr) *segment = jumped ? NULL : module_segment(caller, address - 1);
	uint32_t edge = slot->edge;
	uint32_t id = segment ? intern(edge, 0, wait,
				       address - caller->dynamic.bias - segment->p_vaddr +
					       segment->p_offset)
			      : intern(edge, ARENA_SITE_TAIL, wait, 0);

	if (!id || site_count >= MAX_SITES)
		return id;
	uint32_t count = __atomic_add_fetch(&site_count, 1, __ATOMIC_RELAXED);
	uint32_t at = MAX_SITES - count;

	if (count >= MAX_SITES)
		return id;
	sites[at] = (struct site){ .edge = edge,
				   .id = id,
				   .jumped = jumped,
				   .returns_twice = slot->role == ROLE_RETURNS_TWICE,
				   .next = stubs.at[stub].first_site };
	while (!__atomic_compare_exchange_n(&stubs.at[stub].first_site, &sites[at].next, at, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return id;
}

uint32_t site_of_edge(const struct slot *slot)
{
	uint32_t edge = slot->edge;
	uint64_t *recent = &edge_sites[edge % RECENT_EDGES];
	uint64_t word = __atomic_load_n(recent, __ATOMIC_RELAXED);

	if (word >> 32 != edge) {
		word = (uint64_t)edge << 32 | intern(edge, 0, slot->wait, 0);
		__atomic_store_n(recent, word, __ATOMIC_RELAXED);
	}
	return (uint32_t)word;
}

uint32_t site_of_root(uint32_t object)
{
	return intern(object, ARENA_SITE_ROOT, ARENA_WAIT_NONE, 0);
}

void sites_forget(void)
{
	for (uint32_t count = 1; count <= stub_count && count <= MOST_STUBS; count++)
		stubs.at[MAX_STUBS - count].first_site = 0;
	for (uint32_t stub = 0; stub < OWN_STUBS_END; stub++)
		if (stubs.at[stub].first_site)
			stubs.at[stub].first_site = 0;
	site_count = 0;
	memset(edge_sites, 0, sizeof(edge_sites));
}
