#include "lib/symbols/line_rows.h"

#include <dwarf.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/symbols/image.h"
#include "lib/symbols/scopes.h"

#define LONG_FORMAT UINT32_MAX /* in place of a length: this and all offsets have 64 bits */
#define LAST_OPCODE 255
#define MARK_SPACING 256 /* bytes of the program, which each lookup may have to run again */

/* A folder or a file. */
struct entry {
	const char *name;
	uint64_t folder;
	char *path; /* made on first use */
};

typedef VEC(struct entry) entry_list;

struct row {
	uint64_t address;
	uint32_t file, line;
};

/* A row, and the program after it. */
struct mark {
	struct row row;
	struct cursor rest;
};

struct header {
	const struct line_sections *sections;
	bool is_long;
	uint16_t version;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* from opcode 1 on */
};

struct line_rows {
	struct header header;
	const char *unit_folder;
	entry_list folders, files;
	VEC(struct mark) marks;
	VEC(size_t) firsts; /* the first mark of each sequence of rows, and the end of the last */
	extent_list sequences; /* each is owned by its place in `firsts` */
};

static struct cursor find_section(Dwarf *dwarf, const char *name, const char *packed_name)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;
	/* libdw has inflated it in place. */
	const Elf_Data *data =
		elf_getdata(image_section_named(elf, name, &header)
				    ?: image_section_named(elf, packed_name, &header),
			    NULL);

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

struct line_sections line_sections_find(Dwarf *dwarf)
{
	return (struct line_sections){ dwarf, find_section(dwarf, ".debug_line", ".zdebug_line"),
				       find_section(dwarf, ".debug_line_str", ".zdebug_line_str") };
}

static uint64_t take_offset(struct cursor *in, bool is_long)
{
	return is_long ? cursor_u64(in) : cursor_u32(in);
}

static struct cursor take_part(struct cursor *in, uint64_t size)
{
	const void *bytes = cursor_take(in, size);

	return cursor_over(bytes, bytes ? size : 0);
}

static const char *string_at(struct cursor strings, uint64_t offset)
{
	if (offset >= strings.left)
		return NULL;
	cursor_take(&strings, offset);
	return cursor_string(&strings);
}

/* Gives a string or a number, as the form has it. Every form takes at least a byte. */
static struct entry take_field(const struct header *h, struct cursor *in, uint64_t form)
{
	Dwarf *dwarf = h->sections->dwarf;

	switch (form) {
	case DW_FORM_string:
		return (struct entry){ .name = cursor_string(in) };
	case DW_FORM_line_strp:
		return (struct entry){ .name = string_at(h->sections->strings,
							 take_offset(in, h->is_long)) };
	case DW_FORM_strp:
		return (struct entry){ .name = dwarf_getstring(dwarf, take_offset(in, h->is_long),
							       NULL) };
	case DW_FORM_udata:
		return (struct entry){ .folder = cursor_leb(in, false) };
	case DW_FORM_data1:
		return (struct entry){ .folder = cursor_u8(in) };
	case DW_FORM_data2:
		return (struct entry){ .folder = cursor_u16(in) };
	case DW_FORM_data4:
		return (struct entry){ .folder = cursor_u32(in) };
	case DW_FORM_data16:
		cursor_u64(in);
		/* fall through */
	case DW_FORM_data8:
		return (struct entry){ .folder = cursor_u64(in) };
	case DW_FORM_block:
		cursor_take(in, cursor_leb(in, false));
		return (struct entry){ 0 };
	default:
		in->overrun = true;
		return (struct entry){ 0 };
	}
}

/* Version 5 begins each list with the meaning and form of its entries' fields. */
static void take_described(const struct header *h, struct cursor *in, entry_list *list)
{
	unsigned fields = cursor_u8(in);
	const struct cursor formats = *in;

	for (unsigned i = 0; i < 2 * fields; i++)
		cursor_leb(in, false);
	for (uint64_t count = cursor_leb(in, false); count && fields && !in->overrun; count--) {
		struct cursor format = formats;
		struct entry entry = { 0 };

		for (unsigned i = 0; i < fields; i++) {
			uint64_t meaning = cursor_leb(&format, false);
			struct entry field = take_field(h, in, cursor_leb(&format, false));

			entry.name = meaning == DW_LNCT_path ? field.name : entry.name;
			entry.folder =
				meaning == DW_LNCT_directory_index ? field.folder : entry.folder;
		}
		if (!in->overrun)
			*vec_add(list) = entry;
	}
}

/* Before version 5, each list counts from 1 and ends in an empty name. */
static void take_plain(struct cursor *in, struct line_rows *table)
{
	vec_add(&table->folders)->name = table->unit_folder;
	vec_add(&table->files);
	for (const char *name; *(name = cursor_string(in));)
		vec_add(&table->folders)->name = name;
	for (const char *name; *(name = cursor_string(in));) {
		*vec_add(&table->files) = (struct entry){ name, cursor_leb(in, false), NULL };
		cursor_leb(in, false); /* its time */
		cursor_leb(in, false); /* and its size */
	}
}

/* Leaves `in` at the program. False if that cannot be run. */
static bool take_header(struct cursor *in, struct header *h, struct line_rows *table)
{
	h->version = cursor_u16(in);
	if (h->version < 2 || h->version > 5)
		return false;
	if (h->version == 5)
		cursor_u16(in); /* the sizes of an address and a segment */

	struct cursor head = take_part(in, take_offset(in, h->is_long));

	h->instruction_size = cursor_u8(&head);
	cursor_take(&head, h->version >= 4 ? 2 : 1); /* VLIW's operations, and is_stmt */
	h->line_base = (int8_t)cursor_u8(&head);
	h->line_range = cursor_u8(&head);
	h->opcode_base = cursor_u8(&head);
	h->operand_counts = cursor_take(&head, h->opcode_base - 1UL);
	if (head.overrun || !h->line_range)
		return false;
	if (h->version < 5) {
		take_plain(&head, table);
	} else {
		take_described(h, &head, &table->folders);
		take_described(h, &head, &table->files);
	}
	return true;
}

