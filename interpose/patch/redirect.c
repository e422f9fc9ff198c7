#include "interpose/patch/redirect.h"

#include <sys/mman.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/patch/follow.h"

#define PLT_ENTRY_MAX 32 /* bytes; with IBT a function has two of 16 */
#define NEAR_TRIES 64

bool redirect_reaches(const struct module *module, uintptr_t address)
{
	uintptr_t low = address < module->text ? address : module->text;
	uintptr_t text_end = module->text + module->text_size;

	return (address > text_end ? address : text_end) - low < INT32_MAX - (1U << 24);
}

/* Below the object, where neither its heap nor a stack grows. */
static bool map_near(struct module *module, size_t bytes)
{
	uintptr_t size = (bytes + page_size - 1) & -page_size;
	uintptr_t address = (module->start & -page_size) - size;

	for (int i = 0; i < NEAR_TRIES && address < module->start; i++) {
		long mapped = SYSCALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1);

		if (mapped < 0)
			return false;
		if (redirect_reaches(module, mapped)) {
			module->near_page = mapped;
			module->near_size = size;
			return true;
		}
		SYSCALL(SYS_munmap, mapped, size);
		address -= 16U << 20;
	}
	return false;
}

struct slot *redirect_slot_for(const struct redirection *r, uintptr_t word)
{
	size_t low = 0, high = r->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		uintptr_t home = (uintptr_t)r->slots[middle].home;

		if (home == word)
			return &r->slots[middle];
		if (home < word)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

bool redirect_is_only_called(const struct redirection *r, const uint8_t *next, unsigned reg)
{
	enum fate fate = follow_register(r->module, next, reg);

	if (fate == FATE_BOTH)
		store_trouble(TROUBLE_ADDRESS_TAKEN, r->module->name);
	return fate == FATE_CALLED;
}

bool redirect_prepare(struct redirection *r, const void *at, size_t near_bytes)
{
	r->first = r->first && r->first < (uintptr_t)at ? r->first : (uintptr_t)at;
	r->last = r->last > (uintptr_t)at ? r->last : (uintptr_t)at;
	if (!r->failed && near_bytes && !r->module->near_page && !map_near(r->module, near_bytes)) {
		store_trouble(TROUBLE_SEALED, r->module->name);
		r->failed = true;
	}
	/* It stays executable: an object found late may already be running. */
	if (!r->failed && !r->unsealed) {
		r->unsealed = patch_unseal(r->module, r->start, r->end);
		r->failed = !r->unsealed;
	}
	return !r->failed;
}

/* A PLT lies at the start of the code, or right behind .init. */
static void search_plt(struct redirection *r)
{
	const struct dynamic *dynamic = &r->module->dynamic;
	uintptr_t size =
		(dynamic->plt_relocation_count + r->module->slot_room) * PLT_ENTRY_MAX + 4096;

	arch_search(r, r->start, r->start + size);
	if (dynamic->init > r->start)
		arch_search(r, dynamic->init, dynamic->init + size);
}

/*
 * The recording's first process to search an object leaves for the others the range in which it
 * found something: two offsets from the start of the code, the second plus 1.
 */
static void search_segment(struct redirection *r, uint64_t known, bool search_all)
{
	uintptr_t text = r->module->text;

	r->unsealed = false;
	if (known)
		arch_search(r, text + (known >> 32), text + (uint32_t)known);
	else if (search_all)
		arch_search(r, r->start, r->end);
	else
		search_plt(r);
	if (r->unsealed)
		patch_reseal(r->module, r->start, r->end);
}

void redirect_calls(struct module *module, struct slot *first, size_t count, bool search_all)
{
	struct redirection r = { .module = module, .slots = first, .count = count };
	uint64_t *scanned = &store_entry(ENTRY_OBJECT, module->object)->scanned;
	uint64_t known = module->object ? __atomic_load_n(scanned, __ATOMIC_RELAXED) : 0;

	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type != PT_LOAD || (~segment->p_flags & (PF_R | PF_X)))
			continue;
		r.start = module->dynamic.bias + segment->p_vaddr;
		r.end = r.start + segment->p_filesz;
		search_segment(&r, known, search_all);
	}
	if (!known)
		__atomic_store_n(
			scanned,
			r.first ? (r.first - module->text) << 32 | (r.last - module->text + 1) : 1,
			__ATOMIC_RELAXED);
	arch_finish_search(&r);
}
