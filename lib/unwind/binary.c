#include "lib/unwind/binary.h"

#include <sys/auxv.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/debug_files.h"
#include "lib/symbols/go_table.h"
#include "lib/unwind/general.h"

/* The loader's entry has no unwind entry, and has called all that it will within this many bytes.
 */
#define ENTRY_CODE_SIZE 128

#define FUNCTION_ALIGNMENT 16

static const char *const plt_names[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };

struct binary {
	Elf *elf; /* NULL if it cannot be read */
	void *copy;
	struct mapping_source source;
	struct section image, header; /* the whole file, and its .eh_frame_hdr */
	VEC(GElf_Phdr) segments;
	uint64_t entry;
	bool is_program;

	bool has_tables;
	struct cfi *eh_frame;
	struct go_table *go_table;
	struct extent plts[ARRAY_SIZE(plt_names)];

	bool has_debug_frame;
	struct cfi *debug_frame;
	struct debug_files debug; /* if .debug_frame is not in the file itself */

	Dwarf_CFI *libdw_eh_frame;
	Dwarf *dwarf;
	struct index *general_rules; /* by address */
};

static void read_segments(struct binary *binary)
{
	GElf_Ehdr file;
	GElf_Phdr segment;

	if (!gelf_getehdr(binary->elf, &file) || file.e_ident[EI_CLASS] != ELFCLASS64) {
		elf_end(TAKE(binary->elf));
		return;
	}
	binary->entry = file.e_entry;
	binary->image.bytes = (const uint8_t *)elf_rawfile(binary->elf, &binary->image.size);
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		binary->is_program |= segment.p_type == PT_INTERP;
		if (segment.p_offset > binary->image.size)
			continue;
		segment.p_filesz = MIN(segment.p_filesz, binary->image.size - segment.p_offset);
		if (segment.p_type == PT_LOAD)
			*vec_add(&binary->segments) = segment;
		if (segment.p_type == PT_GNU_EH_FRAME)
			binary->header = (struct section){ binary->image.bytes + segment.p_offset,
							   segment.p_filesz, segment.p_vaddr };
	}
}

struct binary *binary_from_memory(const void *bytes, size_t size)
{
	struct binary *binary = NEW(struct binary);

	elf_version(EV_CURRENT);
	binary->copy = memcpy(mem_zeroed(size + 1, 1), bytes, size);
	binary->elf = elf_memory(binary->copy, size);
	read_segments(binary);
	return binary;
}

struct binary *binary_open(const struct mapping *mapping)
{
	/* The kernel gives every process of our word size the same one. */
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	char build_id[BUILD_ID_TEXT_SIZE];

	if (!vdso || strcmp(mapping->path, "[vdso]") != 0) {
		struct binary *binary = NEW(struct binary);

		if (!maps_is_anonymous(mapping->path))
			binary->elf = mapping_open(mapping, &binary->source);
		read_segments(binary);
		return binary;
	}

	struct binary *binary =
		binary_from_memory(vdso, vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);

	image_build_id(binary->elf, build_id);
	if (!*mapping->build_id || image_same_build(mapping->build_id, build_id))
		return binary;
	binary_free(binary);
	return NEW(struct binary);
}

bool binary_is_empty(const struct binary *binary)
{
	return !binary->elf;
}

static void free_general_rule(void *value)
{
	struct general_rule *rule = value;

	free(rule->row);
	free(rule);
}

void binary_free(struct binary *binary)
{
	index_free(&binary->general_rules, free_general_rule);
	dwarf_cfi_end(binary->libdw_eh_frame);
	dwarf_end(binary->dwarf);
	cfi_free(binary->eh_frame);
	cfi_free(binary->debug_frame);
	debug_files_close(&binary->debug);
	elf_end(binary->elf);
	vec_free(&binary->segments);
	free(binary->go_table);
	free(binary->source.path);
	free(binary->source.root);
	free(binary->copy);
	free(binary);
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
	vec_each(segment, &binary->segments)
		if (offset - segment->p_offset < segment->p_filesz)
			return segment->p_vaddr + (offset - segment->p_offset);
	return 0;
}

