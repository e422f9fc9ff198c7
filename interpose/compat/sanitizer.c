#include "interpose/compat/sanitizer.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"

static bool is_named_in(const struct dynamic *dynamic, const ElfW(Rela) * relocations, size_t count,
			const char *name)
{
	for (size_t i = 0; i < count; i++) {
		size_t symbol = ELF64_R_SYM(relocations[i].r_info);

		if (symbol && !strcmp(dynamic->strings + dynamic->symbols[symbol].st_name, name))
			return true;
	}
	return false;
}

static bool imports(const struct dynamic *dynamic, const char *name)
{
	return is_named_in(dynamic, dynamic->plt_relocations, dynamic->plt_relocation_count,
			   name) ||
	       is_named_in(dynamic, dynamic->relocations, dynamic->relocation_count, name);
}

static bool has_constant(const struct module *module, const char *text)
{
	size_t size = strlen(text) + 1;

	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		const char *bytes = (const char *)(module->dynamic.bias + segment->p_vaddr);

		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		for (size_t at = 0; at + size <= segment->p_filesz; at++)
			if (bytes[at] == *text && !memcmp(bytes + at, text, size))
				return true;
	}
	return false;
}

/* GCC's static runtimes export nothing of their own. Few other programs are worth the search. */
static bool is_runtime(const struct module *module)
{
	return dynamic_find(&module->dynamic, dynamic_hash("__sanitizer_set_report_path")) ||
	       (module == modules && imports(&module->dynamic, "pthread_getattr_np") &&
		imports(&module->dynamic, "__progname") && has_constant(module, "SanitizerTool"));
}

/* An object that dlopen() has loaded may be unloaded by another thread, so only its name is read.
 */
static bool is_late_runtime(const struct module *module)
{
	const char *name = text_base_name(store_entry(ENTRY_OBJECT, module->object)->text);

	return text_after(name, "libubsan.so") || text_after(name, "libclang_rt.ubsan_standalone");
}

bool sanitizer_needs_callers(void)
{
	static uint32_t examined;
	static bool found;
	uint32_t count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE);

	if (arena->settings.flags & ARENA_EXACT)
		return false;
	for (uint32_t i = __atomic_load_n(&examined, __ATOMIC_ACQUIRE); i < count && !found; i++) {
		if (modules[i].permanent ? is_runtime(&modules[i]) : is_late_runtime(&modules[i])) {
			found = true;
			store_trouble(TROUBLE_SANITIZER, modules[0].name);
		}
		__atomic_store_n(&examined, i + 1, __ATOMIC_RELEASE);
	}
	return found;
}

void sanitizer_skip_wrapper(struct module *caller, struct call *call)
{
	const struct module *next =
		sanitizer_needs_callers() ? module_defining(caller, "pthread_create") : NULL;
	void *target = next ? dynamic_address(&next->dynamic, "pthread_create") : NULL;

	if (target)
		call->target = (uintptr_t)target;
}

typedef int visit_fn(struct dl_phdr_info *object, size_t size, void *argument);

struct filter {
	visit_fn *visit;
	void *argument;
};

static int visit_theirs(struct dl_phdr_info *object, size_t size, void *argument)
{
	const struct filter *filter = argument;

	if (object->dlpi_phdr == module_at((uintptr_t)visit_theirs)->segments)
		return 0;
	return filter->visit(object, size, filter->argument);
}

static int filtered_list(visit_fn *visit, void *argument)
{
	return REAL(dl_iterate_phdr)(visit_theirs, &(struct filter){ visit, argument });
}

void hide_from_sanitizer(const struct module *caller, struct call *call)
{
	if (text_after(caller->name, "libasan.so") || text_after(caller->name, "libclang_rt.asan"))
		call->target = (uintptr_t)filtered_list;
}
