#include "sampler/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define TRACEFS "/sys/kernel/tracing"

bool tracefs_is_readable(void)
{
	return access(TRACEFS "/events", R_OK) == 0;
}

/* Returns NULL with errno set. */
static char *read_text(const char *name)
{
	CLEANUP(freep) char *path = mem_format(TRACEFS "/events/%s", name);
	CLEANUP(freep) char *text = NULL;
	FILE *file = fopen(path, "re");
	size_t room = 0;

	if (!file)
		return NULL;

	ssize_t size = getdelim(&text, &room, '\0', file);

	fclose(file);
	errno = EIO;
	return size > 0 ? TAKE(text) : NULL;
}

static void texts_free(struct trace_texts *texts)
{
	free(texts->header_page);
	free(texts->header_event);
	for (int kind = 0; kind < TRACE_KINDS; kind++)
		free(texts->formats[kind]);
}

static int refusal(int code, struct error *err)
{
	if (code == ENOENT && access(TRACEFS, F_OK) == 0)
		return error_set(
			err, -code,
			"tracefs is not mounted; as root, run: mount -t tracefs tracefs " TRACEFS);
	if (code == ENOENT)
		return error_set(err, -code, "there is no " TRACEFS "; it needs CONFIG_FTRACE");
	return error_set(err, -code, "cannot read " TRACEFS " (%s); record as root, with sudo",
			 strerror(code));
}

int tracefs_read(unsigned kinds, void **data, size_t *size, struct error *err)
{
	CLEANUP(texts_free) struct trace_texts texts = { 0 };

	if (!(texts.header_page = read_text("header_page")) ||
	    !(texts.header_event = read_text("header_event")))
		return refusal(errno, err);
	for (int kind = 0; kind < TRACE_KINDS; kind++) {
		if (!(kinds >> kind & 1))
			continue;

		CLEANUP(freep)
		char *name = mem_format("%s/%s/format", trace_system(kind), trace_name(kind));

		texts.formats[kind] = read_text(name);
		if (!texts.formats[kind] && errno != ENOENT)
			return refusal(errno, err);
		if (!texts.formats[kind])
			return error_set(err, -ENOENT, "this kernel was built without %s:%s",
					 trace_system(kind), trace_name(kind));
	}
	*data = trace_data_make(&texts, size);
	return 0;
}
