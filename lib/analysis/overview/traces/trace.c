#include "lib/analysis/overview/traces/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/analysis/overview/traces/formats.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

/* A trace shows what it is within this many lines, and a pipe within this many bytes. */
#define TELLING_LINES 200
#define TELLING_BYTES 4096

enum trace_format {
	TRACE_NONE,
	TRACE_PJ_DUMP,
	TRACE_PARAVER,
	TRACE_PAJE, /* what pj_dump reads */
};

static int open_input(const char *path)
{
	return open(strcmp(path, "-") != 0 ? path : "/dev/stdin", O_RDONLY | O_CLOEXEC);
}

/*
 * A descriptor for the beginning of an input that leaves the input whole. A named pipe gets none:
 * its writer would see a reader come and go.
 */
static int open_beginning(const char *path)
{
	bool inherited = !strcmp(path, "-") || !strncmp(path, "/dev/", strlen("/dev/"));
	struct stat status;
	int copy[2];

	if (stat(strcmp(path, "-") != 0 ? path : "/dev/stdin", &status) != 0)
		return -1;
	if (S_ISREG(status.st_mode))
		return open_input(path);
	if (!S_ISFIFO(status.st_mode) || !inherited || pipe2(copy, O_CLOEXEC) < 0)
		return -1;

	CLEANUP(fd_closep) int fd = open_input(path);

	tee(fd, copy[1], TELLING_BYTES, 0);
	close(copy[1]);
	return copy[0];
}

static enum trace_format identify(const char *path)
{
	CLEANUP(lines_close) struct lines lines = { 0 };
	int fd = open_beginning(path);
	size_t length;

	if (fd < 0)
		return TRACE_NONE;
	lines_open(&lines, fd, path);
	for (const char *line;
	     lines.number < TELLING_LINES && (line = lines_next(&lines, &length));) {
		if (strlen(line) != length)
			break;
		if (paraver_owns(line))
			return TRACE_PARAVER;
		if (pj_dump_owns(line))
			return TRACE_PJ_DUMP;
		if (!strncmp(line, "%EventDef", strlen("%EventDef")))
			return TRACE_PAJE;
	}
	return TRACE_NONE;
}

bool trace_is_foreign(const char *path)
{
	return identify(path) != TRACE_NONE;
}

int trace_read(const char *path, const struct selection *selection, struct builder *builder,
	       void (*progress)(double share), struct error *err)
{
	CLEANUP(lines_close) struct lines lines = { 0 };
	enum trace_format format = identify(path);

	if (selection->keep_thread || selection->run || selection->parts.part)
		return error_set(err, -EINVAL,
				 "another tool's trace can be cut only by --from and --to");
	if (format == TRACE_PAJE)
		return error_set(
			err, -EBADMSG,
			"%s is a Paje trace; pipe it through pj_dump to scaler-report -i -", path);

	int fd = open_input(path);

	if (fd < 0)
		return error_from_errno(err, "cannot open %s", path);
	lines_open(&lines, fd, strcmp(path, "-") != 0 ? path : "standard input");
	lines.progress = progress;

	int rc = (format == TRACE_PARAVER ? paraver_read : pj_dump_read)(&lines, builder, err);

	if (rc < 0 && lines.unterminated && builder->last_ns > builder->first_ns) {
		grid_note(builder->grid, NOTE_WARNING,
			  "The trace is cut short in line %zu, which is left out.", lines.number);
		rc = 0;
	}
	rc = lines_check(&lines, err) ?: rc;
	if (rc == 0 && !builder_is_full(builder) && !(builder->last_ns > builder->first_ns))
		return error_set(err, -ENODATA, "%s holds no states%s", lines.path,
				 isinf(builder->from_ns) && isinf(builder->to_ns)
					 ? ""
					 : " in the selected time");
	return rc;
}
