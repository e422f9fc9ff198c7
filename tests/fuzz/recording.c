/* Reads the input as a stream, and as the records of a sound frame, which no checksum then hides.
 */
#include <zstd.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/codec.h"
#include "lib/formats/recording/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_records(struct recording *recording, enum recording_stream stream)
{
	static uint8_t encoded[CODEC_RECORD_MAX];
	struct record record;
	struct error err;
	size_t count = 0;

	recording_rewind(recording, stream);
	/* Encoding reads every string to its end. */
	for (; recording_next(recording, stream, &record, &err) > 0; count++)
		codec_encode(&record, encoded);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	CLEANUP(freep) struct frame_header *frame = mem_zeroed(1, sizeof(*frame) + room);
	size_t packed = ZSTD_compress(frame + 1, room, data, size, 1);

	*frame = codec_frame_header(packed);

	struct recording *recording =
		recording_from_memory(data, size, frame, sizeof(*frame) + packed);

	for (int stream = 0; stream < RECORDING_STREAMS; stream++) {
		size_t first_pass = count_records(recording, stream);

		if (count_records(recording, stream) != first_pass)
			abort();
	}
	recording_close(recording);
	return 0;
}
