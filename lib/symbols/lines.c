#include "lib/symbols/lines.h"

#include <dwarf.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/scopes.h"
#include "lib/symbols/source.h"

/* Bounds the scopes and references that make one name, which a crafted file could make endless. */
#define NAME_STEPS_MAX 64

struct lines {
	VEC(Dwarf_Die) units; /* those with code; of split DWARF, the skeletons */
	extent_list extents;
	struct index *scopes; /* by Dwarf_CU */
	struct index *names;  /* by entry */
	struct index *paths;  /* by libdw's string and the unit's folder */
};

struct lines *lines_new(Dwarf *dwarf)
{
	struct lines *lines = NEW(struct lines);
	uint64_t ignored = 0;
	Dwarf_Die die;

	/* .debug_aranges would be quicker, but clang and Go write none. */
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
		if (die.addr && extents_add(&lines->extents, &die, lines->units.n, &ignored))
			*vec_add(&lines->units) = die;
	extents_settle(&lines->extents);
	return lines;
}

static void free_scopes(void *scopes)
{
	scopes_free(scopes);
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	vec_free(&lines->units);
	vec_free(&lines->extents);
	index_free(&lines->scopes, free_scopes);
	index_free(&lines->names, free);
	index_free(&lines->paths, free);
	free(lines);
}

/* Those of the unit that an entry is in; for a skeleton, those of its .dwo file. */
static const struct scopes *scopes_of(struct lines *lines, const Dwarf_Die *die)
{
	void **slot = index_pair_slot(&lines->scopes, die->cu, NULL);
	Dwarf_Die unit = { 0 }, split = { 0 };
	uint8_t type = 0;

	if (!*slot) {
		dwarf_cu_info(die->cu, NULL, &type, &unit, &split, NULL, NULL, NULL);
		*slot = scopes_read(type == DW_UT_skeleton && split.addr ? &split : &unit);
	}
	return *slot;
}

static const char *linked_name(Dwarf_Die *die)
{
	Dwarf_Attribute name;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &name)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &name));
}

/* Moves to the entry that this one is an instance or the definition of, if there is one. */
static bool follow_origin(Dwarf_Die *die)
{
	Dwarf_Attribute link;

	return (dwarf_attr(die, DW_AT_abstract_origin, &link) ||
		dwarf_attr(die, DW_AT_specification, &link)) &&
	       dwarf_formref_die(&link, die);
}

/* One part of a qualified name, which so far is `inner`. */
static const char *part_name(Dwarf_Die *die, const char *inner)
{
	const char *name = dwarf_diename(die);

	if (name)
		return name;
	if (dwarf_tag(die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return strncmp(inner, "operator()", strlen("operator()")) == 0 ? "{lambda}" : "{unnamed}";
}

/* GCC states no linkage name for a function that other units cannot call. */
static char *qualified_name(struct lines *lines, Dwarf_Die die)
{
	char *name = mem_string(dwarf_diename(&die) ?: "");

	for (int steps = 0; *name && steps < NAME_STEPS_MAX; steps++) {
		if (follow_origin(&die))
			continue;

		const struct scopes *scopes = scopes_of(lines, &die);
		uint32_t parent = scopes_parent_of(scopes, &die);

		if (parent == SCOPE_NONE)
			break;
		die = scopes_die(scopes, parent);

		const char *linked =
			dwarf_tag(&die) == DW_TAG_subprogram ? linked_name(&die) : NULL;
		CLEANUP(freep) char *whole = linked ? demangle(linked, DEMANGLE_SHORT) : NULL;
		CLEANUP(freep) char *inner = name;

		name = mem_format("%s::%s", whole ?: part_name(&die, inner), inner);
		if (whole)
			break;
	}
	return name;
}

static const char *function_name(struct lines *lines, Dwarf_Die *die)
{
	const char *linked = linked_name(die);

	if (linked)
		return linked;

	void **slot = index_pair_slot(&lines->names, die->addr, NULL);

	if (!*slot)
		*slot = qualified_name(lines, *die);
	return *slot;
}

static const char *full_path(struct lines *lines, Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!file)
		return "";

	void **slot = index_pair_slot(&lines->paths, file, folder);

	if (!*slot)
		*slot = source_path(folder ?: "", file);
	return *slot;
}

static struct source_frame own_line(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int number = 0;

	dwarf_lineno(row, &number);
	return (struct source_frame){ "", full_path(lines, unit, dwarf_linesrc(row, NULL, NULL)),
				      number };
}

static struct source_frame calling_line(struct lines *lines, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Word file, number = 0;
	Dwarf_Attribute attribute;
	const char *name = NULL;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		name = dwarf_filesrc(files, file, NULL, NULL);
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number);
	return (struct source_frame){ "", full_path(lines, unit, name), number };
}

void lines_find(struct lines *lines, uint64_t address, frame_list *frames)
{
	uint32_t first, scope, ignored;

	/* Of several units with the same inline function, the linker kept the first's. */
	if (!extents_find(&lines->extents, address, &first, &ignored))
		return;

	Dwarf_Die *unit = &lines->units.at[first];
	const struct scopes *scopes = scopes_of(lines, unit);
	struct source_frame frame = address < scopes->dropped_end
					    ? (struct source_frame){ "", "", 0 }
					    : own_line(lines, unit, address);

	if (!extents_find(&scopes->extents, address, &ignored, &scope)) {
		if (*frame.file)
			*vec_add(frames) = frame;
		return;
	}
	for (; scope != SCOPE_NONE; scope = scopes->all.at[scope].parent) {
		Dwarf_Die die = scopes_die(scopes, scope);

		frame.function = function_name(lines, &die);
		*vec_add(frames) = frame;
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			break;
		frame = calling_line(lines, unit, &die);
	}
}
