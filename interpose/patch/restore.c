#include "interpose/patch/restore.h"

#include "interpose/patch/patch.h"
#include "interpose/patch/slots.h"

typedef void jump_slot_fn(const struct module *module, ElfW(Rela) * relocation, struct slot *slot,
			  uintptr_t *word);

/* Otherwise the loader has resolved it meanwhile, or the program has put its own hook there. */
static bool holds_stub(const uintptr_t *word)
{
	return module_has_code_at(module_at((uintptr_t)holds_stub), *word);
}

static void bind_at(const struct module *module, ElfW(Rela) * relocation, const uintptr_t *word)
{
	if (relocation->r_offset != (uintptr_t)word - module->dynamic.bias)
		relocation->r_offset = (uintptr_t)word - module->dynamic.bias;
}

static void take_out(const struct module *module, ElfW(Rela) * relocation, struct slot *slot,
		     uintptr_t *word)
{
	bind_at(module, relocation, word);
	__atomic_store_n(&slot->dispatch, slot->target, __ATOMIC_RELEASE);
	if (holds_stub(word))
		__atomic_store_n(word, slot->target, __ATOMIC_RELEASE);
}

static void put_back(const struct module *module, ElfW(Rela) * relocation, struct slot *slot,
		     uintptr_t *word)
{
	uintptr_t unresolved = slot->unresolved ? module->start + slot->unresolved : 0;
	uintptr_t value = holds_stub(word) ? slot->target : *word;

	if (value != slot->target && value != unresolved && slot->target != unresolved)
		return;
	slot->target = value;
	if (value == unresolved)
		bind_at(module, relocation, &slot->target);
	__atomic_store_n(&slot->dispatch, arch_cold_entry(slot - slots), __ATOMIC_RELEASE);
	__atomic_store_n(word, slot_entry_stub(slot), __ATOMIC_RELEASE);
}

/* These slots are the object's first, in the order of their relocations. */
static void each_jump_slot(const struct module *module, jump_slot_fn *change)
{
	const struct dynamic *dynamic = &module->dynamic;
	ElfW(Rela) *first = dynamic->plt_relocations, *end = first + dynamic->plt_relocation_count;
	struct slot *slot = &slots[module->first_slot], *last = slot + module->slot_count;
	const ElfW(Phdr) *relro = module_header(module, PT_GNU_RELRO);
	uintptr_t start = relro ? dynamic->bias + relro->p_vaddr : 0;
	bool lazy = false, sealed = false;

	for (const struct slot *each = slot; each < last && !each->by_address; each++) {
		lazy |= each->unresolved;
		sealed |= !each->home;
	}
	sealed = sealed && relro;
	if (sealed && !patch_unseal(module, start, start + relro->p_memsz))
		return;
	if (!lazy || patch_unseal(module, (uintptr_t)first, (uintptr_t)end)) {
		for (ElfW(Rela) *at = first; at < end && slot < last && !slot->by_address; at++) {
			if (ELF64_R_TYPE(at->r_info) != ARCH_JUMP_SLOT ||
			    ELF64_R_SYM(at->r_info) != slot->symbol)
				continue;
			change(module, at, slot,
			       slot->home ?: (uintptr_t *)(dynamic->bias + at->r_offset));
			slot++;
		}
		if (lazy)
			patch_reseal(module, (uintptr_t)first, (uintptr_t)end);
	}
	if (sealed)
		patch_reseal(module, start, start + relro->p_memsz);
}

void restore_module(struct module *module)
{
	struct slot *first = &slots[module->first_slot];

	each_jump_slot(module, take_out);
	for (struct slot *slot = first; slot < first + module->slot_count; slot++)
		if (slot->by_address)
			slot_route(slot, slot->target);
}

void restore_stubs(struct module *module)
{
	struct slot *first = &slots[module->first_slot];

	for (struct slot *slot = first; slot < first + module->slot_count; slot++) {
		slot->mode = SLOT_UNBOUND;
		slot->edge = slot->hot = slot->calls = 0;
		slot->role = slot->duty = slot->wait = slot->contended = 0;
		slot->early = 0;
		slot->spent = slot->window_start = 0;
		if (slot->by_address)
			slot_route(slot, 0);
	}
	each_jump_slot(module, put_back);
}
