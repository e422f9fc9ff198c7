/* From addresses, and from a recording's own stacks, to the profile's. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/jit/names.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/profile/load/loader.h"

/* More frames than the recorder ever writes. */
#define DEPTH_MAX 8192

/* A recording's stack. What JIT code and the vDSO are depends on the moment. */
struct recorded_stack {
	const struct recorded_stack *caller;
	struct address address;
	enum reach reach;
	size_t depth;
	bool changes;
	const struct stack *stack, *as_caller; /* unless it changes */
};

static bool is_vdso(const struct loader *loader, struct address address)
{
	return address.file && address.file->vdso && loader->profile->source == SOURCE_RECORDING;
}

/* Even without stacks, a sample there has a second frame: where it left user code. */
static bool is_kernel(const struct loader *loader, struct address address)
{
	return address.file && address.file == loader->kernel.file;
}

/* The vDSO's time belongs to who called it; and programs reach it through libc. */
static struct function *vdso_function(struct profile *profile, struct function *function,
				      const struct stack *caller, const struct site *context)
{
	struct component *owner = caller ? stack_component(caller) : profile_find_libc(profile);

	if (!caller && context && (!owner || context->flags & SITE_UNSEEN))
		owner = context->callee;
	if (!owner)
		return function;
	return profile_function(profile, owner,
				function == function->component->unknown ? COMPONENT_VDSO
									 : function->name);
}

static const struct location *location_at(struct loader *loader, struct address address,
					  const struct stack *caller, const struct moment *moment)
{
	struct profile *profile = loader->profile;

	if (!address.file)
		return profile_location_of(profile,
					   profile_component(profile, NAME_UNKNOWN)->unknown);
	if (address.file->jit)
		return profile_location_of(profile, jit_function(loader, address, moment));

	const struct location *location = code_location(loader, address.file, address.offset);

	if (!is_vdso(loader, address))
		return location;
	return profile_location_of(
		profile, vdso_function(profile, location->function, caller, moment->context));
}

const struct stack *stacks_of_chain(struct loader *loader, enum reach reach,
				    const struct moment *moment)
{
	struct profile *profile = loader->profile;
	size_t innermost = jit_find_owner(loader, moment);
	const struct stack *stack = NULL;

	for (size_t i = loader->chain.n; i-- > innermost;) {
		const struct location *location =
			location_at(loader, loader->chain.at[i], stack, moment);

		/* The shim is no caller, but what it runs itself is its own: in the kernel too. */
		if (i == innermost || location->function->component != profile->shim ||
		    is_kernel(loader, loader->chain.at[i - 1]))
			stack = profile_stack(profile, stack, location, reach);
	}
	profile->has_stacks |= loader->chain.n > 2 ||
			       (loader->chain.n == 2 && !is_kernel(loader, *loader->chain.at));
	return stack;
}

static struct address address_in(struct loader *loader, int64_t object, int64_t offset,
				 const char *path)
{
	struct code_file *file = index_find(loader->objects, &object, sizeof(object));
	struct mapped_file map = { .path = path,
				   .build_id = "",
				   .anonymous = object == OBJECT_JIT };

	if (object == OBJECT_KERNEL)
		return kernel_address(loader, offset);
	if (object == OBJECT_JIT && offset_is_interpreted(offset))
		return (struct address){ code_of_runtimes(loader), offset };
	if (!file || !file->component || object == OBJECT_JIT)
		file = *path || map.anonymous ? code_of_map(loader, &map) : NULL;
	return (struct address){ file, offset };
}

const struct stack *stacks_of_folded(struct loader *loader, const struct record_samples *sum,
				     const struct site *context)
{
	struct profile *profile = loader->profile;

	if (sum->object == OBJECT_JIT && !offset_is_interpreted(sum->offset)) {
		struct component *jit = profile_component(profile, COMPONENT_JIT);
		struct function *method =
			*sum->name ? profile_function(profile, jit, jit_method_name(sum->name))
				   : jit->unknown;

		return profile_stack(profile, NULL, profile_location_of(profile, method),
				     REACH_UNKNOWN);
	}
	loader->chain.n = 0;
	*vec_add(&loader->chain) = address_in(loader, sum->object, sum->offset, sum->name);
	return stacks_of_chain(loader, REACH_UNKNOWN, &(struct moment){ .context = context });
}

void stacks_define_location(struct loader *loader, const struct record_location *record)
{
	void **slot = index_slot(&loader->locations, &record->id, sizeof(record->id));

	*slot = *slot ?: NEW(struct address);
	*(struct address *)*slot = address_in(loader, record->object, record->offset, record->path);
}

bool stacks_define(struct loader *loader, const struct record_stack *record)
{
	const struct address *address =
		index_find(loader->locations, &record->location, sizeof(record->location));
	const struct recorded_stack *caller =
		index_find(loader->stacks, &record->caller, sizeof(record->caller));

	if (!address || (record->caller && !caller) || (caller && caller->depth >= DEPTH_MAX))
		return false;

	struct recorded_stack *own = NEW(struct recorded_stack);
	const struct stack *outer = !caller                       ? NULL
				    : is_kernel(loader, *address) ? caller->stack
								  : caller->as_caller;

	*own = (struct recorded_stack){
		caller, *address, (uint64_t)record->reach < REACHES ? record->reach : REACH_UNKNOWN,
		.changes = (address->file && address->file->jit) || is_vdso(loader, *address)
	};
	if (caller) {
		own->reach = caller->reach;
		own->depth = caller->depth + 1;
		own->changes |= caller->changes;
	}
	*index_slot(&loader->stacks, &record->id, sizeof(record->id)) =
		*vec_add(&loader->all_stacks) = own;
	if (own->changes)
		return true;
	own->stack = profile_stack(loader->profile, outer,
				   location_at(loader, *address, outer, &(struct moment){ 0 }),
				   own->reach);
	own->as_caller = stack_component(own->stack) == loader->profile->shim ? outer : own->stack;
	return true;
}

const struct stack *stacks_find(struct loader *loader, int64_t id, const struct moment *moment)
{
	const struct recorded_stack *own = index_find(loader->stacks, &id, sizeof(id));

	if (!own)
		return NULL;
	loader->profile->has_stacks |= own->depth > is_kernel(loader, own->address);
	if (!own->changes)
		return own->stack;
	loader->chain.n = 0;
	for (const struct recorded_stack *at = own; at; at = at->caller)
		*vec_add(&loader->chain) = at->address;
	return stacks_of_chain(loader, own->reach, moment);
}
