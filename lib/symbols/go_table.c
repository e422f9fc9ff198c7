/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package. */
#include "lib/symbols/go_table.h"

#include "lib/base/cursor.h"
#include "lib/base/util.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2
#define DEPTH_MAX 256 /* a crafted tree could be a circle */

/* Words of the module's data. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_WORDS 48

struct header {
	uint32_t magic;
	uint8_t padding[2], quantum, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions; /* offsets from the header */
};

struct function {
	uint32_t entry, name, arguments, defer_return, stack_values, file_values, line_values;
	uint32_t value_count, unit;
};

/* What differs between versions. */
struct layout {
	size_t module_funcdata;              /* a word's index */
	size_t function_size;                /* its last byte is the number of funcdata */
	size_t call_size, call_name, caller; /* of an inlined call; the last two are offsets */
};

static const struct layout layout_1_18 = { 38, 40, 20, 12, 16 }, layout_1_20 = { 40, 44, 16, 4, 8 };

struct go_table {
	struct header header;
	const struct layout *layout;
	struct cursor bytes, funcdata;
	uint64_t text;
};

/* The file's bytes from an address to the end of their section. */
static struct cursor bytes_at(Elf *elf, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    !(header.sh_flags & SHF_ALLOC) || address - header.sh_addr >= header.sh_size)
			continue;

		const Elf_Data *data = elf_rawdata(section, NULL);

		if (!data || !data->d_buf)
			break;

		struct cursor bytes = cursor_over(data->d_buf, data->d_size);

		cursor_take(&bytes, address - header.sh_addr);
		return bytes;
	}
	return cursor_over("", 0);
}

static struct cursor skip(struct cursor bytes, uint64_t offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	bytes = skip(bytes, offset);
	return cursor_u32(&bytes);
}

static const char *string_at(struct cursor bytes, uint64_t offset)
{
	bytes = skip(bytes, offset);
	return bytes.at ? cursor_string(&bytes) : "";
}

/* A copy of a section, and some zeroes, with the pointers that lld leaves to the loader. */
static uint64_t *relocated_words(Elf *elf, const char *name, size_t *count)
{
	GElf_Shdr header, ignored;
	const Elf_Data *data = elf_rawdata(image_section_named(elf, name, &header), NULL);
	Elf_Data *relocations = elf_getdata(image_section_named(elf, ".rela.dyn", &ignored), NULL);
	GElf_Rela relocation;

	if (!data || !data->d_buf)
		return NULL;
	*count = data->d_size / sizeof(uint64_t);

	uint64_t *words = mem_zeroed(*count + MODULE_WORDS, sizeof(*words));

	memcpy(words, data->d_buf, *count * sizeof(*words));
	for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t word = (relocation.r_offset - header.sh_addr) / sizeof(*words);

		if (word < *count && !GELF_R_SYM(relocation.r_info))
			words[word] = relocation.r_addend;
	}
	return words;
}

/* From 1.26 the fields move without a new magic number, but the table's end follows this one. */
static uint64_t funcdata_of_new_module(const uint64_t *module, uint64_t table_end)
{
	for (size_t i = MODULE_WORDS - 1; i > MODULE_TEXT; i--)
		if (module[i] == table_end)
			return module[i - 1];
	return 0;
}

/* Whether these words are the module's data, which begin with two pointers into the table. */
static bool read_module(Elf *elf, const uint64_t *module, bool is_new, struct go_table *table)
{
	struct header *header = &table->header;

	if (module[MODULE_NAMES] <= module[0])
		return false;

	struct cursor in = table->bytes = bytes_at(elf, module[0]);

	cursor_copy(&in, header, sizeof(*header));
	if ((header->magic != MAGIC_1_18 && header->magic != MAGIC_1_20) ||
	    header->pointer_size != sizeof(*module) || header->function_count > in.left ||
	    module[MODULE_NAMES] != module[0] + header->names)
		return false;
	table->layout = header->magic == MAGIC_1_18 ? &layout_1_18 : &layout_1_20;
	table->text = module[MODULE_TEXT];
	table->funcdata =
		bytes_at(elf, is_new ? funcdata_of_new_module(module, module[0] + table->bytes.left)
				     : module[table->layout->module_funcdata]);
	return true;
}

/* An external linker may merge the table into another section, so it is found by what leads to it.
 */
struct go_table *go_table_open(Elf *elf)
{
	size_t count = 0;
	uint64_t *new_module = relocated_words(elf, ".go.module", &count);
	CLEANUP(freep) uint64_t *words = new_module ?: relocated_words(elf, ".noptrdata", &count);
	CLEANUP(freep) struct go_table *table = NEW(struct go_table);

	for (size_t i = 0; words && i < count; i++)
		if (read_module(elf, words + i, new_module, table))
			return TAKE(table);
	return NULL;
}

