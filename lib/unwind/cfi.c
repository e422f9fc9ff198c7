#include "lib/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"

#define FORMAT_MASK 0x0f
#define OPERAND_MASK 0x3f /* of the three instructions that hold one */
#define CIES_KEPT 31      /* a linker merges equal ones, so a file has few */
#define REMEMBERED_MAX 4  /* compilers nest none */

enum place {
	PLACE_SAME,
	PLACE_SLOT,
	PLACE_UNDEFINED,
	PLACE_OTHER,
};

struct column {
	enum place place;
	int64_t slot;
};

struct row {
	uint64_t cfa_register; /* REGISTER_COUNT if the CFA is an expression */
	int64_t cfa_offset;
	struct column returns, fp, sp;
};

struct cie {
	bool usable, has_data, is_signal;
	uint8_t encoding;
	uint64_t offset, code_factor, data_factor;
	struct row first;
};

struct fde {
	struct extent function;
	const struct cie *cie;
	struct cursor program;
};

struct entry {
	uint64_t start, offset;
};

struct cfi {
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
	struct section table;      /* .eh_frame_hdr's, whose values count from its `address` */
	VEC(struct entry) entries; /* if there is none */
	struct cie cies[CIES_KEPT];
};

/* A pair of the table in .eh_frame_hdr. */
struct pair {
	int32_t start, entry;
};

/* Linkers use only the formats of fixed size, absolute or counted from `here`. */
static uint64_t take_address(struct cursor *in, uint8_t encoding, uint64_t here)
{
	uint64_t base = (encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel ? here : 0;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_udata4:
		return base + cursor_u32(in);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(in);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(in);
	default:
		in->overrun = true;
		return 0;
	}
}

/* Runs a CIE's or an FDE's instructions. */
struct machine {
	const struct cie *cie;
	struct cursor in;
	uint64_t location, wanted;
	struct row row, remembered[REMEMBERED_MAX];
	size_t depth;
};

static struct column *column_of(struct row *row, uint64_t number)
{
	return number == REGISTER_RETURN ? &row->returns
	       : number == REGISTER_FP   ? &row->fp
	       : number == REGISTER_SP   ? &row->sp
					 : NULL;
}

static void set_place(struct machine *m, uint64_t number, enum place place, int64_t slot)
{
	struct column *column = column_of(&m->row, number);

	if (column)
		*column = (struct column){ place, slot };
}

static void restore_place(struct machine *m, uint64_t number)
{
	struct row first = m->cie->first;
	const struct column *column = column_of(&first, number);

	if (column)
		set_place(m, number, column->place, column->slot);
}

static int64_t take_factored(struct machine *m, bool is_signed)
{
	return (int64_t)(cursor_leb(&m->in, is_signed) * m->cie->data_factor);
}