struct section binary_at(const struct binary *binary, uint64_t address)
{
	vec_each(segment, &binary->segments) {
		uint64_t within = address - segment->p_vaddr;

		if (within < segment->p_filesz)
			return (struct section){ binary->image.bytes + segment->p_offset + within,
						 segment->p_filesz - within, address };
	}
	return (struct section){ 0 };
}

bool binary_spans(const struct binary *binary, uint64_t address)
{
	vec_each(segment, &binary->segments)
		if (address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

bool binary_is_program(const struct binary *binary)
{
	return binary->is_program;
}

/* Uncompressed, and empty if there is none. */
static struct section find_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf ? image_section_named(elf, name, &header) : NULL;

	if (!section || ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return (struct section){ 0 };

	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf)
		return (struct section){ 0 };
	return (struct section){ data->d_buf, data->d_size, header.sh_addr };
}

static void read_tables(struct binary *binary)
{
	if (binary->has_tables)
		return;
	binary->has_tables = true;

	struct section frames = find_section(binary->elf, ".eh_frame");

	if (!frames.size && binary->header.size)
		frames = binary_at(binary, cfi_frames_address(binary->header));
	if (frames.size)
		binary->eh_frame = cfi_new(frames, binary->header, true);
	binary->go_table = binary->elf ? go_table_open(binary->elf) : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(plt_names); i++) {
		struct section plt = find_section(binary->elf, plt_names[i]);

		binary->plts[i] = (struct extent){ plt.address, plt.address + plt.size };
	}
}

static struct cfi *debug_frame(struct binary *binary)
{
	if (binary->has_debug_frame || !binary->elf)
		return binary->debug_frame;
	binary->has_debug_frame = true;

	struct section frames = find_section(binary->elf, ".debug_frame");

	if (!frames.size && binary->source.path) {
		debug_files_find(&binary->debug, binary->elf, binary->source.path,
				 binary->source.root);
		frames = find_section(binary->debug.separate, ".debug_frame");
	}
	if (frames.size)
		binary->debug_frame = cfi_new(frames, (struct section){ 0 }, false);
	return binary->debug_frame;
}

bool binary_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame)
{
	read_tables(binary);
	return binary->go_table && go_table_frame(binary->go_table, address, frame);
}

bool binary_function(struct binary *binary, uint64_t address, struct extent *function)
{
	struct go_frame go;

	if (binary_go_frame(binary, address, &go)) {
		*function = (struct extent){ go.start, go.end };
		return true;
	}
	return cfi_function(binary->eh_frame, address, function) ||
	       cfi_function(debug_frame(binary), address, function);
}

bool binary_is_plt(struct binary *binary, uint64_t address)
{
	read_tables(binary);
	for (size_t i = 0; i < ARRAY_SIZE(binary->plts); i++)
		if (binary->plts[i].start <= address && address < binary->plts[i].end)
			return true;
	return false;
}

/* libdw's handle on the table that covers the address, or NULL. */
static Dwarf_CFI *libdw_table(struct binary *binary, uint64_t address)
{
	struct extent function;

	read_tables(binary);
	if (cfi_function(binary->eh_frame, address, &function)) {
		if (!binary->libdw_eh_frame)
			binary->libdw_eh_frame = dwarf_getcfi_elf(binary->elf);
		return binary->libdw_eh_frame;
	}
	if (!cfi_function(debug_frame(binary), address, &function))
		return NULL;
	if (!binary->dwarf)
		binary->dwarf =
			dwarf_begin_elf(binary->debug.separate ?: binary->elf, DWARF_C_READ, NULL);
	return dwarf_getcfi(binary->dwarf);
}

