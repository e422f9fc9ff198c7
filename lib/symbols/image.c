#include "lib/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>

#include "lib/base/util.h"

int image_open_regular(const char *path, struct stat *status)
{
	/* Merely opening a device can have effects. */
	if (stat(path, status) < 0)
		return -1;
	errno = ENOEXEC;
	return S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

Elf *image_open(const char *path, struct stat *status)
{
	CLEANUP(fd_closep) int fd = image_open_regular(path, status);

	if (fd < 0 || fstat(fd, status) < 0)
		return NULL;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDDONE) == 0)
		return elf;
	elf_end(elf);
	errno = ENOEXEC;
	return NULL;
}

static void format_id(const uint8_t *id, ssize_t size, char out[BUILD_ID_TEXT_SIZE])
{
	*out = '\0';
	for (ssize_t i = 0; i < size && i < BUILD_ID_TEXT_SIZE / 2; i++)
		snprintf(out + 2 * i, sizeof("ff"), "%02x", id[i]);
}

void image_build_id(Elf *elf, char out[BUILD_ID_TEXT_SIZE])
{
	const void *id = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	format_id(id, size, out);
}

Elf_Scn *image_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *its = gelf_getshdr(section, header)
					  ? elf_strptr(elf, names, header->sh_name)
					  : NULL;

		if (its && strcmp(its, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *image_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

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
Elf *image_find_debug_file(Elf *elf, const char *path, const char *root, char **found)
{
	struct search search = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
	const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { root, "" } };

	image_build_id(elf, search.build_id);
	try_build_id(&search, root);
	for (size_t i = 0; link && i < ARRAY_SIZE(places); i++)
		/* A link may have the file's own name. */
		if (i > 0 || strcmp(link, basename(path)) != 0)
			try_path(&search,
				 mem_format("%s%.*s%s%s", places[i].before, folder_length(path),
					    path, places[i].after, link));
	*found = search.path;
	return search.found;
}

Elf *image_open_debug_file(Elf *elf, const char *path, const char *root)
{
	CLEANUP(freep) char *found = NULL;

	return image_find_debug_file(elf, path, root, &found);
}

bool image_shared_link(Dwarf *dwarf, const char **name, char build_id[BUILD_ID_TEXT_SIZE])
{
	const void *id = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, name, &id);

	format_id(id, size, build_id);
	return size > 0;
}

Elf *image_open_shared_file(const char *name, const char *build_id, const char *path,
			    const char *root)
{
	CLEANUP(freep) char *real = realpath(path, NULL);
	struct search search = { 0 };

	snprintf(search.build_id, sizeof(search.build_id), "%s", build_id);
	try_build_id(&search, root);
	if (strncmp(name, DEBUG_ROOT "/", strlen(DEBUG_ROOT "/")) == 0)
		try_path(&search, mem_format("%s%s", root, name + strlen(DEBUG_ROOT)));
	else if (*name == '/')
		try_path(&search, mem_string(name));
	else if (real)
		try_path(&search, mem_format("%.*s%s", folder_length(real), real, name));
	free(search.path);
	return search.found;
}
