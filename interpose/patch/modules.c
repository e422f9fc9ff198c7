#include "interpose/patch/modules.h"

#include "interpose/base/freestanding.h"

struct module modules[MAX_MODULES] LARGE_AT(7);
uint32_t module_count;

static struct module *modules_end(void)
{
	return modules + __atomic_load_n(&module_count, __ATOMIC_ACQUIRE);
}

static bool is_loaded(const struct module *module)
{
	return __atomic_load_n(&module->size, __ATOMIC_ACQUIRE) != 0;
}

struct module *module_at(uintptr_t address)
{
	for (struct module *module = modules, *end = modules_end(); module < end; module++)
		if (module_has_code_at(module, address) && is_loaded(module))
			return module;
	return NULL;
}

const ElfW(Phdr) * module_segment(const struct module *module, uintptr_t address)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type == PT_LOAD &&
		    address - module->dynamic.bias - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

const ElfW(Phdr) * module_header(const struct module *module, uint32_t type)
{
	for (size_t i = 0; i < module->segment_count; i++)
		if (module->segments[i].p_type == type)
			return &module->segments[i];
	return NULL;
}

SELDOM const void *module_note(const struct module *module, const char *name, uint32_t type,
			       size_t *size)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		uintptr_t at = module->dynamic.bias + segment->p_vaddr;
		uintptr_t end = at + segment->p_memsz;
		const uintptr_t pad =
			3; /* whatever the segment says: mold mixes alignments in one */

		if (segment->p_type != PT_NOTE || !module_segment(module, at))
			continue;
		while (at + sizeof(ElfW(Nhdr)) < end) {
			const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
			uintptr_t content = ((uintptr_t)(note + 1) + note->n_namesz + pad) & ~pad;

			at = (content + note->n_descsz + pad) & ~pad;
			if (at > end || note->n_type != type ||
			    note->n_namesz != strlen(name) + 1 ||
			    memcmp(note + 1, name, note->n_namesz) != 0)
				continue;
			*size = note->n_descsz;
			return (const void *)content;
		}
	}
	return NULL;
}

/* The loader reuses the first object with a soname, so that is the one that the user needs. */
static struct module *needed_by(const struct module *user, const char *soname)
{
	uint32_t hash = dynamic_hash(text_base_name(soname)).hash;
	struct module *found = NULL;

	for (struct module *module = modules, *end = modules_end(); module < end; module++) {
		if (module->soname_hash != hash || module->scope != user->scope ||
		    !is_loaded(module))
			continue;
		if (found)
			return NULL; /* a twin, and one of the two may be unloaded at any time */
		found = module;
	}
	return found;
}

struct module *module_defining(struct module *caller, const char *symbol)
{
	struct hashed_name name = dynamic_hash(symbol);

	if (caller->scope == modules[0].scope)
		for (struct module *module = modules; module->permanent; module++)
			if (!module->is_shim && dynamic_find(&module->dynamic, name))
				return module;
	if (dynamic_find(&caller->dynamic, name))
		return caller;
	for (const ElfW(Dyn) *entry = caller->dynamic.entries; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag != DT_NEEDED)
			continue;
		struct module *needed =
			needed_by(caller, caller->dynamic.strings + entry->d_un.d_val);

		if (needed && dynamic_find(&needed->dynamic, name))
			return needed;
	}
	return NULL;
}

SELDOM void modules_find_permanent(void)
{
	for (struct module *module = modules, *last = modules; module <= last; module++) {
		module->permanent = true;
		for (const ElfW(Dyn) *entry = module->dynamic.entries; entry->d_tag; entry++) {
			struct module *needed =
				entry->d_tag == DT_NEEDED
					? needed_by(module,
						    module->dynamic.strings + entry->d_un.d_val)
					: NULL;

			last = needed && needed > last ? needed : last;
		}
	}
}
