#include "lib/symbols/lines.h"

#include <dwarf.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/line_rows.h"
#include "lib/symbols/scopes.h"
#include "lib/symbols/source.h"
#include "lib/symbols/unit_map.h"

/* Bounds the scopes and references that make one name, which a crafted file could make endless. */
#define NAME_STEPS_MAX 64

struct lines {
	struct unit_map units;
	struct index *scopes;    /* by Dwarf_CU */
	struct index *outlines;  /* likewise */
	struct index *functions; /* the scopes of each, by entry */
	struct index *names;     /* by entry */
	struct line_sections sections;
	struct index *tables; /* of lines, by Dwarf_CU */
};

struct lines *lines_new(Dwarf *dwarf)
{
	struct lines *lines = NEW(struct lines);

	unit_map_read(&lines->units, dwarf);
	lines->sections = line_sections_find(dwarf);
	return lines;
}

static void free_scopes(void *scopes)
{
	scopes_free(scopes);
}

static void free_table(void *table)
{
	line_rows_free(table);
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	unit_map_free(&lines->units);
	index_free(&lines->outlines, free_scopes);
	index_free(&lines->functions, free_scopes);
	index_free(&lines->scopes, free_scopes);
	index_free(&lines->names, free);
	index_free(&lines->tables, free_table);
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
		*slot = scopes_read(type == DW_UT_skeleton && split.addr ? &split : &unit,
				    SCOPES_ALL);
	}
	return *slot;
}

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/*
 * In C nearly every function is a child of its unit, and then no other need be read. NULL for the
 * rest.
 */
static const struct scopes *scopes_of_function(struct lines *lines, Dwarf_Die *unit,
					       uint64_t address)
{
	void **slot = index_pair_slot(&lines->outlines, unit->cu, NULL);
	const struct scopes *outline = *slot = *slot ?: scopes_read(unit, SCOPES_OUTLINE);
	uint32_t ignored, scope;

	if (!extents_find(&outline->extents, address, &ignored, &scope))
		return NULL;

	Dwarf_Die function = scopes_die(outline, scope);

	slot = index_pair_slot(&lines->functions, function.addr, NULL);
	return *slot = *slot ?: scopes_read(&function, SCOPES_ALL);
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

static const char *function_name(struct lines *lines, Dwarf_Die *die, bool has_plain_names)
{
	const char *linked = linked_name(die);

	if (linked || has_plain_names)
		return linked ?: dwarf_diename(die) ?: "";

	void **slot = index_pair_slot(&lines->names, die->addr, NULL);

	if (!*slot)
		*slot = qualified_name(lines, *die);
	return *slot;
}

static struct line_rows *table_of(struct lines *lines, Dwarf_Die *unit)
{
	void **slot = index_pair_slot(&lines->tables, unit->cu, NULL);

	return *slot = *slot ?: line_rows_read(&lines->sections, unit);
}

static struct source_frame own_line(struct line_rows *table, uint64_t address)
{
	uint32_t file, line;

	return line_rows_find(table, address, &file, &line)
		       ? (struct source_frame){ "", line_rows_path(table, file), line }
		       : (struct source_frame){ "", "", 0 };
}

static struct source_frame calling_line(struct line_rows *table, Dwarf_Die *call)
{
	Dwarf_Word file = UINT64_MAX, number = 0;
	Dwarf_Attribute attribute;

	dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file);
	dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number);
	return (struct source_frame){ "", line_rows_path(table, file), number };
}

void lines_find(struct lines *lines, uint64_t address, frame_list *frames)
{
	Dwarf_Die *unit = unit_map_find(&lines->units, address);
	uint32_t scope, ignored;

	if (!unit)
		return;

	bool in_c = is_c(unit);
	const struct scopes *scopes =
		(in_c ? scopes_of_function(lines, unit, address) : NULL) ?: scopes_of(lines, unit);
	struct line_rows *table = table_of(lines, unit);
	struct source_frame frame = own_line(table, address);

	if (!extents_find(&scopes->extents, address, &ignored, &scope)) {
		if (*frame.file)
			*vec_add(frames) = frame;
		return;
	}
	for (; scope != SCOPE_NONE; scope = scopes->all.at[scope].parent) {
		Dwarf_Die die = scopes_die(scopes, scope);

		frame.function = function_name(lines, &die, in_c);
		*vec_add(frames) = frame;
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			break;
		frame = calling_line(table, &die);
	}
}
