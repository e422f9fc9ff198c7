#include "lib/symbols/debug_files.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdio.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/symbols/debug_data.h"

/* A build id decides where there is one, since the checksum needs the whole file read. */
static bool belongs(Elf *debug, const char *build_id, uint32_t checksum)
{
	char its_id[BUILD_ID_TEXT_SIZE];
	size_t size;

	image_build_id(debug, its_id);
	if (*build_id)
		return strcmp(build_id, its_id) == 0;

	const char *bytes = elf_rawfile(debug, &size);

	return bytes && libdeflate_crc32(0, bytes, size) == checksum;
}

/* What identifies a file that is looked for, and where it was found. */
struct search {
	char build_id[BUILD_ID_TEXT_SIZE];
	GElf_Word checksum;
	Elf *found;
	char *path;
};

/* Takes the path. Does nothing once the file is found. */
static void try_path(struct search *search, char *path)
{
	struct stat status;
	Elf *elf = search->found ? NULL : image_open(path, &status);

	if (elf && belongs(elf, search->build_id, search->checksum)) {
		search->found = elf;
		search->path = path;
		return;
	}
	elf_end(elf);
	free(path);
}

static void try_build_id(struct search *search, const char *root)
{
	const char *id = search->build_id;

	if (*id)
		try_path(search, mem_format("%s/.build-id/%.2s/%s.debug", root, id, id + 2));
}

static int folder_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* libdwfl has such a search too, but it ends in asking debuginfod servers. */
static struct search find_separate(Elf *elf, const char *path, const char *root,
				   const char *debug_root)
{
	struct search search = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
	const struct {
		const char *before, *after;
	} places[] = { { root, "" }, { root, ".debug/" }, { debug_root, "" } };

	image_build_id(elf, search.build_id);
	try_build_id(&search, debug_root);
	for (size_t i = 0; link && i < ARRAY_SIZE(places); i++)
		/* A link may have the file's own name. */
		if (i > 0 || strcmp(link, basename(path)) != 0)
			try_path(&search,
				 mem_format("%s%.*s%s%s", places[i].before, folder_length(path),
					    path, places[i].after, link));
	return search;
}

Elf *image_open_debug_file(Elf *elf, const char *path, const char *root)
{
	struct search search = find_separate(elf, path, "", root);

	free(search.path);
	return search.found;
}

/* The name and build id of the file that dwz has moved some of this one's DWARF to; or NULL. */
static const char *shared_link(Elf *elf, char build_id[BUILD_ID_TEXT_SIZE])
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_rawdata(image_section_named(elf, ".gnu_debugaltlink", &header), NULL);

	if (!data || !data->d_buf)
		return NULL;

	struct cursor in = cursor_over(data->d_buf, data->d_size);
	const char *name = cursor_string(&in);

	image_format_id(in.at, (ssize_t)in.left, build_id);
	return name;
}

/* `path` is that of `elf`, from our own root. */
static Elf *find_shared(Elf *elf, const char *path, const char *root, const char *debug_root)
{
	struct search search = { 0 };
	const char *name = shared_link(elf, search.build_id);

	if (!name || !*search.build_id)
		return NULL;

	/* A debug file is often a link, but resolving /proc/PID/root would leave the container. */
	CLEANUP(freep) char *real = *root ? mem_string(path) : realpath(path, NULL);

	try_build_id(&search, debug_root);
	if (*name == '/')
		try_path(&search, mem_format("%s%s", root, name));
	else if (real)
		try_path(&search, mem_format("%.*s%s", folder_length(real), real, name));
	free(search.path);
	return search.found;
}

static Elf *holder_of_dwarf(const struct debug_files *files, Elf *elf)
{
	if (debug_data_is_in(elf))
		return elf;
	return debug_data_is_in(files->separate) ? files->separate : NULL;
}

void debug_files_find(struct debug_files *files, Elf *elf, const char *path, const char *root)
{
	CLEANUP(freep) char *debug_root = mem_format("%s" DEBUG_ROOT, root);
	CLEANUP(freep) char *own_path = mem_format("%s%s", root, path);
	GElf_Shdr header;

	if (!files->separate &&
	    !(debug_data_is_in(elf) && image_section_of_type(elf, SHT_SYMTAB, &header))) {
		struct search search = find_separate(elf, path, root, debug_root);

		files->separate = search.found;
		files->separate_path = search.path;
	}

	Elf *holder = holder_of_dwarf(files, elf);

	if (holder && !files->shared)
		files->shared = find_shared(holder, holder == elf ? own_path : files->separate_path,
					    root, debug_root);
}

static void try_finder(struct search *search, symbols_finder *find, void *context)
{
	char *path = *search->build_id ? find(search->build_id, context) : NULL;

	if (path)
		try_path(search, path);
}

void debug_files_ask(struct debug_files *files, Elf *elf, symbols_finder *find, void *context)
{
	struct search separate = { 0 }, shared = { 0 };

	image_build_id(elf, separate.build_id);
	if (!holder_of_dwarf(files, elf))
		try_finder(&separate, find, context);
	if (separate.found) {
		Elf *nearby = find_shared(separate.found, separate.path, "", DEBUG_ROOT);

		debug_files_close(files);
		*files = (struct debug_files){ separate.found, separate.path, nearby };
	}
	if (files->shared || !shared_link(holder_of_dwarf(files, elf), shared.build_id))
		return;
	try_finder(&shared, find, context);
	files->shared = shared.found;
	free(shared.path);
}

/* Without the shared file that it was made with, DWARF would give wrong names. */
Elf *debug_files_dwarf(const struct debug_files *files, Elf *elf)
{
	char build_id[BUILD_ID_TEXT_SIZE];
	Elf *holder = holder_of_dwarf(files, elf);

	return files->shared || !shared_link(holder, build_id) ? holder : NULL;
}

void debug_files_close(struct debug_files *files)
{
	elf_end(files->shared);
	elf_end(files->separate);
	free(files->separate_path);
	*files = (struct debug_files){ 0 };
}
