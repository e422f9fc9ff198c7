/* Parses tracing data, and decodes its last bytes as a payload of each kind. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/formats/tracepoints/formats.h"

#define PAYLOAD_SIZE 72

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trace_formats *formats = trace_formats_parse(data, size);
	uint8_t payload[PAYLOAD_SIZE] = { 0 };
	struct trace_event event;

	memcpy(payload, data + size - MIN(size, PAYLOAD_SIZE), MIN(size, PAYLOAD_SIZE));
	for (int kind = 0; formats && kind < TRACE_KINDS; kind++) {
		uint16_t id = trace_formats_id(formats, kind);

		memcpy(payload, &id, sizeof(id));
		if (trace_decode(formats, payload, sizeof(payload), &event) &&
		    event.kind == TRACE_SWITCH && event.switched.to_name[TRACE_NAME_SIZE - 1])
			abort();
	}
	trace_formats_free(formats);
	return 0;
}
