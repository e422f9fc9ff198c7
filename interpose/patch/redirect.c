#include "interpose/patch/redirect.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/patch/expense.h"
#include "interpose/patch/follow.h"
#include "interpose/patch/plans.h"
#include "interpose/patch/sections.h"

#define NEAR_TRIES 64
#define CHUNK (2UL << 20)         /* of code, searched at a time */
#define SHORT_CHUNK (128UL << 10) /* likewise, between looks at the clock */
#define PAGE_OF_FILE (1UL << 61)  /* in /proc/self/pagemap: mapped, and as it is in the file */

/* A plan has the offset in the code of each place that changes, and with this bit of each that
 * cannot. */
#define GIVEN_UP (1U << 31)

uint64_t redirect_deadline;

static uintptr_t *got_words[MAX_SLOTS] LARGE; /* each `home` as it was, for a search to resume */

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

void redirect_give_up(const struct redirection *r, const struct slot *slot)
{
	const struct dynamic *dynamic = &r->module->dynamic;

	plan_add((r->place - r->module->text) | GIVEN_UP);
	store_trouble_with(TROUBLE_ADDRESS_TAKEN, r->module->name,
			   dynamic->strings + dynamic->symbols[slot->symbol].st_name);
}

bool redirect_is_only_called(const struct redirection *r, const struct slot *slot,
			     const uint8_t *next, unsigned reg)
{
	if (r->recalled)
		return true;
	enum fate fate = follow_register(r->module, next, reg);

	if (fate == FATE_BOTH)
		redirect_give_up(r, slot);
	return fate == FATE_CALLED;
}

bool redirect_prepare(struct redirection *r, size_t near_bytes)
{
	r->changed++;
	plan_add(r->place - r->module->text);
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

/* Unmaps what was only read, or it would all count as the program's resident memory. */
static void release_chunk(long pagemap, uintptr_t start, uintptr_t end)
{
	static uint64_t pages[CHUNK / 4096] LARGE;

	start &= -page_size;
	long size = expense_read(pagemap, pages, (end - start) / page_size * sizeof(*pages),
				 start / page_size * sizeof(*pages));
	size_t count = size > 0 ? size / sizeof(*pages) : 0;

	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last < count && (pages[last] & PAGE_OF_FILE))
			last++;
		if (last > first)
			SYSCALL(SYS_madvise, start + first * page_size, (last - first) * page_size,
				MADV_DONTNEED);
	}
}

/* Following a register reads the unwind tables, which lie behind the code, and code elsewhere. */
static void release_rest(long pagemap, const struct redirection *r)
{
	const ElfW(Phdr) *tables = module_header(r->module, PT_GNU_EH_FRAME);
	uintptr_t bias = r->module->dynamic.bias, end = r->end;
	const ElfW(Phdr) *last = tables ? module_segment(r->module, bias + tables->p_vaddr) : NULL;

	if (last && !(last->p_flags & PF_W))
		end = MAX(end, bias + last->p_vaddr + last->p_filesz);
	for (uintptr_t from = r->start & -page_size; from < end; from += CHUNK)
		release_chunk(pagemap, from, MIN(from + CHUNK, end));
}

/* Returns how far into the object's code it got, or 0 if that was the segment's end. */
static uint32_t search_segment(struct redirection *r)
{
	uintptr_t from = MAX(r->start, r->module->text + r->module->searched);
	long pagemap =
		r->end - r->start > CHUNK
			? SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC)
			: -1;

	uintptr_t step = redirect_deadline ? SHORT_CHUNK : CHUNK;

	while (from < r->end) {
		uintptr_t to = MIN((from & -step) + step, r->end);

		arch_search(r, from, to);
		if (pagemap >= 0)
			release_chunk(pagemap, from, to);
		from = to;
		if (redirect_deadline && arch_clock() > redirect_deadline)
			break;
	}
	if (pagemap >= 0 && !redirect_deadline)
		release_rest(pagemap, r);
	if (pagemap >= 0)
		SYSCALL(SYS_close, pagemap);
	return from < r->end ? from - r->module->text : 0;
}

static void follow_plan(struct redirection *r, struct plan plan)
{
	for (uint32_t i = 0; i < plan.count; i++) {
		uint32_t number = plan.numbers[i];
		uintptr_t place = r->module->text + (number & ~GIVEN_UP);

		if (!(r->recalled && (number & GIVEN_UP)))
			arch_search(r, place, place + 1);
	}
}

/* A search that may be cut short has nothing to share. */
static uint64_t key_in_run(const struct redirection *r)
{
	const struct module *module = r->module;
	uint64_t key = hash_word(module->identity, module->text_size);

	if (!module->identity || module->text_size >= GIVEN_UP || redirect_deadline)
		return 0;
	for (size_t i = 0; i < r->count; i++)
		key = hash_word(key, (uintptr_t)r->slots[i].home - module->start);
	return key;
}

/* Between runs a file may be changed and keep its build id, and the shim may learn to find more. */
static uint64_t lasting_key(const struct module *module, uint64_t key)
{
	const struct module *shim = module_at((uintptr_t)lasting_key);
	struct stat status = { 0 };

	/* A filter may forbid expense_begin(), and a count of system calls must not vary by the
	 * run. */
	if (arena->filtered || (arena->settings.flags & (ARENA_JOINED | ARENA_SYSCALLS)))
		return 0;
	if (!key || module->text_size <= CHUNK || !shim || !shim->identity ||
	    SYSCALL(SYS_newfstatat, AT_FDCWD, module->path, &status) < 0)
		return 0;
	return hash_word(hash_word(key, shim->identity), file_hash(&status));
}

void redirect_calls(struct module *module, struct slot *first, size_t count)
{
	struct redirection r = { .module = module, .slots = first, .count = count };
	uint64_t key = key_in_run(&r), lasting = lasting_key(module, key);
	struct plan plan = plan_recall(lasting ?: key);
	uint32_t searched = 0;

	r.recalled = plan.numbers && plan.kind != PLAN_KEPT;
	if (lasting && !r.recalled)
		expense_begin();
	plan_begin(r.recalled ? 0 : lasting ?: key);
	for (size_t i = 0; i < module->segment_count && !searched; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		if (!(segment->p_flags & PF_R)) {
			store_trouble(TROUBLE_SEALED, module->name);
			continue;
		}
		r.start = module->dynamic.bias + segment->p_vaddr;
		r.end = r.start + segment->p_filesz;
		r.unsealed = false;
		if (!plan.numbers && segment->p_filesz > CHUNK)
			sections_narrow_to_code(module, &r.start, &r.end);
		if (plan.numbers)
			follow_plan(&r, plan);
		else
			searched = search_segment(&r);
		if (r.unsealed)
			patch_reseal(module, r.start, r.end);
	}
	module->searched = searched;
	for (size_t i = 0; searched && i < count; i++)
		got_words[first + i - slots] = first[i].home;
	plan_publish(lasting && !plan.numbers ? PLAN_LASTING : PLAN_OF_RUN);
	if (lasting && !r.recalled)
		expense_end();
	arch_finish_search(&r);
}

void redirect_resume(struct module *module)
{
	struct slot *end = &slots[module->first_slot + module->slot_count], *first = end;

	for (; first > &slots[module->first_slot] && first[-1].by_address; first--)
		first[-1].home = got_words[first - 1 - slots];
	redirect_calls(module, first, end - first);
}
