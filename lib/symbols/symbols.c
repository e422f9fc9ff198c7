#include "lib/symbols/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/symbols/debug_data.h"
#include "lib/symbols/debug_files.h"
#include "lib/symbols/go_table.h"
#include "lib/symbols/image.h"
#include "lib/symbols/lines.h"
#include "lib/symbols/mapping.h"

#define VDSO_PATH "[vdso]"
#define NAMELESS "fn@0x"

struct symbols {
	char *path;
	char *root; /* of its process, if that is not ours; or NULL */
	struct stat status;
	void *memory; /* behind elf, if that is no file */
	Elf *elf;
	char build_id[BUILD_ID_TEXT_SIZE];

	struct debug_files debug;

	Dwfl *tables;
	struct go_table *go; /* read only if there is no .symtab, or no DWARF */
	range_list named, plt_sections, plt;
	struct eh_frame *unwound;

	struct debug_data dwarf, shared_dwarf;
	struct lines *lines;
	frame_list frames;

	bool debug_sought, named_read, plt_read, lines_read;
	bool complete; /* local functions are named too */
};

struct symbols *symbols_from_memory(const void *bytes, size_t size)
{
	struct symbols *symbols = NEW(struct symbols);

	symbols->path = mem_string("");
	symbols->memory = memcpy(mem_zeroed(size, 1), bytes, size);
	elf_version(EV_CURRENT);
	symbols->elf = elf_memory(symbols->memory, size);
	if (elf_kind(symbols->elf) == ELF_K_ELF)
		return symbols;
	symbols_close(symbols);
	errno = ENOEXEC;
	return NULL;
}

