#include "sampler/names/jit_source.h"

#include <errno.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/jit/parser.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/names/namer.h"

#define CHUNK_SIZE 65536

struct jit_source {
	char *path;
	int fd, failure;
	struct stat file;
	off_t offset;
	struct jit_parser *parser;
	struct namer *namer;
	int64_t pid;
	int64_t ahead_ns;                       /* its monotonic clock, of the recorder's */
	int64_t since_ns, raw_ns, monotonic_ns; /* for the read in progress */
};

static void on_code(const struct record_jit_code *found, void *context)
{
	const struct jit_source *source = context;
	struct record_jit_code code = *found;
	bool plausible = code.time_ns > 0 && code.time_ns <= source->monotonic_ns;

	code.pid = source->pid;
	code.time_ns = plausible ? source->raw_ns - (source->monotonic_ns - code.time_ns)
				 : source->since_ns;
	namer_code(source->namer, &code);
}

struct jit_source *jit_source_open(const char *path, int64_t pid, struct namer *namer)
{
	struct stat file;
	int fd = jit_open_trusted(path, &file);

	if (fd < 0)
		return NULL;

	struct jit_source *source = NEW(struct jit_source);

	*source = (struct jit_source){ .path = mem_string(path),
				       .fd = fd,
				       .file = file,
				       .parser = jit_parser_new(on_code, source),
				       .namer = namer,
				       .pid = pid,
				       .ahead_ns = time_namespace_offset_ns(pid) -
						   time_namespace_offset_ns(0) };
	return source;
}

bool jit_source_is(const struct jit_source *source, const struct stat *file)
{
	return source->file.st_dev == file->st_dev && source->file.st_ino == file->st_ino;
}

void jit_source_read(struct jit_source *source, int64_t since_ns)
{
	char chunk[CHUNK_SIZE];

	if (fstat(source->fd, &source->file) < 0 || source->file.st_size == source->offset)
		return;
	/* The JVM's own map is a snapshot, which it writes anew each time. */
	if (source->file.st_size < source->offset) {
		jit_parser_free(source->parser);
		source->parser = jit_parser_new(on_code, source);
		source->offset = 0;
	}
	source->since_ns = since_ns;
	while (!source->failure && source->offset < source->file.st_size) {
		ssize_t size = pread(source->fd, chunk, sizeof(chunk), source->offset);

		if (size == 0)
			break;
		source->raw_ns = time_namespace_kernel_ns();
		source->monotonic_ns = clock_ns(CLOCK_MONOTONIC) + source->ahead_ns;
		source->failure = size < 0 ? -errno : jit_parser_feed(source->parser, chunk, size);
		source->offset += size;
	}
}

int jit_source_close(struct jit_source *source, struct error *err)
{
	int rc = source->failure;

	if (rc < 0)
		error_set(err, rc, "some JIT code has no name: %s: %s", source->path,
			  rc == -EBADMSG ? "damaged" : strerror(-rc));
	jit_parser_free(source->parser);
	close(source->fd);
	free(source->path);
	free(source);
	return rc;
}
