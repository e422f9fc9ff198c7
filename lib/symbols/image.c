#include "lib/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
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

void image_format_id(const uint8_t *id, ssize_t size, char out[BUILD_ID_TEXT_SIZE])
{
	*out = '\0';
	for (ssize_t i = 0; i < size && i < BUILD_ID_TEXT_SIZE / 2; i++)
		snprintf(out + 2 * i, sizeof("ff"), "%02x", id[i]);
}

void image_build_id(Elf *elf, char out[BUILD_ID_TEXT_SIZE])
{
	const void *id = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	image_format_id(id, size, out);
}

/* Old versions of perf pad a short id with zeroes, and other tools do not cut a long one. */
bool image_same_build(const char *wanted, const char *found)
{
	size_t length = strlen(found);

	if (!length || strncasecmp(wanted, found, length) != 0)
		return false;
	return length == BUILD_ID_TEXT_SIZE - 1 || !wanted[length + strspn(wanted + length, "0")];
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
