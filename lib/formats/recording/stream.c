#include "lib/formats/recording/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/codec.h"

#define FLUSH_SIZE (256 << 10)
#define BUFFER_SIZE (FLUSH_SIZE + CODEC_RECORD_MAX)
#define COMPRESSION_LEVEL 1 /* the recorder competes with the program for CPUs */

_Static_assert(BUFFER_SIZE <= FRAME_SIZE_MAX, "a full buffer must fit a frame");

struct stream {
	int fd;
	char *name;
	ZSTD_CCtx *zstd;
	int failure; /* an errno */
	size_t used;
	uint8_t records[BUFFER_SIZE];
	struct {
		struct frame_header header;
		uint8_t bytes[ZSTD_COMPRESSBOUND(BUFFER_SIZE)];
	} frame;
};

int stream_create(int folder_fd, const char *name, struct stream **out, struct error *err)
{
	int fd =
		openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0)
		return error_from_errno(err, "cannot create the recording's %s file", name);

	struct stream *stream = NEW(struct stream);

	stream->fd = fd;
	stream->name = mem_string(name);
	stream->zstd = ZSTD_createCCtx();
	if (!stream->zstd)
		abort();
	ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_checksumFlag, 1);
	*out = stream;
	return 0;
}

/* Returns 0 or an errno. */
static int write_frame(struct stream *stream)
{
	size_t size = ZSTD_compress2(stream->zstd, stream->frame.bytes, sizeof(stream->frame.bytes),
				     stream->records, stream->used);

	if (ZSTD_isError(size))
		return ENOMEM;
	stream->frame.header = codec_frame_header(size);
	size += sizeof(stream->frame.header);
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(
			write(stream->fd, (const char *)&stream->frame + done, size - done));

		if (written < 0)
			return errno;
		done += written;
	}
	return 0;
}

static void empty_buffer(struct stream *stream)
{
	if (stream->used)
		stream->failure = write_frame(stream);
	stream->used = 0;
}

void stream_put(struct stream *stream, const struct record *record)
{
	if (stream->failure)
		return;
	stream->used = codec_encode(record, stream->records + stream->used) - stream->records;
	if (stream->used >= FLUSH_SIZE)
		empty_buffer(stream);
}

int stream_flush(struct stream *stream, struct error *err)
{
	empty_buffer(stream);
	if (!stream->failure)
		return 0;
	errno = stream->failure;
	return error_from_errno(err, "cannot write the recording's %s file", stream->name);
}

uint64_t stream_size(const struct stream *stream)
{
	return lseek(stream->fd, 0, SEEK_CUR);
}

int stream_copy(struct stream *stream, int fd, uint64_t from, uint64_t to, struct error *err)
{
	empty_buffer(stream);
	for (off_t at = (off_t)from; at < (off_t)to && !stream->failure;) {
		ssize_t sent = sendfile(stream->fd, fd, &at, to - at);

		if (sent <= 0)
			stream->failure = sent ? errno : EIO;
	}
	return stream_flush(stream, err);
}

void stream_swap_files(struct stream *a, struct stream *b)
{
	SWAP(a->fd, b->fd);
}

int stream_close(struct stream *stream, struct error *err)
{
	if (!stream)
		return 0;
	empty_buffer(stream);
	/* A network file system may report a full disk only now. */
	if (close(stream->fd) < 0 && !stream->failure)
		stream->failure = errno;

	int rc = stream_flush(stream, err);

	ZSTD_freeCCtx(stream->zstd);
	free(stream->name);
	free(stream);
	return rc;
}
