/* Reads a recording, one record at a time and in bounded memory. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/formats/recording/records.h"

struct error;
struct recording;

enum recording_stream {
	RECORDING_CALLS,
	RECORDING_NAMES,
	RECORDING_STREAMS
};

/*
 * Opens a folder. Fails with -ENOENT if it is missing, -EMEDIUMTYPE if it is no recording,
 * -EPROTONOSUPPORT if it is of a newer version, and -EBADMSG if it is damaged.
 */
int recording_open(const char *path, struct recording **out, struct error *err);

/* A recording of two streams in memory, which it copies. It has no other files. */
struct recording *recording_from_memory(const void *calls, size_t calls_size, const void *names,
					size_t names_size);

/* Accepts NULL. */
void recording_close(struct recording *recording);

static inline void recording_closep(struct recording **recording)
{
	recording_close(*recording);
}

/*
 * Returns 1 and a record, 0 at the end, or -errno: -EBADMSG for damage. The records before a
 * failure passed their checksum, and can be used. Only known kinds are returned, and no string is
 * NULL. Strings last until the next call for that stream. Ids and times are not checked.
 */
int recording_next(struct recording *recording, enum recording_stream stream, struct record *out,
		   struct error *err);

/* Whether a stream was found to end within a frame: its writer was killed, or is still at work. */
bool recording_torn(const struct recording *recording);

/* The size of the frames whose records have all been returned. */
uint64_t recording_bytes_read(const struct recording *recording, enum recording_stream stream);

/* A stream's file, which stays the recording's; -1 if it has none. */
int recording_fd(const struct recording *recording, enum recording_stream stream);

/* The share of the calls stream that has been read. */
double recording_progress(const struct recording *recording);

/* Its format's version. */
int recording_format(const struct recording *recording);

/* Goes back to a stream's first record. */
void recording_rewind(struct recording *recording, enum recording_stream stream);

/*
 * The path, for the caller to free, of a file that a record names (record_run.perf_file).
 * NULL if the name is empty or leads out of the folder, or if the recording is in memory.
 */
char *recording_file_path(const struct recording *recording, const char *name);

/* The version that a folder's format file states; -EMEDIUMTYPE if it is no recording's folder. */
int recording_version(int folder_fd);
