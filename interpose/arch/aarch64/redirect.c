/*
 * A call through a GLOB_DAT word is `adrp base, page`, `ldr reg, [base, #offset]` and `blr reg`.
 * Where the register is only called, the adrp is pointed at a copy of the GOT whose word holds the
 * slot's stub. That is one store, so a thread that is running the code sees no half-made change.
 */
#include "interpose/patch/redirect.h"

#include <sys/mman.h>

#include "interpose/base/freestanding.h"
#include "interpose/patch/follow.h"

#define ADRP_PAGE 4096UL
#define LOAD_REACH 32768UL /* of an offset; with -fpic one base serves the whole GOT */
#define MAX_WALK 256       /* instructions */
#define MAX_LOADS 64

/* One adrp, and the slots that are loaded through it. */
struct base {
	const uint32_t *at;
	uintptr_t page;
	struct slot *slots[MAX_LOADS];
	size_t count;
	bool refused;
};

static unsigned destination(uint32_t word)
{
	return word & 31;
}

static uintptr_t page_of(const uint32_t *adrp)
{
	int32_t high = (int32_t)(*adrp << 8) >> 13;

	return ((uintptr_t)adrp & -ADRP_PAGE) +
	       (4 * (intptr_t)high + (*adrp >> 29 & 3)) * ADRP_PAGE;
}

static uint32_t adrp_to(const uint32_t *adrp, uintptr_t page)
{
	uint32_t pages = (uint32_t)(page / ADRP_PAGE - (uintptr_t)adrp / ADRP_PAGE);

	return (*adrp & 0x9f00001f) | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
}

static bool loads_through(uint32_t word, const struct base *base)
{
	return (word & 0xffc003e0) == (0xf9400000 | destination(*base->at) << 5);
}

/* The usual case needs no unwind table: the next use is a call, and the callee may lose it. */
static bool is_called_at_once(const struct redirection *r, const uint32_t *load)
{
	register_set value = BIT(destination(*load));
	struct instruction next;

	for (const uint32_t *at = load + 1; (uintptr_t)(at + 1) <= r->end; at++) {
		if (!arch_decode((const uint8_t *)at, &next) ||
		    ((next.read | next.replaced) & value))
			return false;
		if (next.flow != FLOW_ON)
			return next.entered == value && !(value & PRESERVED);
	}
	return false;
}

static void add_load(const struct redirection *r, struct base *base, const uint32_t *load)
{
	struct slot *slot = redirect_slot_for(r, base->page + 8UL * (*load >> 10 & 0xfff));

	if (!slot)
		return;
	if (!is_called_at_once(r, load) &&
	    !redirect_is_only_called(r, slot, (const uint8_t *)(load + 1), destination(*load)))
		base->refused = true;
	else if (base->count < MAX_LOADS)
		base->slots[base->count++] = slot;
	else
		redirect_give_up(r, slot);
}

/* Finds the loads on the straight path from the adrp. False if there may be others. */
static bool walk(const struct redirection *r, struct base *base)
{
	register_set held = BIT(destination(*base->at));
	const uint32_t *at = base->at + 1;
	bool forked = false;
	struct instruction next;

	for (int i = 0; i < MAX_WALK && (uintptr_t)at - r->start <= r->end - r->start - 4; i++) {
		if (!arch_decode((const uint8_t *)at, &next))
			return false;
		if (loads_through(*at, base))
			add_load(r, base, at);
		else if (next.read & held)
			base->refused = true;
		if (base->refused || (next.replaced & held) || next.flow >= FLOW_RETURN ||
		    (next.flow >= FLOW_CALL && !(held & PRESERVED)))
			return !forked;
		if (next.flow == FLOW_COMPUTED_JUMP)
			return false;
		forked |= next.flow == FLOW_BRANCH;
		at = next.flow == FLOW_JUMP ? (const uint32_t *)next.target : at + 1;
	}
	return false;
}

/* Any load in the function through a register of the same name may be through this base. */
static void add_other_loads(const struct redirection *r, struct base *base)
{
	struct search function = { .module = r->module };

	if (!follow_find_function(&function, (const uint8_t *)base->at)) {
		base->refused = true;
		return;
	}
	base->count = 0;
	for (const uint32_t *at = (const uint32_t *)function.start;
	     at < (const uint32_t *)function.end && !base->refused; at++)
		if (loads_through(*at, base))
			add_load(r, base, at);
}