const struct general_rule *binary_general_rule(struct binary *binary, uint64_t address)
{
	struct general_rule *rule = index_find(binary->general_rules, &address, sizeof(address));
	Dwarf_Frame *row;

	if (rule || dwarf_cfi_addrframe(libdw_table(binary, address), address, &row) != 0)
		return rule;
	*index_slot(&binary->general_rules, &address, sizeof(address)) = rule =
		NEW(struct general_rule);
	*rule = (struct general_rule){ row, binary, .address = address };
	general_prepare(rule);
	return rule;
}

/* On arm64 a handler returns to `mov x8, #139; svc #0`. The address may be the byte before. */
static bool is_signal_return(const struct binary *binary, uint64_t address)
{
	static const uint32_t instructions[] = { 0xd2801168, 0xd4000001 };

	for (uint64_t back = 0; HAS_LINK_REGISTER && back <= sizeof(*instructions);
	     back += sizeof(*instructions)) {
		struct section there = binary_at(binary, address + (address & 1) - back);

		if (there.size >= sizeof(instructions) &&
		    !memcmp(there.bytes, instructions, sizeof(instructions)))
			return true;
	}
	return false;
}

/* For code that no unwind entry covers. */
static struct rule rule_without_table(struct binary *binary, uint64_t address)
{
	struct extent next;

	if (binary_is_plt(binary, address))
		return (struct rule){ .kind = RULE_FROM_SP,
				      .cfa = HAS_LINK_REGISTER ? 0 : WORD_SIZE,
				      .return_slot = HAS_LINK_REGISTER ? 0 : -WORD_SIZE };
	/* Code built without tables may follow an entry that has one. */
	if (binary->entry && address - binary->entry < ENTRY_CODE_SIZE && !binary->is_program &&
	    binary->eh_frame && !cfi_function(binary->eh_frame, binary->entry, &next))
		return (struct rule){ .kind = RULE_ROOT };
	/* No call returns to the padding before a function: makecontext planted that address. */
	if (cfi_function(binary->eh_frame, address + 1 - FUNCTION_ALIGNMENT, &next) &&
	    cfi_function(binary->eh_frame, address + 1, &next))
		return (struct rule){ .kind = RULE_ROOT };
	return (struct rule){ .kind = RULE_GUESS };
}

/* The scheduler begins anew on its own stack each time that a goroutine calls into it. */
static bool begins_scheduler(const char *name)
{
	return !strcmp(name, "runtime.mcall") || !strcmp(name, "runtime.clone");
}

/* Each frame that has a size holds its caller's frame pointer, which only x86-64 follows. */
static struct rule rule_for_go(struct go_frame frame)
{
	if (frame.is_first || begins_scheduler(frame.name))
		return (struct rule){ .kind = RULE_ROOT };
	if (frame.changes_stack || frame.size > INT32_MAX - WORD_SIZE)
		return (struct rule){ .kind = frame.changes_stack ? RULE_SWITCH : RULE_UNKNOWN };
	return (struct rule){ .kind = RULE_FROM_SP,
			      .cfa = frame.size + (HAS_LINK_REGISTER ? 0 : WORD_SIZE),
			      .return_slot = HAS_LINK_REGISTER ? -frame.size : -WORD_SIZE,
			      .fp_slot = !HAS_LINK_REGISTER && frame.size ? -2 * WORD_SIZE : 0 };
}

struct rule binary_rule(struct binary *binary, uint64_t address)
{
	struct go_frame go;
	struct rule rule;

	read_tables(binary);
	if (is_signal_return(binary, address))
		return (struct rule){ .kind = RULE_SIGNAL };
	if (binary_go_frame(binary, address, &go))
		return rule_for_go(go);
	if (!cfi_rule(binary->eh_frame, address, &rule) &&
	    !cfi_rule(debug_frame(binary), address, &rule))
		return rule_without_table(binary, address);
	if (rule.kind != RULE_GENERAL)
		return rule;
	rule.general = binary_general_rule(binary, address);
	rule.kind = rule.general ? RULE_GENERAL : RULE_UNKNOWN;
	return rule;
}