static struct symbols *from_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return symbols_from_memory(header,
				   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

static struct symbols *from_file(const char *path)
{
	struct stat status;
	Elf *elf = image_open(path, &status);

	if (!elf)
		return NULL;

	struct symbols *symbols = NEW(struct symbols);

	symbols->path = mem_string(path);
	symbols->status = status;
	symbols->elf = elf;
	return symbols;
}

int symbols_open(const char *path, const char *build_id, struct symbols **out, struct error *err)
{
	struct symbols *symbols = strcmp(path, VDSO_PATH) == 0 ? from_vdso() : from_file(path);

	if (!symbols && errno == ENOEXEC)
		return error_set(err, -ENOEXEC, "%s is not an ELF file", path);
	if (!symbols)
		return error_from_errno(err, "cannot open %s", path);
	image_build_id(symbols->elf, symbols->build_id);
	if (*build_id && !image_same_build(build_id, symbols->build_id)) {
		symbols_close(symbols);
		return error_set(err, -ESTALE, "%s is not the file that ran: its build id differs",
				 path);
	}
	*out = symbols;
	return 0;
}

int symbols_open_mapping(const struct mapping *mapping, struct symbols **out, struct error *err)
{
	struct mapping_source source;

	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return symbols_open(mapping->path, mapping->build_id, out, err);

	Elf *elf = mapping_open(mapping, &source);

	if (!elf)
		return error_set(err, -ENOENT, "the file that ran as %s is out of reach",
				 mapping->path);

	struct symbols *symbols = *out = NEW(struct symbols);

	*symbols = (struct symbols){ source.path, source.root, source.status, .elf = elf };
	image_build_id(elf, symbols->build_id);
	if (strcmp(source.path, mapping->path) == 0)
		return 0;
	/* The way into a container closes when its process ends. */
	if (*source.root)
		debug_files_find(&symbols->debug, elf, mapping->path, source.root);
	debug_files_find(&symbols->debug, elf, mapping->path, "");
	symbols->debug_sought = true;
	return 0;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	ranges_free(&symbols->named);
	ranges_free(&symbols->plt_sections);
	ranges_free(&symbols->plt);
	eh_frame_close(symbols->unwound);
	vec_free(&symbols->frames);
	lines_free(symbols->lines);
	debug_data_close(&symbols->dwarf);
	debug_data_close(&symbols->shared_dwarf);
	free(symbols->go);
	dwfl_end(symbols->tables);
	debug_files_close(&symbols->debug);
	elf_end(symbols->elf);
	free(symbols->memory);
	free(symbols->path);
	free(symbols->root);
	free(symbols);
}

static const struct debug_files *debug_files(struct symbols *symbols)
{
	if (!symbols->debug_sought)
		debug_files_find(&symbols->debug, symbols->elf, symbols->path, "");
	symbols->debug_sought = true;
	return &symbols->debug;
}

static const struct go_table *go_table(struct symbols *symbols)
{
	if (!symbols->go)
		symbols->go = go_table_open(symbols->elf);
	return symbols->go;
}

static bool has_symtab(Elf *elf)
{
	GElf_Shdr header;

	return image_section_of_type(elf, SHT_SYMTAB, &header);
}

static void read_named(struct symbols *symbols)
{
	range_list *named = &symbols->named;
	bool apart = !has_symtab(symbols->elf) && has_symtab(debug_files(symbols)->separate);
	Elf *elf = apart ? symbols->debug.separate : symbols->elf;

	symbols->named_read = true;
	symbols->complete = has_symtab(elf);
	symbols->tables = symtab_read(elf, named);
	if (symbols->complete)
		symtab_read_dynamic(symbols->elf, named);
	else if (go_table(symbols))
		go_table_add_functions(symbols->go, named);
	ranges_settle(named);
	plt_find_sections(symbols->elf, &symbols->plt_sections);
	ranges_settle(&symbols->plt_sections);
}

static void read_unwound(struct symbols *symbols)
{
	uint64_t address;
	const char *name = probes_find(symbols->elf, &address);

	symbols->unwound = eh_frame_open(symbols->elf);

	struct range *probed = name ? eh_frame_place(symbols->unwound, address).range : NULL;

	if (probed)
		probed->name = name;
}

/* Among symbols and PLT entries. */
static struct place locate_named(struct symbols *symbols, uint64_t address)
{
	if (!symbols->named_read)
		read_named(symbols);

	struct place named = ranges_place(&symbols->named, address);

	if (!ranges_place(&symbols->plt_sections, address).range)
		return named;
	if (!symbols->plt_read) {
		symbols->plt_read = true;
		plt_read(symbols->elf, &symbols->named, &symbols->plt);
		ranges_settle(&symbols->plt);
	}

	struct place entry = ranges_place(&symbols->plt, address);

	if (entry.range)
		return entry;
	return (struct place){ entry.start > named.start ? NULL : named.range,
			       MAX(named.start, entry.start), MIN(named.end, entry.end) };
}

static struct place locate(struct symbols *symbols, uint64_t address)
{
	struct place named = locate_named(symbols, address);

	if (named.range && !named.range->unsized)
		return named;
	if (!symbols->unwound)
		read_unwound(symbols);

	struct place unwound = eh_frame_place(symbols->unwound, address);
	/* A symbol with no size reaches to the next bound, unless stripping may have hidden that.
	 */
	bool reaches =
		named.range && named.start >= unwound.start && (unwound.range || symbols->complete);

	return (struct place){ reaches ? named.range : unwound.range,
			       MAX(named.start, unwound.start), MIN(named.end, unwound.end) };
}

static bool segment_of(Elf *elf, uint64_t offset, GElf_Phdr *out)
{
	for (int i = 0; gelf_getphdr(elf, i, out); i++)
		if (out->p_type == PT_LOAD && offset >= out->p_offset &&
		    offset - out->p_offset < out->p_filesz)
			return true;
	return false;
}

static char *show(const struct range *range, uint64_t offset)
{
	if (!range->name)
		return mem_format(NAMELESS "%" PRIx64, offset);
	return mem_format("%.*s%s", (int)strcspn(range->name, "@"), range->name,
			  range->plt ? "@plt" : "");
}

bool symbols_find(struct symbols *symbols, uint64_t offset, struct symbol *out)
{
	GElf_Phdr segment;

	if (!segment_of(symbols->elf, offset, &segment))
		return false;

	uint64_t bias = segment.p_vaddr - segment.p_offset;
	struct place place = locate(symbols, offset + bias);

	if (!place.range)
		return false;
	if (!place.range->shown)
		place.range->shown = show(place.range, place.range->start - bias);
	*out = (struct symbol){ place.start - bias, place.end - place.start, place.range->shown };
	return true;
}

/* A package's debug file changes only with the package. NULL for any other. */
static char *cache_name(const struct symbols *symbols, const Elf *elf)
{
	const struct debug_files *files = &symbols->debug;

	if (!files->separate_path ||
	    strncmp(files->separate_path, DEBUG_ROOT "/", strlen(DEBUG_ROOT "/")) != 0)
		return NULL;
	return mem_format("%s.%s", basename(symbols->path), elf == files->shared ? "dwz" : "debug");
}

static bool open_dwarf(struct symbols *symbols, struct debug_data *data, Elf *elf)
{
	CLEANUP(freep) char *name = cache_name(symbols, elf);

	return debug_data_open(data, elf, name);
}

static void read_lines(struct symbols *symbols)
{
	const struct debug_files *files = debug_files(symbols);
	Elf *elf = debug_files_dwarf(files, symbols->elf);

	symbols->lines_read = true;
	if (!elf || !open_dwarf(symbols, &symbols->dwarf, elf) ||
	    (files->shared && !open_dwarf(symbols, &symbols->shared_dwarf, files->shared))) {
		go_table(symbols);
		return;
	}
	if (files->shared)
		dwarf_setalt(symbols->dwarf.dwarf, symbols->shared_dwarf.dwarf);
	symbols->lines = lines_new(symbols->dwarf.dwarf);
}

size_t symbols_frames(struct symbols *symbols, uint64_t offset, const struct source_frame **out)
{
	frame_list *frames = &symbols->frames;
	struct symbol symbol;
	GElf_Phdr segment;

	if (!segment_of(symbols->elf, offset, &segment))
		return 0;
	if (!symbols->lines_read)
		read_lines(symbols);

	uint64_t address = offset + segment.p_vaddr - segment.p_offset;

	frames->n = 0;
	if (symbols->lines)
		lines_find(symbols->lines, address, frames);
	else if (symbols->go)
		go_table_find(symbols->go, address, frames);
	if (frames->n && symbols_find(symbols, offset, &symbol)) {
		const char **function = &frames->at[frames->n - 1].function;

		if (!**function || !symbols_is_nameless(symbol.name))
			*function = symbol.name;
	}
	*out = frames->at;
	return frames->n;
}

bool symbols_is_nameless(const char *name)
{
	return strncmp(name, NAMELESS, strlen(NAMELESS)) == 0;
}

enum symbols_detail symbols_detail(struct symbols *symbols)
{
	if (!symbols->lines_read)
		read_lines(symbols);
	if (!symbols->named_read)
		read_named(symbols);
	if (symbols->lines || symbols->go)
		return SYMBOLS_LINES;
	return symbols->complete ? SYMBOLS_ALL_NAMES : SYMBOLS_EXPORTED;
}

void symbols_complete(struct symbols *symbols, symbols_finder *find, void *context)
{
	debug_files(symbols);
	debug_files_ask(&symbols->debug, symbols->elf, find, context);
}

struct source_state symbols_source(const struct symbols *symbols, const char *path, bool *newer)
{
	const struct timespec *built = &symbols->status.st_mtim;
	CLEANUP(freep)
	char *whole = mem_format("%s%s", symbols->root && *path == '/' ? symbols->root : "", path);
	struct source_state state = source_read_state(whole);

	*newer = state.modified_ns > built->tv_sec * NS_PER_S + built->tv_nsec;
	return state;
}

bool symbols_stale(const struct symbols *symbols)
{
	const struct stat *then = &symbols->status;
	char build_id[BUILD_ID_TEXT_SIZE];
	struct stat now;

	/* A file that was deleted or replaced lives on in our mapping. */
	if (stat(symbols->path, &now) < 0 || now.st_dev != then->st_dev ||
	    now.st_ino != then->st_ino)
		return false;
	if (now.st_size != then->st_size)
		return true;
	if (now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
		return false;
	symbols_build_id(symbols->path, build_id);
	return !image_same_build(symbols->build_id, build_id);
}

void symbols_build_id(const char *path, char out[BUILD_ID_TEXT_SIZE])
{
	struct symbols *symbols = NULL;
	struct error ignored;

	symbols_open(path, "", &symbols, &ignored);
	memcpy(out, symbols ? symbols->build_id : (char[BUILD_ID_TEXT_SIZE]){ 0 },
	       BUILD_ID_TEXT_SIZE);
	symbols_close(symbols);
}

struct symbols_contents symbols_contents(const char *path)
{
	struct stat status;
	GElf_Shdr text;
	Elf *elf = image_open(path, &status);
	struct symbols_contents contents = {
		.has_code = elf && (!image_section_named(elf, ".text", &text) ||
				    text.sh_type != SHT_NOBITS),
		.has_symtab = has_symtab(elf),
		.has_dwarf = debug_data_is_in(elf),
	};

	image_build_id(elf, contents.build_id);
	elf_end(elf);
	return contents;
}
