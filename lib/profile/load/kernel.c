/* Names a perf.data's kernel addresses from /proc/kallsyms, if the same kernel runs here. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/profile/load/loader.h"

#define KERNEL_MAP "[kernel.kallsyms]"
#define NOTES_SIZE_MAX 4096

void kernel_follow_map(struct loader *loader, const struct perf_item *item)
{
	struct kernel_image *kernel = &loader->kernel;

	if (kernel->anchor || strncmp(item->map.path, KERNEL_MAP, strlen(KERNEL_MAP)) != 0)
		return;
	kernel->anchor = mem_string(item->map.path + strlen(KERNEL_MAP));
	kernel->anchor_address = item->map.offset;
	kernel->build_id = mem_string(item->map.build_id);
}

static uint64_t padded(uint32_t size)
{
	return ((uint64_t)size + 3) & ~3ULL;
}

static bool has_build_id(const char *build_id)
{
	CLEANUP(fd_closep) int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[NOTES_SIZE_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	struct cursor in = cursor_over(notes, size < 0 ? 0 : (size_t)size);
	char hex[2 * PERF_BUILD_ID_MAX + 1] = "";

	while (in.left) {
		Elf64_Nhdr note;

		cursor_copy(&in, &note, sizeof(note));

		const char *name = cursor_take(&in, padded(note.n_namesz));
		const uint8_t *value = cursor_take(&in, padded(note.n_descsz));

		if (!in.overrun && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && !memcmp(name, "GNU", sizeof("GNU")))
			build_id_to_hex(hex, value, note.n_descsz);
	}
	return *hex && !strcmp(hex, build_id);
}

/* Without a build id, as in pipe mode, the same release on the same host will do. */
static bool is_running(const struct kernel_image *kernel, const struct perf_facts *facts)
{
	struct utsname here;

	if (*kernel->build_id)
		return has_build_id(kernel->build_id);
	return facts->host && facts->kernel && uname(&here) == 0 &&
	       !strcmp(facts->host, here.nodename) && !strcmp(facts->kernel, here.release);
}

/* Each function is taken to reach to the next. A module lies elsewhere after each boot. */
static void read_kallsyms(struct kernel_image *kernel)
{
	FILE *in = fopen("/proc/kallsyms", "re");
	CLEANUP(freep) char *line = NULL;
	struct code_range *last = NULL;
	size_t capacity;

	while (in && getline(&line, &capacity, in) > 0) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (!address || strlen(rest) < sizeof(" T ") || strchr(rest, '\t'))
			continue;

		const char *name = strtok_r(rest + strlen(" T "), "\n", &(char *){ NULL }) ?: "";

		if (!strcmp(name, kernel->anchor))
			kernel->slide = address - kernel->anchor_address;
		if (!strchr("tTwW", rest[1]) || (last && address <= last->offset))
			continue;
		if (last)
			last->size = address - last->offset;
		last = vec_add(&kernel->file->ranges);
		*last = (struct code_range){ .offset = address, .name = mem_string(name) };
	}
	if (in)
		fclose(in);
	kernel->file->sorted = true;
}

struct address kernel_address(struct loader *loader, uint64_t address)
{
	struct kernel_image *kernel = &loader->kernel;

	if (!kernel->file) {
		kernel->file = *vec_add(&loader->files) = NEW(struct code_file);
		kernel->file->component = profile_component(loader->profile, COMPONENT_KERNEL);
		kernel->file->component->installed = true;
		if (kernel->anchor_address && *kernel->anchor &&
		    is_running(kernel, perf_reader_facts(loader->perf.reader)))
			read_kallsyms(kernel);
	}
	return (struct address){ kernel->file, address + kernel->slide };
}