/* The words that a base for any of the slots can reach. */
static uintptr_t got_start(const struct redirection *r)
{
	return ((uintptr_t)r->slots[0].home & -ADRP_PAGE) - (LOAD_REACH - ADRP_PAGE);
}

static uintptr_t got_end(const struct redirection *r)
{
	return ((uintptr_t)r->slots[r->count - 1].home & -ADRP_PAGE) + LOAD_REACH;
}

static uintptr_t *copy_of(const struct redirection *r, uintptr_t address)
{
	return (uintptr_t *)(r->module->near_page + (address - got_start(r)));
}

/* The object has been relocated, so its other GOT words will not change. */
static void copy_got(const struct redirection *r)
{
	const ElfW(Phdr) *segment = module_segment(r->module, (uintptr_t)r->slots[0].home);
	uintptr_t start = r->module->dynamic.bias + segment->p_vaddr;
	uintptr_t end = start + segment->p_filesz;

	start = start > got_start(r) ? start & -sizeof(uintptr_t) : got_start(r);
	end = end < got_end(r) ? end : got_end(r);
	for (uintptr_t at = start; at < end; at += sizeof(uintptr_t))
		*copy_of(r, at) = *(const uintptr_t *)at;
}

static void replace_instruction(const uint32_t *at, uint32_t word)
{
	__asm__ volatile("dsb ish; str %w1, [%0]; dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb"
			 :
			 : "r"(at), "r"(word)
			 : "memory");
}

static void consider(struct redirection *r, const uint32_t *adrp)
{
	struct base base;
	bool copied = r->module->near_page;

	r->place = (uintptr_t)adrp;
	base.at = adrp;
	base.page = page_of(adrp);
	base.count = 0;
	base.refused = false;
	/* A slot on the straight path shows that the base is the GOT's, and not some variable's. */
	if (!walk(r, &base) && base.count && !base.refused)
		add_other_loads(r, &base);
	for (size_t i = 0; base.refused && i < base.count; i++)
		redirect_give_up(r, base.slots[i]);
	if (!base.count || base.refused || !redirect_prepare(r, got_end(r) - got_start(r)))
		return;
	if (!copied)
		copy_got(r);
	for (size_t i = 0; i < base.count; i++)
		*copy_of(r, (uintptr_t)base.slots[i]->home) = slot_entry_stub(base.slots[i]);
	replace_instruction(adrp, adrp_to(adrp, (uintptr_t)copy_of(r, base.page)));
}

void arch_search(struct redirection *r, uintptr_t from, uintptr_t to)
{
	uintptr_t lowest = got_start(r), span = (uintptr_t)r->slots[r->count - 1].home - lowest;

	from = from > r->start ? from : r->start;
	to = to < r->end - 3 ? to : r->end - 3;
	for (const uint32_t *at = (const uint32_t *)((from + 3) & ~3UL); (uintptr_t)at < to; at++)
		if ((*at & 0x9f000000) == 0x90000000 && page_of(at) - lowest <= span)
			consider(r, at);
}

static bool asks_for_bti(const struct module *module)
{
	const ElfW(Phdr) *header = module_header(module, PT_GNU_PROPERTY);

	if (!header)
		return false;
	const uint32_t *note = (const uint32_t *)(module->dynamic.bias + header->p_vaddr);
	size_t words = header->p_memsz / sizeof(*note);

	/* After the note's header, each property is a type, a size, and data padded to 8 bytes. */
	for (size_t at = 4; at + 2 < words; at += 2 + 2 * (((size_t)note[at + 1] + 7) / 8))
		if (note[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return note[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	return false;
}

/* Changing the code's protection took its guard off. On a CPU without BTI this is refused. */
static void guard_again(const struct module *module)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		uintptr_t start = module->dynamic.bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
			SYSCALL(SYS_mprotect, start & -page_size,
				start % page_size + segment->p_filesz,
				PROT_READ | PROT_EXEC | PROT_BTI);
	}
}

void arch_finish_search(struct redirection *r)
{
	/* Backwards, since the copy is found from the first. */
	for (struct slot *slot = r->slots + r->count; slot-- > r->slots;) {
		uintptr_t *word = r->module->near_page ? copy_of(r, (uintptr_t)slot->home) : NULL;

		slot->home = word && *word == slot_entry_stub(slot) ? word : NULL;
	}
	if (r->changed && asks_for_bti(r->module))
		guard_again(r->module);
}

/* The loader never rewrites a PLT here. */
void arch_restore_plt(const struct module *module, const ElfW(Rela) * relocation, uintptr_t target)
{
	(void)module, (void)relocation, (void)target;
}
