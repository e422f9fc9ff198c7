#include "lib/formats/recording/recording.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/codec.h"

struct reader {
	FILE *file;   /* NULL if it could not be opened */
	int failure;  /* then, the errno */
	void *memory; /* behind the file, for a recording in memory */
	off_t frame_start, frame_end;
	uint8_t *records;
	struct cursor unread; /* of records */
	bool torn;
};

struct recording {
	char *path; /* NULL in memory */
	int format;
	ZSTD_DCtx *zstd;
	struct reader readers[RECORDING_STREAMS];
};

static const char *const stream_names[RECORDING_STREAMS] = {
	[RECORDING_CALLS] = RECORDING_CALLS_FILE,
	[RECORDING_NAMES] = RECORDING_NAMES_FILE,
};

/* Opens only a regular file, since a pipe or a device could keep a reader for ever. */
static FILE *open_regular(int folder_fd, const char *name)
{
	struct stat status;

	if (fstatat(folder_fd, name, &status, 0) < 0)
		return NULL;
	if (!S_ISREG(status.st_mode)) {
		errno = ENOENT;
		return NULL;
	}

	int fd = openat(folder_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

int recording_version(int folder_fd)
{
	char line[64] = "";
	FILE *file = open_regular(folder_fd, RECORDING_FORMAT_FILE);

	if (!file)
		return errno == ENOENT ? -EMEDIUMTYPE : -errno;

	bool ours = fgets(line, sizeof(line), file) &&
		    strncmp(line, RECORDING_MAGIC, strlen(RECORDING_MAGIC)) == 0;

	fclose(file);

	char *end = line + strlen(RECORDING_MAGIC);
	long version = ours && isdigit((unsigned char)*end) ? strtol(end, &end, 10) : 0;

	return version >= 1 && version <= INT_MAX && *end == '\n' ? (int)version : -EMEDIUMTYPE;
}

static int check_version(int folder_fd, const char *path, struct error *err)
{
	int version = recording_version(folder_fd);

	if (version == -EMEDIUMTYPE)
		return error_set(err, version,
				 "%s is not a recording: it has no valid " RECORDING_FORMAT_FILE
				 " file",
				 path);
	if (version < 0)
		return error_set(err, version, "cannot read %s: %s", path, strerror(-version));
	if (version > RECORDING_VERSION)
		return error_set(err, -EPROTONOSUPPORT,
				 "%s was made by a newer Scaler (format %d; this one reads up to "
				 "%d): upgrade to read it",
				 path, version, RECORDING_VERSION);
	return version;
}

static struct recording *recording_new(void)
{
	struct recording *recording = NEW(struct recording);

	recording->format = RECORDING_VERSION;
	recording->zstd = ZSTD_createDCtx();
	if (!recording->zstd)
		abort();
	return recording;
}

static const char *title(const struct recording *recording)
{
	return recording->path ? recording->path : "the recording";
}

static int unreadable(const struct recording *recording, enum recording_stream stream, int cause,
		      struct error *err)
{
	if (cause == ENOENT)
		return error_set(err, -EBADMSG, "%s is damaged: its %s file is missing",
				 title(recording), stream_names[stream]);
	return error_set(err, -cause, "cannot read %s/%s: %s", title(recording),
			 stream_names[stream], strerror(cause));
}

int recording_open(const char *path, struct recording **out, struct error *err)
{
	CLEANUP(fd_closep) int folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder_fd < 0 && errno == ENOENT)
		return error_set(err, -ENOENT,
				 "%s does not exist; make a recording with scaler-record", path);
	if (folder_fd < 0 && errno == ENOTDIR)
		return error_set(err, -EMEDIUMTYPE, "%s is not a recording, which is a folder",
				 path);
	if (folder_fd < 0)
		return error_from_errno(err, "cannot open %s", path);

	int rc = check_version(folder_fd, path, err);

	if (rc < 0)
		return rc;

	CLEANUP(recording_closep) struct recording *recording = recording_new();

	recording->path = mem_string(path);
	recording->format = rc;
	for (int stream = 0; stream < RECORDING_STREAMS; stream++) {
		struct reader *reader = &recording->readers[stream];

		reader->file = open_regular(folder_fd, stream_names[stream]);
		reader->failure = errno;
		/* The calls are worth reading even without their names. */
		if (!reader->file && stream == RECORDING_CALLS)
			return unreadable(recording, stream, reader->failure, err);
	}
	*out = TAKE(recording);
	return 0;
}

static void read_from_memory(struct reader *reader, const void *bytes, size_t size)
{
	reader->memory = mem_zeroed(size, 1);
	if (size)
		memcpy(reader->memory, bytes, size);
	reader->file = fmemopen(reader->memory, size, "r");
	reader->failure = errno;
}

struct recording *recording_from_memory(const void *calls, size_t calls_size, const void *names,
					size_t names_size)
{
	struct recording *recording = recording_new();

	read_from_memory(&recording->readers[RECORDING_CALLS], calls, calls_size);
	read_from_memory(&recording->readers[RECORDING_NAMES], names, names_size);
	return recording;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	for (int stream = 0; stream < RECORDING_STREAMS; stream++) {
		struct reader *reader = &recording->readers[stream];

		if (reader->file)
			fclose(reader->file);
		free(reader->memory);
		free(reader->records);
	}
	ZSTD_freeDCtx(recording->zstd);
	free(recording->path);
	free(recording);
}

/* What to return when the file gave less than a whole frame. */
static int ended(struct reader *reader, bool within_frame)
{
	reader->torn = within_frame;
	return ferror(reader->file) ? -EIO : 0;
}

/* Returns 1, 0 at the end, or -errno. Only success moves on, so that a failure repeats. */
static int read_frame(struct reader *reader, ZSTD_DCtx *zstd)
{
	struct frame_header header;

	reader->frame_start = reader->frame_end;
	if (fseeko(reader->file, reader->frame_start, SEEK_SET) < 0)
		return -errno;

	size_t got = fread(&header, 1, sizeof(header), reader->file);

	if (got < sizeof(header))
		return ended(reader, got > 0);

	uint32_t packed_size = codec_frame_size(&header);

	if (!packed_size)
		return -EBADMSG;

	CLEANUP(freep) void *packed = mem_resize(NULL, packed_size, 1);

	if (fread(packed, packed_size, 1, reader->file) != 1)
		return ended(reader, true);

	/* zstd's two error values are past the limit too. */
	unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);

	if (size > FRAME_SIZE_MAX)
		return -EBADMSG;
	reader->records = mem_resize(reader->records, size, 1);
	if (ZSTD_decompressDCtx(zstd, reader->records, size, packed, packed_size) != size)
		return -EBADMSG;
	reader->unread = cursor_over(reader->records, size);
	reader->frame_end += (off_t)(sizeof(header) + packed_size);
	return 1;
}

