#include "lib/formats/perfdata/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"

#define BUFFER_SIZE ((size_t)256 * 1024)
#define NAME_SIZE_MAX 1024

struct perf_writer {
	int fd;
	int failure; /* an errno */
	char *path;
	struct perf_file_header header;
	struct perf_section tracing_data;
	uint64_t written; /* the file's size */
	size_t buffered;
	uint8_t buffer[BUFFER_SIZE];
};

static void write_at(struct perf_writer *w, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !w->failure;) {
		ssize_t n = pwrite(w->fd, (const char *)bytes + done, size - done,
				   (off_t)(offset + done));

		if (n > 0)
			done += n;
		else if (!n || errno != EINTR)
			w->failure = n ? errno : ENOSPC;
	}
}

/*
 * The place of the tracing data must follow the last record, so new records overwrite it and
 * must be committed at once. Those bytes go last but for the header, which never promises more than
 * is there.
 */
static void spill(struct perf_writer *w, bool commit)
{
	size_t place_size = w->tracing_data.size ? sizeof(w->tracing_data) : 0;
	size_t last = MIN(place_size, w->buffered);

	write_at(w, w->written + last, w->buffer + last, w->buffered - last);
	write_at(w, w->written + w->buffered, &w->tracing_data, place_size);
	write_at(w, w->written, w->buffer, last);
	w->written += w->buffered;
	w->buffered = 0;
	if (!w->header.data.offset || !(commit || place_size))
		return;
	w->header.data.size = w->written - w->header.data.offset;
	write_at(w, 0, &w->header, sizeof(w->header));
}

/* `size` is at most BUFFER_SIZE. */
static void append(struct perf_writer *w, const void *bytes, size_t size)
{
	if (size > BUFFER_SIZE - w->buffered)
		spill(w, false);
	memcpy(w->buffer + w->buffered, bytes, size);
	w->buffered += size;
}

static uint64_t position(const struct perf_writer *w)
{
	return w->written + w->buffered;
}

static void append_attrs(struct perf_writer *w, const struct perf_event *events, size_t count)
{
	struct perf_section ids = { .offset = position(w) };

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < events[i].n_ids; j++)
			append(w, &events[i].ids[j], sizeof(uint64_t));

	/* perf refuses an attr larger than its own, so write no more than we ever fill. */
	w->header.attr_size = PERF_ATTR_SIZE_VER5 + sizeof(ids);
	w->header.attrs = (struct perf_section){ position(w), count * w->header.attr_size };
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = events[i].attr;

		attr.size = PERF_ATTR_SIZE_VER5;
		ids.offset += ids.size;
		ids.size = events[i].n_ids * sizeof(uint64_t);
		append(w, &attr, attr.size);
		append(w, &ids, sizeof(ids));
	}
}

/* The usual place for names is after the last record, where a kill would lose them. */
static void append_name(struct perf_writer *w, const struct perf_event *event)
{
	struct name_record {
		struct perf_event_header header;
		uint64_t what, id;
		char name[NAME_SIZE_MAX];
	} record = { .what = PERF_EVENT_UPDATE_NAME, .id = event->ids[0] };
	size_t length = strnlen(event->name, NAME_SIZE_MAX - 1);

	memcpy(record.name, event->name, length);
	record.header.type = PERF_FILE_EVENT_UPDATE;
	record.header.size = offsetof(struct name_record, name) + roundup(length + 1, 8);
	perf_writer_add(w, &record);
}

int perf_writer_open(const char *path, const struct perf_event *events, size_t count,
		     const void *tracing_data, size_t tracing_size, struct perf_writer **out,
		     struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return error_from_errno(err, "cannot create %s", path);

	struct perf_writer *w = NEW(struct perf_writer);

	w->fd = fd;
	w->path = mem_string(path);
	w->header.magic = PERF_MAGIC;
	w->header.size = w->written = sizeof(w->header);
	if (tracing_size) {
		w->header.features[0] = 1 << PERF_FEATURE_TRACING_DATA;
		w->tracing_data = (struct perf_section){ w->written, tracing_size };
		write_at(w, w->written, tracing_data, tracing_size);
		w->written += roundup(tracing_size, sizeof(uint64_t));
	}
	append_attrs(w, events, count);
	w->header.data.offset = position(w);
	for (size_t i = 0; i < count; i++)
		if (events[i].n_ids)
			append_name(w, &events[i]);
	if (perf_writer_flush(w, err) < 0)
		return perf_writer_close(w, err);
	*out = w;
	return 0;
}

void perf_writer_add(struct perf_writer *w, const void *raw)
{
	if (raw)
		append(w, raw, record_header(raw, false).size);
}

int perf_writer_flush(struct perf_writer *w, struct error *err)
{
	static const struct perf_event_header end_of_round = {
		.type = PERF_FILE_FINISHED_ROUND,
		.size = sizeof(end_of_round),
	};

	if (w->buffered) {
		perf_writer_add(w, &end_of_round);
		spill(w, true);
	}
	errno = w->failure;
	return w->failure ? error_from_errno(err, "cannot write %s", w->path) : 0;
}

uint64_t perf_writer_size(const struct perf_writer *w)
{
	return w->written;
}

int perf_writer_copy(struct perf_writer *w, int fd, uint64_t from, uint64_t to, struct error *err)
{
	perf_writer_flush(w, err);
	while (from < to && !w->failure) {
		ssize_t got = pread(fd, w->buffer, MIN(to - from, BUFFER_SIZE), (off_t)from);

		if (got <= 0) {
			w->failure = got ? errno : EIO;
			break;
		}
		from += w->buffered = got;
		spill(w, true);
	}
	return perf_writer_flush(w, err);
}

void perf_writer_swap_files(struct perf_writer *a, struct perf_writer *b)
{
	SWAP(a->fd, b->fd);
	SWAP(a->header, b->header);
	SWAP(a->written, b->written);
	SWAP(a->tracing_data, b->tracing_data);
}

int perf_writer_close(struct perf_writer *w, struct error *err)
{
	if (!w)
		return 0;

	int rc = perf_writer_flush(w, err);

	if (close(w->fd) < 0 && !rc)
		rc = error_from_errno(err, "cannot write %s", w->path);
	free(w->path);
	free(w);
	return rc;
}
