#include "interpose/patch/patch.h"

#include <sys/mman.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/join/stay.h"
#include "interpose/patch/plans.h"
#include "interpose/patch/redirect.h"

#define MARK 0x5ca1e4
#define SMALL_SEGMENT (512U << 10) /* sooner protected whole than split and joined again */

struct slot slots[MAX_SLOTS] LARGE_AT(4);
uintptr_t page_size;

static uint32_t slots_taken = 1; /* the first is for calibration */

static bool is_relro(const struct module *module, uintptr_t address)
{
	const ElfW(Phdr) *relro = module_header(module, PT_GNU_RELRO);

	if (!relro)
		return false;
	uintptr_t start = module->dynamic.bias + relro->p_vaddr;

	return address >= (start & -page_size) && address < ((start + relro->p_memsz) & -page_size);
}

static int protection_at(const struct module *module, uintptr_t address)
{
	const ElfW(Phdr) *segment = module_segment(module, address);

	if (!segment || is_relro(module, address))
		return PROT_READ;
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* RELRO is the start of a segment, so the range's first byte tells whether any of it is sealed. */
static bool protect(const struct module *module, uintptr_t start, uintptr_t end, int extra)
{
	int protection = protection_at(module, start);

	const ElfW(Phdr) *segment = module_segment(module, start);

	if (protection & PROT_WRITE)
		return true;
	/* Only before the program has run, and so may have protected a part in its own way. */
	if (module->permanent && !joined && segment && segment->p_flags == PF_R &&
	    segment->p_memsz <= SMALL_SEGMENT) {
		start = module->dynamic.bias + segment->p_vaddr;
		end = start + segment->p_memsz;
	}
	while (is_relro(module, start) && !is_relro(module, end - 1))
		end = (end - 1) & -page_size;
	start &= -page_size;
	return SYSCALL(SYS_mprotect, start, end - start, protection | extra) == 0;
}

bool patch_unseal(const struct module *module, uintptr_t start, uintptr_t end)
{
	if (protect(module, start, end, PROT_READ | PROT_WRITE))
		return true;
	store_trouble(TROUBLE_SEALED, module->name);
	return false;
}

void patch_reseal(const struct module *module, uintptr_t start, uintptr_t end)
{
	protect(module, start, end, 0);
}

/* The value of the dynamic section's closing entry means nothing to anyone else. */
void patch_mark(struct module *module)
{
	uintptr_t end = (uintptr_t)module->dynamic.end;

	if (module->permanent || !patch_unseal(module, end, end + sizeof(ElfW(Dyn))))
		return;
	module->dynamic.end->d_un.d_val = MARK;
	module->is_marked = true;
	patch_reseal(module, end, end + sizeof(ElfW(Dyn)));
}

bool patch_is_intact(const struct module *module)
{
	const ElfW(Dyn) *entry = module->dynamic.entries;

	while (entry->d_tag != DT_NULL)
		entry++;
	return !module->is_marked || entry->d_un.d_val == MARK;
}

void patch_forget(struct module *module)
{
	if (module->near_page)
		SYSCALL(SYS_munmap, module->near_page, module->near_size);
	module->near_page = 0;
	module->is_mirrored = false;
}

static const ElfW(Sym) * symbol_of(const struct dynamic *dynamic, const ElfW(Rela) * relocation)
{
	return &dynamic->symbols[ELF64_R_SYM(relocation->r_info)];
}

static bool may_be_function(const struct dynamic *dynamic, const ElfW(Rela) * relocation)
{
	if (ELF64_R_TYPE(relocation->r_info) != ARCH_GLOB_DAT)
		return false;
	int type = ELF64_ST_TYPE(symbol_of(dynamic, relocation)->st_info);

	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
}

size_t patch_slots_wanted(const struct dynamic *dynamic)
{
	size_t count = dynamic->plt_relocation_count;

	for (size_t i = 0; i < dynamic->relocation_count; i++)
		count += may_be_function(dynamic, &dynamic->relocations[i]);
	return count;
}

/* These are the C runtime's own start-up and shut-down, and no calls of the program. */
static bool is_runtime_glue(const char *name)
{
	return name[0] == '_' &&
	       (strcmp(name, "__libc_start_main") == 0 || strcmp(name, "__cxa_finalize") == 0 ||
		strcmp(name, "__gmon_start__") == 0 || text_matches("_ITM_*TMCloneTable", name));
}

static uintptr_t *word_of(const struct module *module, const ElfW(Rela) * relocation)
{
	return (uintptr_t *)(module->dynamic.bias + relocation->r_offset);
}

static bool is_ours(const struct dynamic *dynamic, const ElfW(Rela) * relocation)
{
	const ElfW(Sym) *symbol = symbol_of(dynamic, relocation);

	return arch_may_intercept(symbol) && !is_runtime_glue(dynamic->strings + symbol->st_name);
}

/* A slot for the relocation, or NULL if it has no function or there is no room. */
static struct slot *add_slot(struct module *module, const ElfW(Rela) * relocation)
{
	uint32_t index = module->first_slot + module->slot_count;
	uintptr_t *word = word_of(module, relocation);

	if (!*word)
		return NULL;
	if (module->slot_count == module->slot_room) {
		store_trouble(TROUBLE_SLOTS_FULL, module->name);
		return NULL;
	}
	module->slot_count++;
	slots[index] = (struct slot){ .dispatch = arch_cold_entry(index),
				      .target = *word,
				      .home = word,
				      .symbol = ELF64_R_SYM(relocation->r_info),
				      .module = module - modules };
	return &slots[index];
}

/*
 * Whether the loader is sure to bind the object to its own function. In many libraries that holds
 * for most of the PLT, which then needs no slots. No object can later get ahead of the first ones.
 */
static bool binds_itself(const struct module *module, const ElfW(Rela) * relocation)
{
	const struct dynamic *dynamic = &module->dynamic;
	const ElfW(Sym) *symbol = symbol_of(dynamic, relocation);
	int binding = ELF64_ST_BIND(symbol->st_info);

	if (!module->permanent || symbol->st_shndx == SHN_UNDEF ||
	    ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return false;
	/* Under LD_DYNAMIC_WEAK, a later object may override a weak function. */
	for (const struct module *other = modules;
	     binding == STB_GLOBAL ? other < module : other->permanent; other++)
		if (other != module &&
		    dynamic_shares(&other->dynamic, dynamic, ELF64_R_SYM(relocation->r_info)))
			return false;
	return true;
}

/*
 * Libc's lazy imports are nearly all the loader's own functions, which have one version and no
 * IFUNC. With those bound here, its relocations need not be copied into every process.
 */
static uintptr_t loaders_function(struct module *module, const ElfW(Rela) * relocation)
{
	if (!module->permanent || !module->is_system)
		return 0;
	const char *name =
		module->dynamic.strings + symbol_of(&module->dynamic, relocation)->st_name;
	const struct module *callee = module_defining(module, name);

	if (!callee || strcmp(callee->dynamic.soname, ARCH_LOADER) != 0)
		return 0;
	return (uintptr_t)dynamic_address(&callee->dynamic, name);
}

/* In a running process, a word that leads into its own object may have been bound to it already. */
static bool is_bound_to_itself(const struct module *module, const ElfW(Rela) * relocation)
{
	const ElfW(Sym) *symbol = symbol_of(&module->dynamic, relocation);

	return redirect_deadline && symbol->st_shndx != SHN_UNDEF &&
	       (*word_of(module, relocation) == module->dynamic.bias + symbol->st_value ||
		ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC);
}

/* The PLT's relocations, which are made writable only if one must change. */
struct lazy_binding {
	uintptr_t start, end;
	bool possible, unsealed;
	struct plan plan; /* those that are ours, and do not bind the object to itself */
};

/* Which those are depends on every start-up object, and takes a look at every symbol. */
static struct plan plan_imports(const struct module *module)
{
	const struct dynamic *dynamic = &module->dynamic;
	uint64_t key = module - modules + 1;

	for (const struct module *other = modules; key && other->permanent; other++)
		key = other->identity || other->is_shim ? hash_word(key, other->identity) : 0;
	struct plan plan = plan_recall(key);

	if (plan.numbers || !key)
		return plan;
	plan_begin(key);
	for (size_t i = 0; i < dynamic->plt_relocation_count; i++)
		if (ELF64_R_TYPE(dynamic->plt_relocations[i].r_info) == ARCH_JUMP_SLOT &&
		    !binds_itself(module, &dynamic->plt_relocations[i]) &&
		    is_ours(dynamic, &dynamic->plt_relocations[i]))
			plan_add(i);
	plan_publish(PLAN_OF_RUN);
	return plan_recall(key);
}

/* The relocation at a step of the plan, or without one of the table. NULL if it is no jump slot. */
static ElfW(Rela) * jump_slot_at(const struct dynamic *dynamic, struct plan plan, size_t step)
{
	size_t index = plan.numbers ? plan.numbers[step] : step;

	if (index >= dynamic->plt_relocation_count ||
	    ELF64_R_TYPE(dynamic->plt_relocations[index].r_info) != ARCH_JUMP_SLOT)
		return NULL;
	return &dynamic->plt_relocations[index];
}

static bool open_relocations(const struct module *module, struct lazy_binding *lazy)
{
	if (lazy->possible && !lazy->unsealed)
		lazy->possible = lazy->unsealed = patch_unseal(module, lazy->start, lazy->end);
	return lazy->unsealed;
}

/*
 * A lazy slot's relocation is pointed at slot->target. The loader then binds it there, with the
 * right scope, version and IFUNC, and leaves the GOT alone.
 */
static void patch_jump_slot(struct module *module, ElfW(Rela) * relocation,
			    struct lazy_binding *lazy)
{
	const struct dynamic *dynamic = &module->dynamic;
	uintptr_t *word = word_of(module, relocation), bound = *word;

	if (!lazy->plan.numbers && !is_ours(dynamic, relocation))
		return;
	if (module_has_code_at(module, *word)) {
		if (!lazy->possible || (!lazy->plan.numbers && binds_itself(module, relocation)) ||
		    is_bound_to_itself(module, relocation))
			return;
		bound = loaders_function(module, relocation);
		if (!bound && !open_relocations(module, lazy))
			return;
	}
	struct slot *slot = add_slot(module, relocation);

	if (!slot)
		return;
	if (bound) {
		slot->target = bound;
	} else {
		slot->unresolved = *word - module->start;
		relocation->r_offset = (uintptr_t)&slot->target - dynamic->bias;
	}
	if (is_relro(module, (uintptr_t)word))
		slot->home = NULL;
	__atomic_store_n(word, slot_entry_stub(slot), __ATOMIC_RELEASE);
	arch_restore_plt(module, relocation, slot->target);
}

static void patch_plt(struct module *module)
{
	const struct dynamic *dynamic = &module->dynamic;
	ElfW(Rela) *first = dynamic->plt_relocations, *end = first + dynamic->plt_relocation_count;
	struct lazy_binding lazy = { (uintptr_t)first, (uintptr_t)end,
				     /* That word is the loader's resolver. */
				     .possible = dynamic->plt_got && dynamic->plt_got[2] };
	uintptr_t low = UINTPTR_MAX, high = 0;

	if (lazy.possible && module->permanent && !redirect_deadline)
		lazy.plan = plan_imports(module);
	size_t steps = lazy.plan.numbers ? lazy.plan.count : dynamic->plt_relocation_count;

	for (size_t step = 0; step < steps; step++) {
		const ElfW(Rela) *relocation = jump_slot_at(dynamic, lazy.plan, step);

		if (!relocation)
			continue;
		uintptr_t word = (uintptr_t)word_of(module, relocation);

		low = word < low ? word : low;
		high = word >= high ? word + sizeof(word) : high;
	}
	if (!high || !patch_unseal(module, low, high))
		return;
	for (size_t step = 0; step < steps; step++) {
		ElfW(Rela) *relocation = jump_slot_at(dynamic, lazy.plan, step);

		if (relocation)
			patch_jump_slot(module, relocation, &lazy);
	}
	if (lazy.unsealed)
		patch_reseal(module, lazy.start, lazy.end);
	patch_reseal(module, low, high);
}

/* Linkers list these words nearly in order. */
static void sort_by_home(struct slot *first, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct slot moved = first[i];
		size_t k = i;

		for (; k > 0 && first[k - 1].home > moved.home; k--)
			first[k] = first[k - 1];
		first[k] = moved;
	}
	for (size_t i = 0; i < count; i++)
		first[i].dispatch = arch_cold_entry(first + i - slots);
}

static void patch_got(struct module *module)
{
	const struct dynamic *dynamic = &module->dynamic;
	size_t through_plt = module->slot_count;
	struct slot *first = &slots[module->first_slot + through_plt];

	for (size_t i = 0; i < dynamic->relocation_count; i++) {
		const ElfW(Rela) *relocation = &dynamic->relocations[i];

		if (!may_be_function(dynamic, relocation))
			continue;
		uintptr_t address = *word_of(module, relocation);

		if (!address || module_has_code_at(module, address) ||
		    !is_ours(dynamic, relocation))
			continue;
		/* A symbol of no type may be data. */
		if (ELF64_ST_TYPE(symbol_of(dynamic, relocation)->st_info) == STT_NOTYPE &&
		    !module_at(address))
			continue;
		struct slot *slot = add_slot(module, relocation);

		if (slot)
			slot->by_address = true;
	}
	size_t count = module->slot_count - through_plt;

	sort_by_home(first, count);
	if (count)
		redirect_calls(module, first, count);
}

/* Whether the object's start files call the shim's __gmon_start__() before any constructor. */
static bool announces_itself(const struct module *module)
{
	const struct dynamic *dynamic = &module->dynamic;

	for (size_t i = 0; i < dynamic->relocation_count; i++) {
		const ElfW(Rela) *relocation = &dynamic->relocations[i];

		if (!may_be_function(dynamic, relocation) ||
		    strcmp(dynamic->strings + symbol_of(dynamic, relocation)->st_name,
			   "__gmon_start__") != 0)
			continue;
		const struct module *listener = module_at(*word_of(module, relocation));

		return listener && listener->is_shim;
	}
	return false;
}

bool patch_may_be_late(const struct module *module)
{
	for (const ElfW(Dyn) *entry = module->dynamic.entries; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_INIT || entry->d_tag == DT_INIT_ARRAY)
			return module->slot_count && !announces_itself(module);
	return false;
}

void patch_module(struct module *module)
{
	module->slot_count = 0;
	module->is_patched = true;
	if (module->is_shim || strcmp(module->dynamic.soname, ARCH_LOADER) == 0)
		return;
	bool is_new = !module->slot_room;

	if (is_new) {
		size_t wanted =
			module->permanent ? MAX_SLOTS : patch_slots_wanted(&module->dynamic);

		module->first_slot = slots_taken;
		module->slot_room =
			wanted < MAX_SLOTS - slots_taken ? wanted : MAX_SLOTS - slots_taken;
		slots_taken += module->slot_room;
	}
	patch_plt(module);
	patch_got(module);
	/* No other object will have its place, so it keeps only the slots that it uses. */
	if (is_new && module->permanent) {
		slots_taken -= module->slot_room - module->slot_count;
		module->slot_room = module->slot_count;
	}
}
