/* Symbol tables, and the choice among several names for the same code. */
#include "lib/base/util.h"
#include "lib/symbols/image.h"

#define DIGIT_BITS 11
#define TIE_BITS 4

enum rank {
	RANK_OBSOLETE = 1,
	RANK_LOCAL = 2,
	RANK_NOT_FUNCTION = 4,
};

/* libc's old names for memcmp, strchr and strrchr, which would win by being shorter. */
static bool is_obsolete(const char *name)
{
	return strcmp(name, "bcmp") == 0 || strcmp(name, "index") == 0 ||
	       strcmp(name, "rindex") == 0;
}

/* A file, and the section that the last symbol was in, as the next mostly is. */
struct holder {
	Elf *elf;
	size_t index;
	GElf_Shdr section;
};

/* It reads few of the names, which lie all over a table of megabytes. */
static void add_symbol(struct holder *holder, const char *name, const GElf_Sym *symbol,
		       range_list *ranges)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	const GElf_Shdr *section = &holder->section;

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return;
	if (symbol->st_shndx != holder->index &&
	    !gelf_getshdr(elf_getscn(holder->elf, symbol->st_shndx), &holder->section))
		holder->section.sh_flags = 0;
	holder->index = symbol->st_shndx;
	if (symbol->st_shndx >= SHN_LORESERVE || !(section->sh_flags & SHF_EXECINSTR))
		return;
	/* Assembly often leaves functions untyped. $x and .L1 only mark places. */
	if (!name || !symbol->st_name || (type == STT_NOTYPE && strchr("$.", *name)))
		return;

	struct range range = {
		.start = symbol->st_value,
		.end = symbol->st_size ? symbol->st_value + symbol->st_size
				       : section->sh_addr + section->sh_size,
		.name = name,
		.rank = (GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : 0) |
			(type == STT_NOTYPE ? RANK_NOT_FUNCTION : 0) |
			(type == STT_GNU_IFUNC && is_obsolete(name) ? RANK_OBSOLETE : 0),
		.unsized = !symbol->st_size,
	};

	if (range.end > range.start)
		*vec_add(ranges) = range;
}

/* Gives libdwfl a reference to the file that is the module's user data. */
static int lend_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		     char **path, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)path;
	*elf = elf_begin(-1, ELF_C_READ_MMAP, *user);
	return -1;
}

static int find_nothing(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word checksum, char **path)
{
	(void)module, (void)user, (void)name, (void)base;
	(void)file, (void)link, (void)checksum, (void)path;
	return -1;
}

/* False if the file has no such section. */
static bool read_table(Elf *elf, uint32_t type, range_list *ranges)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(image_section_of_type(elf, type, &header), NULL);
	const Elf_Data *names = table ? elf_rawdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	const char *text = names && names->d_size ? names->d_buf : NULL;
	struct holder holder = { .elf = elf };
	GElf_Sym symbol;

	if (!text || text[names->d_size - 1])
		return false;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++)
		if (symbol.st_name < names->d_size)
			add_symbol(&holder, text + symbol.st_name, &symbol, ranges);
	return true;
}

/* libdwfl unpacks .gnu_debugdata, and finds the dynamic symbols of a file without sections. */
static Dwfl *read_by_libdwfl(Elf *elf, range_list *ranges)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = lend_file,
						  .find_debuginfo = find_nothing };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_module(dwfl, "", 0, 1) : NULL;
	void **user;

	if (!dwfl_module_info(module, &user, NULL, NULL, NULL, NULL, NULL, NULL))
		return dwfl;
	*user = elf;
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		Elf *holder;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &holder, NULL);

		if (name)
			add_symbol(&(struct holder){ .elf = holder }, name, &symbol, ranges);
	}
	return dwfl;
}

Dwfl *symtab_read(Elf *elf, range_list *ranges)
{
	GElf_Shdr header;

	if (read_table(elf, SHT_SYMTAB, ranges) ||
	    (!image_section_named(elf, ".gnu_debugdata", &header) &&
	     read_table(elf, SHT_DYNSYM, ranges)))
		return NULL;
	return read_by_libdwfl(elf, ranges);
}

void symtab_read_dynamic(Elf *elf, range_list *ranges)
{
	read_table(elf, SHT_DYNSYM, ranges);
}

/* The name that a programmer would write comes first: write, not __write; free, not cfree. */
static int compare_names(const char *a, const char *b)
{
	return COMPARE(strspn(a, "_"), strspn(b, "_"))
		       ?: COMPARE(strcspn(a, "@"), strcspn(b, "@")) ?: strcmp(a, b);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->unsized != b->unsized)
		return COMPARE(a->unsized, b->unsized);
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return a->name && b->name ? compare_names(a->name, b->name) : 0;
}

/* One stable pass of a radix sort by start. */
static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
	size_t places[(1 << DIGIT_BITS) + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % (1 << DIGIT_BITS) + 1]++;
	for (size_t digit = 1; digit < ARRAY_SIZE(places); digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % (1 << DIGIT_BITS)]++] = from[i];
}

/* Every recording sorts libc's symbols, and may have to sort a million: too many for qsort(). */
static void sort_ranges(range_list *ranges)
{
	uint64_t differing = 0;

	vec_each(range, ranges)
		differing |= range->start ^ ranges->at->start;

	CLEANUP(freep) struct range *spare = mem_resize(NULL, ranges->n + 1, sizeof(*spare));

	/* Functions are aligned, or nearly all: the last bits are left to the pass over ties. */
	for (unsigned shift = TIE_BITS; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		sort_by_digit(ranges->at, spare, ranges->n, shift);
		SWAP(ranges->at, spare);
		ranges->cap = ranges->n;
	}
	for (size_t first = 0, end = 0; first < ranges->n; first = end) {
		while (end < ranges->n &&
		       !((ranges->at[end].start ^ ranges->at[first].start) >> TIE_BITS))
			end++;
		if (end - first > 1)
			qsort(ranges->at + first, end - first, sizeof(*spare), compare_ranges);
	}
}

/* Whether `next` is an alias of `last`, or a label within it. */
static bool is_covered(const struct range *next, const struct range *last)
{
	if (next->start == last->start)
		return true;
	return !last->unsized && next->start < last->end &&
	       (next->unsized || next->end <= last->end);
}

void ranges_settle(range_list *ranges)
{
	size_t kept = 0;

	sort_ranges(ranges);
	vec_each(next, ranges) {
		struct range *last = kept ? &ranges->at[kept - 1] : NULL;

		if (last && is_covered(next, last))
			continue;
		if (last && last->end > next->start)
			last->end = next->start;
		ranges->at[kept++] = *next;
	}
	ranges->n = kept;
}

size_t ranges_up_to(const range_list *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct place ranges_place(const range_list *ranges, uint64_t address)
{
	size_t count = ranges_up_to(ranges, address);
	struct range *last = count ? &ranges->at[count - 1] : NULL;
	const struct range *next = count < ranges->n ? &ranges->at[count] : NULL;

	if (last && address < last->end)
		return (struct place){ last, last->start, last->end };
	return (struct place){ NULL, last ? last->end : 0, next ? next->start : UINT64_MAX };
}

void ranges_free(range_list *ranges)
{
	vec_each(range, ranges)
		free(range->shown);
	vec_free(ranges);
}
