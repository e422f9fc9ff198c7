#include "lib/symbols/scopes.h"

#include <dwarf.h>
#include <sys/param.h>

#include "lib/base/util.h"

bool extents_add(extent_list *extents, Dwarf_Die *die, uint32_t owner)
{
	size_t before = extents->n;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > DROPPED_MAX && start < end)
			*vec_add(extents) = (struct extent){ start, end, owner, SCOPE_NONE };
	return extents->n > before;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct extent *)a)->start, ((const struct extent *)b)->start);
}

void extents_settle(extent_list *extents)
{
	vec_sort(extents, by_start);
	for (size_t i = 1; i < extents->n; i++) {
		uint32_t outer = i - 1;

		while (outer != SCOPE_NONE && extents->at[outer].end <= extents->at[i].start)
			outer = extents->at[outer].outer;
		extents->at[i].outer = outer;
	}
}

bool extents_find(const extent_list *extents, uint64_t address, uint32_t *lowest, uint32_t *highest)
{
	*lowest = SCOPE_NONE;
	*highest = 0;
	for (uint32_t i = count_upto(extents, .start, address) - 1; i != SCOPE_NONE;
	     i = extents->at[i].outer)
		if (address < extents->at[i].end) {
			*lowest = MIN(*lowest, extents->at[i].owner);
			*highest = MAX(*highest, extents->at[i].owner);
		}
	return *lowest != SCOPE_NONE;
}

/* An entry whose children are being read. */
struct level {
	uint32_t scope;  /* its own, or the nearest around it */
	bool disposable; /* its own, and of use only if a scope within it is kept */
	bool has_code;   /* of the nearest function */
};

static struct level enter(struct scopes *scopes, Dwarf_Die *die, const struct level *parent)
{
	struct level level = { parent->scope, false, parent->has_code };
	bool needs_parents = false;

	switch (dwarf_tag(die)) {
	case DW_TAG_inlined_subroutine:
		if (!parent->has_code)
			return level;
		extents_add(&scopes->extents, die, scopes->all.n);
		break;
	case DW_TAG_subprogram:
		level.has_code =
			(dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)) &&
			extents_add(&scopes->extents, die, scopes->all.n);
		needs_parents =
			dwarf_hasattr(die, DW_AT_name) && !dwarf_hasattr(die, DW_AT_linkage_name);
		level.disposable = !level.has_code && !needs_parents;
		break;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		level.disposable = true;
		break;
	default:
		return level;
	}
	level.scope = scopes->all.n;
	*vec_add(&scopes->all) = (struct scope){ die->addr, parent->scope };
	return level;
}

static void leave(struct scopes *scopes, const struct level *level)
{
	if (level->disposable && level->scope + 1 == scopes->all.n)
		scopes->all.n--;
}

/*
 * Asking for a parent's sibling would read its children again. So this takes what follows the null
 * entry that ended them, and answers as dwarf_siblingof does.
 */
static int step_out(Dwarf_Die *die, const Dwarf_Die *unit)
{
	if (!die->addr ||
	    !dwarf_die_addr_die(dwarf_cu_getdwarf(unit->cu), (char *)die->addr + 1, die) ||
	    die->cu != unit->cu)
		return -1;
	return !*(const char *)die->addr;
}

struct scopes *scopes_read(const Dwarf_Die *root, enum scopes_depth depth)
{
	struct scopes *scopes = NEW(struct scopes);
	VEC(struct level) levels = { 0 };
	Dwarf_Die die = scopes->root = *root, next;
	int rc = dwarf_child(&die, &next);

	*vec_add(&levels) = enter(scopes, &die, &(struct level){ .scope = SCOPE_NONE });
	while (rc == 0) {
		die = next;

		struct level level = enter(scopes, &die, &levels.at[levels.n - 1]);

		if (depth == SCOPES_ALL && dwarf_haschildren(&die) > 0 &&
		    dwarf_child(&die, &next) == 0) {
			*vec_add(&levels) = level;
			continue;
		}
		leave(scopes, &level);
		for (rc = dwarf_siblingof(&die, &next); rc > 0 && levels.n > 1;
		     rc = step_out(&next, root))
			leave(scopes, &levels.at[--levels.n]);
	}
	vec_free(&levels);
	extents_settle(&scopes->extents);
	return scopes;
}

void scopes_free(struct scopes *scopes)
{
	vec_free(&scopes->all);
	vec_free(&scopes->extents);
	free(scopes);
}

Dwarf_Die scopes_die(const struct scopes *scopes, uint32_t scope)
{
	return (Dwarf_Die){ .addr = scopes->all.at[scope].entry, .cu = scopes->root.cu };
}

uint32_t scopes_parent_of(const struct scopes *scopes, const Dwarf_Die *die)
{
	size_t count = count_upto(&scopes->all, .entry, die->addr);

	return count && scopes->all.at[count - 1].entry == die->addr
		       ? scopes->all.at[count - 1].parent
		       : SCOPE_NONE;
}
