/*
 * Asking each of libc's 4,000 units for its code takes longer than a short program runs. So only
 * those are asked that .debug_aranges leaves out, as it does all of clang's and Go's.
 */
#include "lib/symbols/unit_map.h"

#include "lib/base/cursor.h"
#include "lib/symbols/image.h"

#define ARANGES_VERSION 2

struct unit {
	Dwarf_Off start, entry;
	bool is_listed;
	Dwarf_Die die; /* zeroes until it is needed */
};

/* One unit's part of .debug_aranges, in the 32-bit format and with 64-bit addresses. */
static void read_set(struct unit_map *units, struct cursor in)
{
	uint16_t version = cursor_u16(&in);
	Dwarf_Off start = cursor_u32(&in);
	uint8_t address_size = cursor_u8(&in), segment_size = cursor_u8(&in);
	size_t count = count_upto(&units->all, .start, start);

	cursor_u32(&in); /* padding */
	if (in.overrun || version != ARANGES_VERSION || address_size != sizeof(uint64_t) ||
	    segment_size || !count || units->all.at[count - 1].start != start)
		return;
	units->all.at[count - 1].is_listed = true;
	while (in.left) {
		uint64_t address = cursor_u64(&in), end = address + cursor_u64(&in);

		if (address > DROPPED_MAX && address < end)
			*vec_add(&units->extents) =
				(struct extent){ address, end, count - 1, SCOPE_NONE };
	}
}

static void read_aranges(struct unit_map *units)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(
		image_section_named(dwarf_getelf(units->dwarf), ".debug_aranges", &header), NULL);

	if (!data || !data->d_buf || (header.sh_flags & SHF_COMPRESSED))
		return;
	for (struct cursor in = cursor_over(data->d_buf, data->d_size); in.left;) {
		uint32_t size = cursor_u32(&in);
		const void *set = cursor_take(&in, size);

		if (set)
			read_set(units, cursor_over(set, size));
	}
}

static Dwarf_Die *die_of(struct unit_map *units, struct unit *unit)
{
	return unit->die.addr ? &unit->die : dwarf_offdie(units->dwarf, unit->entry, &unit->die);
}

void unit_map_read(struct unit_map *units, Dwarf *dwarf)
{
	size_t header_size;

	*units = (struct unit_map){ .dwarf = dwarf };
	for (Dwarf_Off at = 0, next; dwarf_next_unit(dwarf, at, &next, &header_size, NULL, NULL,
						     NULL, NULL, NULL, NULL) == 0;
	     at = next)
		*vec_add(&units->all) = (struct unit){ .start = at, .entry = at + header_size };
	read_aranges(units);
	vec_each(unit, &units->all)
		if (!unit->is_listed && die_of(units, unit))
			extents_add(&units->extents, &unit->die, unit - units->all.at);
	extents_settle(&units->extents);
}

void unit_map_free(struct unit_map *units)
{
	vec_free(&units->all);
	vec_free(&units->extents);
}

Dwarf_Die *unit_map_find(struct unit_map *units, uint64_t address)
{
	uint32_t first, ignored;

	/* Of several units with the same inline function, the linker kept the first's. */
	return extents_find(&units->extents, address, &first, &ignored)
		       ? die_of(units, &units->all.at[first])
		       : NULL;
}