/* The instructions whose first operand is a register. False for any other. */
static bool run_for_register(struct machine *m, uint8_t code)
{
	uint64_t number = cursor_leb(&m->in, false);

	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_place(m, number, PLACE_SLOT, take_factored(m, code != DW_CFA_offset_extended));
		return true;
	case DW_CFA_restore_extended:
		restore_place(m, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_place(m, number, code == DW_CFA_undefined ? PLACE_UNDEFINED : PLACE_SAME, 0);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_leb(&m->in, false);
		set_place(m, number, PLACE_OTHER, 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_take(&m->in, cursor_leb(&m->in, false));
		set_place(m, number, PLACE_OTHER, 0);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		m->row.cfa_register = number;
		m->row.cfa_offset = code == DW_CFA_def_cfa ? (int64_t)cursor_leb(&m->in, false)
							   : take_factored(m, true);
		return true;
	case DW_CFA_def_cfa_register:
		m->row.cfa_register = number;
		return true;
	default:
		return false;
	}
}

/*
 * A PLT's is sp + 8, and 8 more once an entry has pushed. It is worth knowing by sight: in a file
 * that gold has linked, libdw reads every FDE before it gives a row.
 */
static void define_by_expression(struct machine *m)
{
	static const uint8_t before[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const uint8_t after[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	uint64_t size = cursor_leb(&m->in, false);
	const uint8_t *bytes = cursor_take(&m->in, size);

	m->row.cfa_register = REGISTER_COUNT;
	if (!bytes || size != sizeof(before) + 1 + sizeof(after) ||
	    memcmp(bytes, before, sizeof(before)) != 0 ||
	    memcmp(bytes + sizeof(before) + 1, after, sizeof(after)) != 0)
		return;

	unsigned pushed_at = bytes[sizeof(before)] - DW_OP_lit0;

	m->row.cfa_register = 7;
	m->row.cfa_offset = m->wanted % 16 >= pushed_at ? 16 : 8;
}

static bool advance(struct machine *m, uint64_t units)
{
	m->location += units * m->cie->code_factor;
	return true;
}

static bool run_one(struct machine *m, uint8_t code)
{
	switch (code & ~OPERAND_MASK ?: code) {
	case DW_CFA_advance_loc:
		return advance(m, code & OPERAND_MASK);
	case DW_CFA_advance_loc1:
		return advance(m, cursor_u8(&m->in));
	case DW_CFA_advance_loc2:
		return advance(m, cursor_u16(&m->in));
	case DW_CFA_advance_loc4:
		return advance(m, cursor_u32(&m->in));
	case DW_CFA_offset:
		set_place(m, code & OPERAND_MASK, PLACE_SLOT, take_factored(m, false));
		return true;
	case DW_CFA_restore:
		restore_place(m, code & OPERAND_MASK);
		return true;
	case DW_CFA_def_cfa_offset:
		m->row.cfa_offset = (int64_t)cursor_leb(&m->in, false);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		m->row.cfa_offset = take_factored(m, true);
		return true;
	case DW_CFA_def_cfa_expression:
		define_by_expression(m);
		return true;
	case DW_CFA_remember_state:
		if (m->depth == REMEMBERED_MAX)
			return false;
		m->remembered[m->depth++] = m->row;
		return true;
	case DW_CFA_restore_state:
		if (!m->depth)
			return false;
		m->row = m->remembered[--m->depth];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_leb(&m->in, false);
		return true;
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped of its signature */
		return true;
	default:
		return run_for_register(m, code);
	}
}

/* Takes `row` from where it holds, at `start`, to `address`. False if that needs libdw. */
static bool run(const struct cie *cie, struct cursor program, uint64_t start, uint64_t address,
		struct row *row)
{
	struct machine m;

	m.cie = cie;
	m.in = program;
	m.location = start;
	m.wanted = address;
	m.row = *row;
	m.depth = 0;
	while (m.in.left && m.location <= address)
		if (!run_one(&m, cursor_u8(&m.in)))
			return false;
	*row = m.row;
	return !m.in.overrun;
}

/* Returns the offset of the next entry, or 0 if there is none at `offset`. */
static uint64_t read_entry(struct cfi *cfi, uint64_t offset, Dwarf_CFI_Entry *entry)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Dwarf_Off next;

	if (offset >= cfi->data.d_size ||
	    dwarf_next_cfi(ident, &cfi->data, cfi->is_eh_frame, offset, &next, entry) != 0)
		return 0;
	return next;
}

static bool read_augmentation(struct cie *cie, const Dwarf_CIE *raw)
{
	struct cursor in = cursor_over(raw->augmentation_data, raw->augmentation_data_size);

	for (const char *letter = raw->augmentation; *letter && !in.overrun; letter++) {
		uint8_t encoding = strchr("LPR", *letter) ? cursor_u8(&in) : 0;

		cie->has_data |= *letter == 'z';
		cie->is_signal |= *letter == 'S';
		if (*letter == 'P')
			take_address(&in, encoding, 0);
		if (*letter == 'R')
			cie->encoding = encoding;
	}
	return !in.overrun;
}

/* Lasts until the next call. NULL if it is malformed. */
static const struct cie *find_cie(struct cfi *cfi, uint64_t offset)
{
	struct cie *cie = &cfi->cies[offset % CIES_KEPT];
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *raw = &entry.cie;

	if (cie->usable && cie->offset == offset)
		return cie;
	if (!read_entry(cfi, offset, &entry) || !dwarf_cfi_cie_p(&entry) ||
	    raw->initial_instructions > raw->initial_instructions_end)
		return NULL;
	*cie = (struct cie){ .offset = offset,
			     .code_factor = raw->code_alignment_factor,
			     .data_factor = raw->data_alignment_factor,
			     .first.cfa_register = REGISTER_COUNT };

	struct cursor program =
		cursor_over(raw->initial_instructions,
			    raw->initial_instructions_end - raw->initial_instructions);

	cie->usable = read_augmentation(cie, raw) && run(cie, program, 0, 0, &cie->first);
	if (raw->return_address_register != REGISTER_RETURN)
		cie->first.sp.place = PLACE_OTHER; /* which leaves every row to libdw */
	return cie->usable ? cie : NULL;
}

static bool read_fde(struct cfi *cfi, const Dwarf_CFI_Entry *entry, struct fde *fde)
{
	const Dwarf_FDE *raw = &entry->fde;

	fde->cie = dwarf_cfi_cie_p(entry) ? NULL : find_cie(cfi, raw->CIE_pointer);
	if (!fde->cie || raw->start > raw->end)
		return false;

	struct cursor in = cursor_over(raw->start, raw->end - raw->start);
	uint64_t here = cfi->address + (raw->start - (const uint8_t *)cfi->data.d_buf);

	fde->function.start = take_address(&in, fde->cie->encoding, here);
	fde->function.end = fde->function.start + take_address(&in, fde->cie->encoding, 0);
	if (fde->cie->has_data)
		cursor_take(&in, cursor_leb(&in, false));
	fde->program = in;
	return !in.overrun;
}

static int earlier_entry(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->start, ((const struct entry *)b)->start);
}

/* A function that the linker discarded keeps its entry in .debug_frame, at address 0. */
static void sort_entries(struct cfi *cfi)
{
	Dwarf_CFI_Entry entry;
	struct fde fde;

	for (uint64_t at = 0, next; (next = read_entry(cfi, at, &entry)) > at; at = next)
		if (read_fde(cfi, &entry, &fde) && fde.function.start &&
		    fde.function.start < fde.function.end)
			*vec_add(&cfi->entries) = (struct entry){ fde.function.start, at };
	vec_sort(&cfi->entries, earlier_entry);
}

/* Returns the address of .eh_frame, or 0. Sets `table` if it is in the one form that is in use. */
static uint64_t read_header(struct section header, struct section *table)
{
	struct cursor in = cursor_over(header.bytes, header.size);
	struct {
		uint8_t version, frames_encoding, count_encoding, table_encoding;
	} head;

	cursor_copy(&in, &head, sizeof(head));

	uint64_t frames = take_address(&in, head.frames_encoding, header.address + sizeof(head));

	if (in.overrun || head.version != 1)
		return 0;

	uint64_t count = take_address(&in, head.count_encoding, 0);

	if (!in.overrun && head.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= in.left / sizeof(struct pair))
		*table = (struct section){ in.at, count * sizeof(struct pair), header.address };
	return frames;
}

uint64_t cfi_frames_address(struct section header)
{
	struct section table;

	return read_header(header, &table);
}

struct cfi *cfi_new(struct section frames, struct section header, bool is_eh_frame)
{
	struct cfi *cfi = NEW(struct cfi);

	cfi->data = (Elf_Data){ .d_buf = (void *)frames.bytes, .d_size = frames.size };
	cfi->address = frames.address;
	cfi->is_eh_frame = is_eh_frame;
	read_header(header, &cfi->table);
	if (!cfi->table.size)
		sort_entries(cfi);
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (cfi)
		vec_free(&cfi->entries);
	free(cfi);
}

static struct pair pair_at(const struct cfi *cfi, size_t index)
{
	struct pair pair;

	memcpy(&pair, cfi->table.bytes + index * sizeof(pair), sizeof(pair));
	return pair;
}

/* The offset of the last entry that starts at or before the address; past the end if none does. */
static uint64_t search(const struct cfi *cfi, uint64_t address)
{
	size_t low = 0, count = cfi->table.size / sizeof(struct pair);
	int64_t wanted = (int64_t)(address - cfi->table.address);

	if (!count) {
		low = count_upto(&cfi->entries, .start, address);
		return low ? cfi->entries.at[low - 1].offset : UINT64_MAX;
	}
	for (size_t half; (half = count / 2); count -= half) {
		/* The table is rarely in the cache, so both next steps are fetched ahead. */
		__builtin_prefetch(cfi->table.bytes + (low + half / 2) * sizeof(struct pair));
		__builtin_prefetch(cfi->table.bytes +
				   (low + half + half / 2) * sizeof(struct pair));
		low += pair_at(cfi, low + half).start <= wanted ? half : 0;
	}
	return cfi->table.address + pair_at(cfi, low).entry - cfi->address;
}

static bool find_fde(struct cfi *cfi, uint64_t address, struct fde *fde)
{
	Dwarf_CFI_Entry entry;

	return cfi && read_entry(cfi, search(cfi, address), &entry) && read_fde(cfi, &entry, fde) &&
	       fde->function.start <= address && address < fde->function.end;
}

bool cfi_function(struct cfi *cfi, uint64_t address, struct extent *function)
{
	struct fde fde;

	if (!find_fde(cfi, address, &fde))
		return false;
	*function = fde.function;
	return true;
}

static bool fits_rule(struct column column, bool may_stay)
{
	if (column.place == PLACE_SLOT)
		return column.slot && column.slot == (int32_t)column.slot;
	return column.place == PLACE_SAME && may_stay;
}

static struct rule rule_of(const struct row *row)
{
	if (row->returns.place == PLACE_UNDEFINED)
		return (struct rule){ .kind = RULE_ROOT };
	if ((row->cfa_register != REGISTER_SP && row->cfa_register != REGISTER_FP) ||
	    row->cfa_offset != (int32_t)row->cfa_offset || row->sp.place != PLACE_SAME ||
	    !fits_rule(row->returns, HAS_LINK_REGISTER) || !fits_rule(row->fp, true))
		return (struct rule){ .kind = RULE_GENERAL };
	return (struct rule){ .kind = row->cfa_register == REGISTER_SP ? RULE_FROM_SP
								       : RULE_FROM_FP,
			      .cfa = (int32_t)row->cfa_offset,
			      .return_slot = (int32_t)row->returns.slot,
			      .fp_slot = (int32_t)row->fp.slot };
}

bool cfi_rule(struct cfi *cfi, uint64_t address, struct rule *rule)
{
	struct fde fde;

	if (!find_fde(cfi, address, &fde))
		return false;

	struct row row = fde.cie->first;

	if (!fde.cie->is_signal && run(fde.cie, fde.program, fde.function.start, address, &row))
		*rule = rule_of(&row);
	else
		*rule = (struct rule){ .kind = RULE_GENERAL };
	return true;
}
