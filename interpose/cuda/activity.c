/* CUPTI's buffers of activity records. Later versions of a record only add fields at its end. */
#include <stdio.h>
#include <stdlib.h>

#include "interpose/cuda/injection.h"

/* About a thousand kernels, so that a record comes while its call is still remembered. */
#define BUFFER_BYTES (256U << 10)

static const CUpti_ActivityKind kinds[] = {
	CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, /* the plain kind would make them run in turn */
	CUPTI_ACTIVITY_KIND_MEMCPY,
	CUPTI_ACTIVITY_KIND_MEMCPY2,
	CUPTI_ACTIVITY_KIND_MEMSET,
};

/* What the kinds have in common. */
struct activity {
	enum arena_operation_kind kind;
	const char *name;
	uint64_t start, end, bytes;
	uint32_t device, correlation, other_correlation;
};

static const char *copy_name(uint8_t kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return COPY_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return COPY_TO_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return "host to host";
	case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
		return "peer to peer";
	default:
		return COPY_WITHIN;
	}
}

#define ACTIVITY(record, ...)                                                            \
	((struct activity){ __VA_ARGS__, .start = (record)->start, .end = (record)->end, \
			    .device = (record)->deviceId,                                \
			    .correlation = (record)->correlationId })

/* It has no name if the kind is none of ours. */
static struct activity activity_of(const CUpti_Activity *record)
{
	const CUpti_ActivityKernel9 *kernel = (const void *)record;
	const CUpti_ActivityMemcpy5 *copy = (const void *)record;
	const CUpti_ActivityMemcpyPtoP4 *between = (const void *)record;
	const CUpti_ActivityMemset4 *fill = (const void *)record;

	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		return ACTIVITY(kernel, ARENA_KERNEL, kernel->name ?: "[unknown]");
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		return ACTIVITY(copy, ARENA_COPY, copy_name(copy->copyKind), .bytes = copy->bytes,
				.other_correlation = copy->runtimeCorrelationId);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		return ACTIVITY(between, ARENA_COPY, copy_name(between->copyKind),
				.bytes = between->bytes);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		return ACTIVITY(fill, ARENA_COPY, COPY_FILL, .bytes = fill->bytes);
	default:
		return (struct activity){ 0 };
	}
}

/* Times of 0 mean that the device had no memory for them, or that it had not ended. */
static void send(const struct activity *activity)
{
	struct arena_operation operation = { .kind = activity->kind,
					     .bytes = activity->bytes,
					     .start_ns = activity->start,
					     .end_ns = activity->end };
	enum call_fate fate = calls_recall(activity->correlation, &operation)
				      ?: calls_recall(activity->other_correlation, &operation);
	char device[32];

	if (fate == CALL_PAUSED)
		return;
	if (fate == CALL_FORGOTTEN || !activity->start || !activity->end) {
		scaler_host->lose(1);
		return;
	}
	snprintf(device, sizeof(device), "GPU %u", activity->device);
	operation.name = scaler_host->name(activity->name);
	operation.device = scaler_host->name(device);
	scaler_host->send(&operation);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_BYTES);
	*size = *buffer ? BUFFER_BYTES : 0;
	*most_records = 0;
}

static void count_dropped(CUcontext context, uint32_t stream)
{
	size_t dropped = 0;

	if (cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
		scaler_host->lose(dropped);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t used)
{
	CUpti_Activity *record = NULL;
	CUptiResult result = CUPTI_SUCCESS;

	(void)size;
	while (used && (result = cupti.cuptiActivityGetNextRecord(buffer, used, &record)) ==
			       CUPTI_SUCCESS) {
		struct activity activity = activity_of(record);

		if (activity.name)
			send(&activity);
	}
	if (result == CUPTI_ERROR_INVALID_KIND) /* an unfinished record hides any behind it */
		scaler_host->lose(1);
	count_dropped(context, stream);
	free(buffer);
}

CUptiResult activity_start(void)
{
	CUptiResult result = cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);

	for (size_t i = 0; result == CUPTI_SUCCESS && i < sizeof(kinds) / sizeof(*kinds); i++)
		result = cupti.cuptiActivityEnable(kinds[i]);
	return result;
}

void activity_flush(bool is_last)
{
	cupti.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
	count_dropped(NULL, 0);
}

void activity_stop(void)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		cupti.cuptiActivityDisable(kinds[i]);
	activity_flush(true);
}