static int read_record(struct reader *reader, ZSTD_DCtx *zstd, struct record *out)
{
	do {
		while (!reader->unread.left) {
			int rc = read_frame(reader, zstd);

			if (rc <= 0)
				return rc;
		}

		struct cursor rest = reader->unread;

		if (!codec_decode(&rest, out))
			return -EBADMSG;
		reader->unread = rest;
	} while (!out->kind);
	return 1;
}

int recording_next(struct recording *recording, enum recording_stream stream, struct record *out,
		   struct error *err)
{
	struct reader *reader = &recording->readers[stream];
	int rc = reader->file ? read_record(reader, recording->zstd, out) : -reader->failure;

	if (rc == -EBADMSG)
		return error_set(err, rc, "%s is damaged: its %s file has a bad frame at byte %lld",
				 title(recording), stream_names[stream],
				 (long long)reader->frame_start);
	return rc < 0 ? unreadable(recording, stream, -rc, err) : rc;
}

bool recording_torn(const struct recording *recording)
{
	return recording->readers[RECORDING_CALLS].torn || recording->readers[RECORDING_NAMES].torn;
}

uint64_t recording_bytes_read(const struct recording *recording, enum recording_stream stream)
{
	const struct reader *reader = &recording->readers[stream];

	return reader->unread.left ? reader->frame_start : reader->frame_end;
}

int recording_fd(const struct recording *recording, enum recording_stream stream)
{
	FILE *file = recording->readers[stream].file;

	return file ? fileno(file) : -1;
}

void recording_rewind(struct recording *recording, enum recording_stream stream)
{
	recording->readers[stream].frame_end = 0;
	recording->readers[stream].unread.left = 0;
}

char *recording_file_path(const struct recording *recording, const char *name)
{
	if (!recording->path || !*name || *name == '.' || strchr(name, '/'))
		return NULL;
	return mem_format("%s/%s", recording->path, name);
}

int recording_format(const struct recording *recording)
{
	return recording->format;
}

double recording_progress(const struct recording *recording)
{
	const struct reader *reader = &recording->readers[RECORDING_CALLS];
	struct stat status;

	if (fstat(fileno(reader->file), &status) < 0 || !status.st_size)
		return 0;
	return (double)reader->frame_start / (double)status.st_size;
}
