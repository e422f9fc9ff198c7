/*
 * libdw inflates every section with zlib before it answers. Even the shortest run needs lines from
 * libc, so we give it a file of only the sections that we read, inflated by a faster library.
 */
#include "lib/symbols/debug_data.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zstd.h>

#include "lib/base/util.h"
#include "lib/symbols/image.h"
#include "lib/symbols/symbols.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define RATIO_MAX 1032  /* deflate's best; it bounds what a crafted header can ask for */
#define HUGE_PAGE (2 << 20)

static const char wanted[][24] = {
	".debug_info", ".debug_abbrev", ".debug_line",     ".debug_line_str",    ".debug_str",
	".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_str_offsets", ".debug_aranges",
};

/* The start of the file that we make. Section 0 is null, and section 1 is `names`. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + ARRAY_SIZE(wanted)];
	char names[sizeof(wanted)];
};

struct section {
	const char *bytes;
	size_t size, full_size;
	uint32_t compression; /* 0 for none */
};

static struct section find_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	Elf_Scn *section = image_section_named(elf, name, &header);
	const Elf_Data *data = elf_rawdata(section, NULL);
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);

	if (!data || !data->d_buf)
		return (struct section){ 0 };
	if (!(header.sh_flags & SHF_COMPRESSED))
		return (struct section){ data->d_buf, data->d_size, data->d_size, 0 };
	if (data->d_size < skipped || !gelf_getchdr(section, &packing) || !packing.ch_type ||
	    packing.ch_size / RATIO_MAX > data->d_size)
		return (struct section){ 0 };
	return (struct section){ (const char *)data->d_buf + skipped, data->d_size - skipped,
				 packing.ch_size, packing.ch_type };
}

static bool inflate_section(const struct section *section, char *out)
{
	if (!section->compression)
		return memcpy(out, section->bytes, section->size);
	if (section->compression == COMPRESS_ZSTD)
		return ZSTD_decompress(out, section->full_size, section->bytes, section->size) ==
		       section->full_size;

	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole = inflater &&
		     libdeflate_zlib_decompress(inflater, section->bytes, section->size, out,
						section->full_size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return whole;
}

static void start_headers(struct headers *headers, const GElf_Ehdr *original)
{
	memset(headers, 0, sizeof(*headers));
	memcpy(headers->file.e_ident, original->e_ident, EI_NIDENT);
	headers->file.e_ident[EI_CLASS] = ELFCLASS64;
	headers->file.e_type = original->e_type;
	headers->file.e_machine = original->e_machine;
	headers->file.e_version = EV_CURRENT;
	headers->file.e_shoff = offsetof(struct headers, sections);
	headers->file.e_shentsize = sizeof(Elf64_Shdr);
	headers->file.e_shnum = ARRAY_SIZE(headers->sections);
	headers->file.e_shstrndx = 1;
	memcpy(headers->names, wanted, sizeof(wanted));
	headers->sections[1] = (Elf64_Shdr){ .sh_name = strlen(wanted[0]),
					     .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct headers, names),
					     .sh_size = sizeof(wanted) };
}

/* In small pages, the faults would cost half as much as inflating does. */
static void *allocate(size_t size)
{
	if (size < HUGE_PAGE)
		return malloc(size);
	size = roundup(size, HUGE_PAGE);

	void *memory = aligned_alloc(HUGE_PAGE, size);

	if (memory)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

static Elf *inflate_file(struct debug_data *data, Elf *elf, const char *cache_name)
{
	struct section sections[ARRAY_SIZE(wanted)];
	size_t size = sizeof(struct headers), at = size;
	char build_id[BUILD_ID_TEXT_SIZE];
	GElf_Ehdr original;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		sections[i] = find_section(elf, wanted[i]);
		size += sections[i].full_size;
	}
	image_build_id(elf, build_id);
	if (cache_name && cache_find(cache_name, build_id, &data->cached) &&
	    data->cached.size == size)
		return elf_memory(data->cached.bytes, size);

	struct headers *headers = data->memory = allocate(size);

	if (!headers || !gelf_getehdr(elf, &original))
		return NULL;
	start_headers(headers, &original);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); at += sections[i++].full_size) {
		if (sections[i].full_size && !inflate_section(&sections[i], (char *)headers + at))
			return NULL;
		headers->sections[2 + i] = (Elf64_Shdr){ .sh_name = i * sizeof(wanted[0]),
							 .sh_type = SHT_PROGBITS,
							 .sh_offset = at,
							 .sh_size = sections[i].full_size };
	}
	if (cache_name)
		cache_keep(cache_name, build_id, headers, size);
	return elf_memory(data->memory, size);
}

bool debug_data_is_in(Elf *elf)
{
	GElf_Shdr header;

	return (image_section_named(elf, ".debug_info", &header) ||
		image_section_named(elf, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

bool debug_data_open(struct debug_data *data, Elf *elf, const char *cache_name)
{
	if (find_section(elf, ".debug_info").compression)
		elf = data->inflated = inflate_file(data, elf, cache_name);
	data->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	return data->dwarf;
}

void debug_data_close(struct debug_data *data)
{
	dwarf_end(data->dwarf);
	elf_end(data->inflated);
	free(data->memory);
	cache_release(&data->cached);
	*data = (struct debug_data){ 0 };
}
