#include "interpose/patch/sections.h"

#include <fcntl.h>
#include <sys/param.h>

#include "interpose/base/freestanding.h"
#include "interpose/patch/expense.h"

#define BYTES_COMPARED 1024 /* they hold the program headers, and mostly the build id */

static bool is_file_of(long fd, const struct module *module)
{
	const ElfW(Phdr) *first = module_segment(module, module->start);
	char bytes[BYTES_COMPARED] = "";

	return first && !first->p_offset && (first->p_flags & PF_R) &&
	       first->p_filesz >= sizeof(bytes) &&
	       expense_read(fd, bytes, sizeof(bytes), 0) == sizeof(bytes) &&
	       memcmp(bytes, (const void *)module->start, sizeof(bytes)) == 0;
}

static void narrow(long fd, const struct module *module, uintptr_t *start, uintptr_t *end)
{
	const ElfW(Ehdr) *header = (const void *)module->start;
	uintptr_t low = *end, high = *start;

	for (size_t i = 0; i < header->e_shnum; i++) {
		ElfW(Shdr) section = { 0 };

		if (expense_read(fd, &section, sizeof(section),
				 header->e_shoff + i * sizeof(section)) != sizeof(section))
			return;
		uintptr_t address = module->dynamic.bias + section.sh_addr;

		if ((section.sh_flags & SHF_EXECINSTR) && address >= *start && address < *end) {
			low = MIN(low, address);
			high = MAX(high, MIN(address + section.sh_size, *end));
		}
	}
	if (low < high) {
		*start = low;
		*end = high;
	}
}

void sections_narrow_to_code(const struct module *module, uintptr_t *start, uintptr_t *end)
{
	const char *path = *module->map->l_name ? module->map->l_name : "/proc/self/exe";
	long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return;
	if (is_file_of(fd, module))
		narrow(fd, module, start, end);
	SYSCALL(SYS_close, fd);
}
