#include "interpose/jvm/positions.h"

#include "interpose/base/freestanding.h"
#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"
#include "lib/runtimes/hotspot/tables.h"

/* The low bits of a flag's attributes tell who set it. */
#define ORIGIN_MASK 15
#define BY_DEFAULT 0
#define BY_ERGONOMICS 5

/* The JVM's table of -XX flags, and the offsets in each. */
struct flags {
	const char *first;
	size_t count, size, name, value, attributes;
};

/* The second is JDK 8's. */
static bool is_flag(uint64_t type)
{
	return !strcmp((const char *)type, "JVMFlag") || !strcmp((const char *)type, "Flag");
}

static const struct field_entry *find_field(const struct field_entry *entry, const char *name)
{
	for (; entry->type; entry++)
		if (is_flag(entry->type) && !strcmp((const char *)entry->field, name))
			return entry;
	return NULL;
}

static bool find_flags(const struct dynamic *jvm, struct flags *out)
{
	const struct field_entry *const *fields = dynamic_address(jvm, FIELDS_VARIABLE);
	const struct type_entry *const *types = dynamic_address(jvm, TYPES_VARIABLE);
	const uint64_t *field_size = dynamic_address(jvm, "gHotSpotVMStructEntryArrayStride");
	const uint64_t *type_size = dynamic_address(jvm, "gHotSpotVMTypeEntryArrayStride");

	if (!fields || !types || !field_size || *field_size != sizeof(**fields) || !type_size ||
	    *type_size != sizeof(**types))
		return false;

	const struct field_entry *first = find_field(*fields, "flags");
	const struct field_entry *count = find_field(*fields, "numFlags");
	const struct field_entry *name = find_field(*fields, "_name");
	const struct field_entry *value = find_field(*fields, "_addr");
	const struct field_entry *attributes = find_field(*fields, "_flags");
	const struct type_entry *type = *types;

	while (type->type && !is_flag(type->type))
		type++;
	if (!first || !count || !name || !value || !attributes || !type->type)
		return false;
	*out = (struct flags){ *(const char *const *)first->address,
			       *(const size_t *)count->address,
			       type->size,
			       name->offset,
			       value->offset,
			       attributes->offset };
	return true;
}

/* The address of its value; NULL if there is no such flag, or the user has set it. */
static void *untouched_flag(const struct flags *flags, const char *wanted)
{
	for (size_t i = 0; i < flags->count; i++) {
		const char *flag = flags->first + i * flags->size;
		const char *name = *(const char *const *)(flag + flags->name);
		int origin = *(const int *)(flag + flags->attributes) & ORIGIN_MASK;

		if (name && !strcmp(name, wanted) &&
		    (origin == BY_DEFAULT || origin == BY_ERGONOMICS))
			return *(void *const *)(flag + flags->value);
	}
	return NULL;
}

/* The notes take room in the code cache, which one that the user has sized may not have. */
void positions_turn_on(uintptr_t routine)
{
	static bool is_done;
	const struct module *module = arena && arena->captures.period ? module_at(routine) : NULL;
	struct flags flags;

	if (!module || strcmp(module->name, "libjvm.so") != 0 ||
	    __atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED) ||
	    !find_flags(&module->dynamic, &flags))
		return;

	bool *is_on = untouched_flag(&flags, POSITIONS_FLAG);

	if (is_on &&
	    (arena->settings.flags & ARENA_JIT || untouched_flag(&flags, "ReservedCodeCacheSize")))
		*is_on = true;
}
