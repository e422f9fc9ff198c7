#include "lib/symbols/kallsyms.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"

#define NOTES_SIZE_MAX 4096

void kallsyms_each(FILE *in, bool (*visit)(const struct kernel_symbol *symbol, void *context),
		   void *context)
{
	CLEANUP(freep) char *line = NULL;
	size_t capacity;

	while (in && getline(&line, &capacity, in) > 0) {
		char *rest;
		struct kernel_symbol symbol = { .address = strtoull(line, &rest, 16) };

		if (strlen(rest) < sizeof(" T "))
			continue;

		char *name = rest + strlen(" T "), *end = name + strcspn(name, "\t\n");

		symbol.name = name;
		symbol.is_code = strchr("tTwW", rest[1]);
		symbol.in_module = *end == '\t';
		*end = '\0';
		if (!visit(&symbol, context))
			return;
	}
}

void kallsyms_each_running(bool (*visit)(const struct kernel_symbol *symbol, void *context),
			   void *context)
{
	FILE *in = fopen(KALLSYMS_PATH, "re");

	kallsyms_each(in, visit, context);
	if (in)
		fclose(in);
}

static bool find_start(const struct kernel_symbol *symbol, void *address)
{
	if (strcmp(symbol->name, KALLSYMS_START) != 0)
		return true;
	*(uint64_t *)address = symbol->address;
	return false;
}

uint64_t kallsyms_start(void)
{
	uint64_t address = 0;

	kallsyms_each_running(find_start, &address);
	return address;
}

static uint64_t padded(uint32_t size)
{
	return ((uint64_t)size + 3) & ~3ULL;
}

void kallsyms_build_id(char *hex)
{
	CLEANUP(fd_closep) int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[NOTES_SIZE_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	struct cursor in = cursor_over(notes, size < 0 ? 0 : (size_t)size);

	*hex = '\0';
	while (in.left) {
		Elf64_Nhdr note;

		cursor_copy(&in, &note, sizeof(note));

		const char *name = cursor_take(&in, padded(note.n_namesz));
		const uint8_t *value = cursor_take(&in, padded(note.n_descsz));

		if (!in.overrun && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && !memcmp(name, "GNU", sizeof("GNU")))
			build_id_to_hex(hex, value, note.n_descsz);
	}
}
