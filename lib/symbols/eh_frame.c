/* The bounds of functions from unwind information, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/hashmap.h"
#include "lib/symbols/image.h"

#define FORMAT_MASK 0x0f
#define AUGMENTATION_MAX 8

/* A row of .eh_frame_hdr, as distances from that section. */
struct row {
	int32_t start, entry;
};

struct eh_frame {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
	Dwarf_Off cie; /* the last one read */
	uint8_t encoding;

	uint64_t table_address;
	struct {
		const struct row *at;
		size_t n;
	} table;
	struct index *known; /* ranges, by row */
	range_list all;      /* if there is no table */
};

/* Linkers use only the formats of fixed size. */
static uint64_t take_value(const struct eh_frame *frames, struct cursor *in, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return frames->ident[EI_CLASS] == ELFCLASS32 ? cursor_u32(in) : cursor_u64(in);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		in->overrun = true;
		return 0;
	}
}

/* How the FDEs of a CIE encode addresses; DW_EH_PE_omit if that cannot be told. */
static uint8_t address_encoding(const struct eh_frame *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint8_t byte;

	if (dwarf_next_cfi(frames->ident, frames->data, true, offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;

	const char *letters = entry.cie.augmentation;
	struct cursor in =
		cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);

	for (size_t i = 0; i < AUGMENTATION_MAX && letters[i]; i++) {
		if (!strchr("LPR", letters[i]))
			continue;
		cursor_copy(&in, &byte, 1);
		if (letters[i] == 'P')
			take_value(frames, &in, byte);
		if (letters[i] == 'R')
			return in.overrun ? DW_EH_PE_omit : byte;
	}
	return DW_EH_PE_absptr;
}

/* An empty range if the entry is no function's. */
static struct range read_entry(struct eh_frame *frames, const Dwarf_CFI_Entry *entry)
{
	const Dwarf_FDE *fde = &entry->fde;

	if (dwarf_cfi_cie_p(entry) || fde->CIE_pointer >= frames->data->d_size)
		return (struct range){ 0 };
	if (fde->CIE_pointer != frames->cie) {
		frames->cie = fde->CIE_pointer;
		frames->encoding = address_encoding(frames, frames->cie);
	}

	struct cursor in = cursor_over(fde->start, fde->end - fde->start);
	uint64_t start = take_value(frames, &in, frames->encoding);
	uint64_t size = take_value(frames, &in, frames->encoding);
	int base = frames->encoding & ~FORMAT_MASK;

	if (base == DW_EH_PE_pcrel)
		start += frames->address + (fde->start - (const uint8_t *)frames->data->d_buf);
	if (in.overrun || (base && base != DW_EH_PE_pcrel) || start + size <= start)
		return (struct range){ 0 };
	return (struct range){ .start = start, .end = start + size };
}

static void read_all(struct eh_frame *frames)
{
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next;
	     dwarf_next_cfi(frames->ident, frames->data, true, at, &next, &entry) == 0; at = next) {
		struct range range = read_entry(frames, &entry);

		if (range.end)
			*vec_add(&frames->all) = range;
	}
	ranges_settle(&frames->all);
}

/* Every linker writes the table in one way. */
static void find_table(struct eh_frame *frames, Elf *elf)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Shdr header;
	const Elf_Data *data =
		elf_rawdata(image_section_named(elf, ".eh_frame_hdr", &header), NULL);
	uint8_t formats[sizeof(usual)];

	if (!data || !data->d_buf || (uintptr_t)data->d_buf % _Alignof(struct row))
		return;

	struct cursor in = cursor_over(data->d_buf, data->d_size);

	cursor_copy(&in, formats, sizeof(formats));
	cursor_u32(&in); /* where .eh_frame is */

	size_t count = cursor_u32(&in);

	frames->table_address = header.sh_addr;
	frames->table.at = cursor_take(&in, count * sizeof(struct row));
	frames->table.n = in.overrun || memcmp(formats, usual, sizeof(usual)) != 0 ? 0 : count;
}

struct eh_frame *eh_frame_open(Elf *elf)
{
	struct eh_frame *frames = NEW(struct eh_frame);
	GElf_Shdr header;

	frames->ident = (const unsigned char *)elf_getident(elf, NULL);
	frames->data = elf_rawdata(image_section_named(elf, ".eh_frame", &header), NULL);
	frames->cie = -1;
	if (!frames->ident || !frames->data || !frames->data->d_buf)
		return frames;
	frames->address = header.sh_addr;
	find_table(frames, elf);
	if (!frames->table.n)
		read_all(frames);
	return frames;
}

static struct range *range_of_row(struct eh_frame *frames, size_t row)
{
	void **slot = index_slot(&frames->known, &row, sizeof(row));
	uint64_t at = frames->table_address + frames->table.at[row].entry - frames->address;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (*slot)
		return *slot;

	struct range *range = *slot = NEW(struct range);

	if (at < frames->data->d_size &&
	    dwarf_next_cfi(frames->ident, frames->data, true, at, &next, &entry) == 0)
		*range = read_entry(frames, &entry);
	return range;
}

struct place eh_frame_place(struct eh_frame *frames, uint64_t address)
{
	if (!frames->table.n)
		return ranges_place(&frames->all, address);

	size_t count =
		count_upto(&frames->table, .start, (int64_t)(address - frames->table_address));
	uint64_t next = count < frames->table.n
				? frames->table_address + frames->table.at[count].start
				: UINT64_MAX;
	struct range *last = count ? range_of_row(frames, count - 1) : NULL;

	/* An empty function starts where the next does, and may be listed after it. */
	if (count > 1 && !last->end)
		last = range_of_row(frames, count - 2);
	if (next <= address || (last && last->start > address))
		return (struct place){ NULL, 0, UINT64_MAX };
	if (last && address < last->end)
		return (struct place){ last, last->start, MIN(last->end, next) };
	return (struct place){ NULL, last ? last->end : 0, next };
}

static void free_range(void *range)
{
	free(((struct range *)range)->shown);
	free(range);
}

void eh_frame_close(struct eh_frame *frames)
{
	if (!frames)
		return;
	index_free(&frames->known, free_range);
	ranges_free(&frames->all);
	free(frames);
}