static void run_standard(const struct header *h, struct cursor *in, uint8_t opcode,
			 struct row *state)
{
	switch (opcode) {
	case DW_LNS_advance_pc:
		state->address += cursor_leb(in, false) * h->instruction_size;
		break;
	case DW_LNS_advance_line:
		state->line += cursor_leb(in, true);
		break;
	case DW_LNS_set_file:
		state->file = cursor_leb(in, false);
		break;
	case DW_LNS_const_add_pc:
		state->address += (uint64_t)(LAST_OPCODE - h->opcode_base) / h->line_range *
				  h->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += cursor_u16(in);
		break;
	default:
		for (unsigned i = 0; i < h->operand_counts[opcode - 1] && in->left; i++)
			cursor_leb(in, false);
	}
}

enum outcome {
	OUTCOME_ROW,
	OUTCOME_END, /* of a sequence, at the row's address */
	OUTCOME_NOTHING,
};

/* Runs the program on to its next row. */
static inline enum outcome advance(const struct header *h, struct mark *at)
{
	while (at->rest.left) {
		uint8_t opcode = cursor_u8(&at->rest);

		if (opcode >= h->opcode_base) {
			unsigned steps = opcode - h->opcode_base;

			at->row.address += (uint64_t)(steps / h->line_range) * h->instruction_size;
			at->row.line += h->line_base + steps % h->line_range;
			return OUTCOME_ROW;
		}
		if (opcode == DW_LNS_copy)
			return OUTCOME_ROW;
		if (opcode) {
			run_standard(h, &at->rest, opcode, &at->row);
			continue;
		}

		struct cursor extended = take_part(&at->rest, cursor_leb(&at->rest, false));

		opcode = cursor_u8(&extended);
		if (opcode == DW_LNE_end_sequence)
			return OUTCOME_END;
		if (opcode == DW_LNE_set_address)
			at->row.address = take_offset(&extended, extended.left >= sizeof(uint64_t));
	}
	return OUTCOME_NOTHING;
}

/* Leaves out a sequence whose code the linker dropped. False once there are no more. */
static bool mark_sequence(struct line_rows *table, struct cursor *program)
{
	struct mark at = { { .file = 1, .line = 1 }, *program };
	size_t first = table->marks.n, due = SIZE_MAX;
	enum outcome outcome;

	while ((outcome = advance(&table->header, &at)) == OUTCOME_ROW) {
		if (at.rest.left < due) {
			*vec_add(&table->marks) = at;
			due = at.rest.left - MIN(at.rest.left, MARK_SPACING);
		}
	}
	*program = at.rest;

	uint64_t start = table->marks.n > first ? table->marks.at[first].row.address : 0;

	if (outcome == OUTCOME_END && start > DROPPED_MAX && start < at.row.address) {
		*vec_add(&table->sequences) =
			(struct extent){ start, at.row.address, table->firsts.n, SCOPE_NONE };
		*vec_add(&table->firsts) = first;
	} else {
		table->marks.n = first;
	}
	return outcome == OUTCOME_END;
}

struct line_rows *line_rows_read(const struct line_sections *sections, Dwarf_Die *unit)
{
	struct line_rows *table = NEW(struct line_rows);
	struct cursor in = sections->programs;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	table->unit_folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
	    offset >= in.left)
		return table;
	cursor_take(&in, offset);

	uint64_t size = cursor_u32(&in);

	table->header = (struct header){ .sections = sections, .is_long = size == LONG_FORMAT };
	in = take_part(&in, table->header.is_long ? cursor_u64(&in) : size);
	if (!take_header(&in, &table->header, table))
		return table;
	while (mark_sequence(table, &in))
		continue;
	*vec_add(&table->firsts) = table->marks.n;
	extents_settle(&table->sequences);
	return table;
}

void line_rows_free(struct line_rows *table)
{
	vec_each(file, &table->files)
		free(file->path);
	vec_free(&table->files);
	vec_free(&table->folders);
	vec_free(&table->marks);
	vec_free(&table->firsts);
	vec_free(&table->sequences);
	free(table);
}

bool line_rows_find(const struct line_rows *table, uint64_t address, uint32_t *file, uint32_t *line)
{
	uint32_t ignored, sequence;

	if (!extents_find(&table->sequences, address, &ignored, &sequence))
		return false;

	const size_t *bounds = &table->firsts.at[sequence];
	struct {
		const struct mark *at;
		size_t n;
	} marks = { table->marks.at + bounds[0], bounds[1] - bounds[0] };
	size_t count = count_upto(&marks, .row.address, address);

	if (!count)
		return false;

	struct mark at = marks.at[count - 1];

	/* Of the rows for one address, the last counts. */
	do {
		*file = at.row.file;
		*line = at.row.line;
	} while (advance(&table->header, &at) == OUTCOME_ROW && at.row.address <= address);
	return true;
}

const char *line_rows_path(struct line_rows *table, uint64_t file)
{
	struct entry *entry = file < table->files.n ? &table->files.at[file] : NULL;

	if (!entry || !entry->name)
		return "";
	if (entry->path)
		return entry->path;

	const char *folder = *entry->name != '/' && entry->folder < table->folders.n
				     ? table->folders.at[entry->folder].name
				     : NULL;
	CLEANUP(freep) char *joined = folder ? mem_format("%s/%s", folder, entry->name) : NULL;

	return entry->path = source_path(table->unit_folder ?: "", joined ?: entry->name);
}