/* Each function, and then the end of the last, has its start and the place of its description. */
static uint64_t function_start(const struct go_table *table, uint64_t index)
{
	return table->text + u32_at(table->bytes, table->header.functions + 8 * index);
}

static struct cursor function_bytes(const struct go_table *table, uint64_t index)
{
	uint64_t base = table->header.functions;

	return skip(table->bytes, base + u32_at(table->bytes, base + 8 * index + 4));
}

static const char *name_at(const struct go_table *table, uint32_t offset)
{
	return string_at(table->bytes, table->header.names + offset);
}

void go_table_add_functions(const struct go_table *table, range_list *ranges)
{
	for (uint64_t i = 0; i < table->header.function_count; i++) {
		uint32_t name = u32_at(function_bytes(table, i), offsetof(struct function, name));
		struct range range = { .start = function_start(table, i),
				       .end = function_start(table, i + 1),
				       .name = name_at(table, name) };

		if (*range.name && range.start < range.end)
			*vec_add(ranges) = range;
	}
}

static uint32_t take_varint(struct cursor *in)
{
	uint32_t value = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; (byte & 0x80) && shift < 32; shift += 7) {
		cursor_copy(in, &byte, 1);
		value |= (uint32_t)(byte & 0x7f) << shift;
	}
	return value;
}

/* What a run of (change of value, length of code) gives at `pc` bytes into a function; or -1. */
static int32_t value_at(const struct go_table *table, uint32_t run, uint64_t pc)
{
	struct cursor in = skip(table->bytes, table->header.values + run);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; run && !in.overrun;) {
		uint32_t change = take_varint(&in);

		if (!change && end)
			break;
		value += (change >> 1) ^ -(change & 1);
		end += (uint64_t)take_varint(&in) * table->header.quantum;
		if (pc < end)
			return (int32_t)value;
	}
	return -1;
}

static struct source_frame line_at(const struct go_table *table, const struct function *function,
				   uint64_t pc)
{
	int32_t file = value_at(table, function->file_values, pc);
	int32_t line = value_at(table, function->line_values, pc);

	if (file < 0 || line < 0)
		return (struct source_frame){ "", "", 0 };

	uint32_t path =
		u32_at(table->bytes, table->header.units + 4 * ((uint64_t)function->unit + file));

	return (struct source_frame){ "", string_at(table->bytes, table->header.files + path),
				      line };
}

static void add_frames(const struct go_table *table, struct cursor bytes, uint64_t pc,
		       frame_list *frames)
{
	const struct layout *layout = table->layout;
	struct cursor in = bytes, runs = skip(bytes, layout->function_size);
	struct function function;

	cursor_copy(&in, &function, sizeof(function));

	uint32_t funcdata_count = u32_at(bytes, layout->function_size - 4) >> 24;
	uint32_t calls =
		function.value_count > PCDATA_INLINE_INDEX && funcdata_count > FUNCDATA_INLINE_TREE
			? u32_at(runs, 4ULL * PCDATA_INLINE_INDEX)
			: 0;
	struct cursor tree =
		skip(table->funcdata,
		     u32_at(runs, 4 * (function.value_count + 0ULL + FUNCDATA_INLINE_TREE)));

	for (int depth = 0; depth < DEPTH_MAX; depth++) {
		struct source_frame *frame = vec_add(frames);
		int32_t index = value_at(table, calls, pc);
		struct cursor call = skip(tree, (uint32_t)index * layout->call_size);

		*frame = line_at(table, &function, pc);
		frame->function = name_at(table, function.name);
		if (index < 0 || call.left < layout->call_size)
			return;
		frame->function = name_at(table, u32_at(call, layout->call_name));
		pc = u32_at(call, layout->caller);
	}
}

static bool find_function(const struct go_table *table, uint64_t address, uint64_t *index)
{
	uint64_t low = 0, high = table->header.function_count;

	if (address < function_start(table, low) || address >= function_start(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(function_start(table, middle) <= address ? &low : &high) = middle;
	}
	*index = low;
	return true;
}

void go_table_find(const struct go_table *table, uint64_t address, frame_list *frames)
{
	uint64_t index;

	if (find_function(table, address, &index))
		add_frames(table, function_bytes(table, index),
			   address - function_start(table, index), frames);
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	uint64_t index;

	if (!find_function(table, address, &index))
		return false;

	struct cursor bytes = function_bytes(table, index);
	uint8_t flags = u32_at(bytes, table->layout->function_size - 4) >> 8;

	frame->name = name_at(table, u32_at(bytes, offsetof(struct function, name)));
	frame->start = function_start(table, index);
	frame->end = function_start(table, index + 1);
	frame->is_first = flags & FLAG_TOP_FRAME;
	frame->changes_stack = flags & FLAG_SP_WRITE;
	frame->size = value_at(table, u32_at(bytes, offsetof(struct function, stack_values)),
			       address - function_start(table, index));
	return frame->size >= 0;
}
