#include "interpose/patch/slots.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/patch/patch.h"
#include "interpose/timing/roles.h"

const char *slot_name(const struct slot *slot)
{
	const struct dynamic *dynamic = &modules[slot->module].dynamic;

	return dynamic->strings + dynamic->symbols[slot->symbol].st_name;
}

static uintptr_t target_of(const struct slot *slot)
{
	return __atomic_load_n(&slot->target, __ATOMIC_RELAXED);
}

static bool is_resolved(const struct slot *slot)
{
	return !slot->unresolved ||
	       target_of(slot) != modules[slot->module].start + slot->unresolved;
}

void slot_route(struct slot *slot, uintptr_t code)
{
	__atomic_store_n(&slot->dispatch, code ? code : arch_cold_entry(slot - slots),
			 __ATOMIC_RELEASE);
	if (slot->home)
		__atomic_store_n(slot->home, code ? code : slot_entry_stub(slot), __ATOMIC_RELEASE);
}

struct arena_entry *edge_entry(uint32_t caller, uint32_t callee, const char *symbol)
{
	union entry_key key = { .words = { 0 } };

	key.edge.caller = caller;
	key.edge.callee = callee;
	return store_intern(ENTRY_EDGE, key, symbol, strlen(symbol));
}

uint32_t edge_intern(uint32_t caller, uint32_t callee, const char *symbol)
{
	return store_id(edge_entry(caller, callee, symbol));
}

/*
 * When an executable that is not PIE takes a function's address, its PLT entry becomes that address
 * for everyone. Returns the executable's slot if this one points to such an entry.
 */
static struct slot *behind_canonical_entry(const struct slot *slot)
{
	const struct module *program = &modules[0];

	if (!slot->by_address || !module_has_code_at(program, target_of(slot)))
		return NULL;
	for (uint32_t i = 0; i < program->slot_count; i++) {
		struct slot *own = &slots[program->first_slot + i];
		const ElfW(Sym) *symbol = &program->dynamic.symbols[own->symbol];

		if (symbol->st_shndx == SHN_UNDEF && !own->by_address &&
		    program->dynamic.bias + symbol->st_value == target_of(slot))
			return own;
	}
	return NULL;
}

static void set_mode(struct slot *slot, enum slot_mode mode)
{
	__atomic_store_n(&slot->mode, mode, __ATOMIC_RELEASE);
}

static bool was_guessed(const struct slot *slot, const struct module *callee)
{
	return slot_mode(slot) == SLOT_PROVISIONAL && callee && slot->edge && !slot->early &&
	       slot->edge ==
		       edge_intern(modules[slot->module].object, callee->object, slot_name(slot));
}

static void settle(struct slot *slot, struct module *callee)
{
	struct module *caller = &modules[slot->module];

	if (was_guessed(slot, callee)) {
		set_mode(slot, SLOT_TIMED);
		return;
	}
	if (callee != caller)
		role_assign(slot, callee, slot_name(slot));
	if (callee == caller || slot->role == ROLE_IGNORED) {
		if (callee == caller || !slot->duty)
			slot_route(slot, target_of(slot));
		set_mode(slot, SLOT_PASSED);
		return;
	}
	slot->edge = edge_intern(caller->object, callee ? callee->object : 0, slot_name(slot));
	int16_t early = __atomic_exchange_n(&slot->early, 0, __ATOMIC_RELAXED);

	if (early > 0)
		store_stray(slot->edge, early);
	set_mode(slot, SLOT_TIMED);
}

/* A lazy slot's first call is what resolves it, and may never return; so guess the callee. */
static void guess(struct slot *slot)
{
	struct module *caller = &modules[slot->module];
	struct module *callee = module_defining(caller, slot_name(slot));

	if (callee == caller)
		slot->role = ROLE_IGNORED;
	else
		role_assign(slot, callee, slot_name(slot));
	if (!callee && slot->role == ROLE_COUNT_ONLY)
		slot->role = ROLE_IGNORED; /* for now: its return will not tell the callee */
	if (slot->role != ROLE_IGNORED)
		slot->edge =
			edge_intern(caller->object, callee ? callee->object : 0, slot_name(slot));
	uint8_t unbound = SLOT_UNBOUND;

	__atomic_compare_exchange_n(&slot->mode, &unbound, SLOT_PROVISIONAL, false,
				    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

void slot_confirm(struct slot *slot)
{
	const struct slot *canonical = behind_canonical_entry(slot);

	if (!is_resolved(canonical ? canonical : slot))
		return;
	if (canonical)
		__atomic_store_n(&slot->target, target_of(canonical), __ATOMIC_RELAXED);
	struct module *callee = module_at(target_of(slot));

	/* The vdso and the shim's wrappers stand in for the object that has the name. */
	if (!callee || callee->is_shim)
		callee = module_defining(&modules[slot->module], slot_name(slot));
	settle(slot, callee);
}

static void learn(struct slot *slot, const struct slot *canonical)
{
	if (slot_mode(slot) == SLOT_UNBOUND && !is_resolved(canonical ? canonical : slot))
		guess(slot);
	/* After the guess, which must not outlast another thread's answer. */
	slot_confirm(slot);
}

/* Learning an exec's callee reads libc's symbols, which every child would have to map anew. */
static void learn_for_children(const struct module *parent)
{
	struct slot *first = &slots[parent->first_slot];

	for (struct slot *slot = first; slot < first + parent->slot_count; slot++)
		if (slot_mode(slot) == SLOT_UNBOUND && text_after(slot_name(slot), "exec"))
			learn(slot, behind_canonical_entry(slot));
}

bool slot_bind(struct slot *slot)
{
	struct slot *canonical = behind_canonical_entry(slot);

	if (slot_mode(slot) == SLOT_UNBOUND && strcmp(slot_name(slot), "fork") == 0)
		learn_for_children(&modules[slot->module]);
	learn(slot, canonical);
	if (slot_mode(slot) != SLOT_PROVISIONAL)
		return slot_mode(slot) != SLOT_PASSED;
	/* Only a call through the executable's slot can resolve that. It is not counted there. */
	if (canonical)
		__atomic_sub_fetch(&canonical->early, 1, __ATOMIC_RELAXED);
	if (slot->role != ROLE_IGNORED && slot->early >= 0)
		return true;
	__atomic_add_fetch(&slot->early, 1, __ATOMIC_RELAXED);
	return false;
}
