/*
 * Tracepoints, decoded by the formats of the kernel that gave them. Formats travel as perf's
 * "tracing data", which is how a perf.data holds them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum trace_kind {
	TRACE_SWITCH,
	TRACE_WAKING,
	TRACE_SYS_ENTER,
	TRACE_SYS_EXIT,
	TRACE_KINDS
};

/* As in tracefs: events/SYSTEM/NAME. */
const char *trace_system(enum trace_kind kind);
const char *trace_name(enum trace_kind kind);

/* The files of tracefs that make up tracing data. A format may be NULL. */
struct trace_texts {
	char *header_page, *header_event;
	char *formats[TRACE_KINDS];
};

/* Returns tracing data in this machine's byte order, for the caller to free. */
void *trace_data_make(const struct trace_texts *texts, size_t *size);

struct trace_formats;

/* Returns NULL if the data describes none of the tracepoints above. */
struct trace_formats *trace_formats_parse(const void *data, size_t size);

/* Accepts NULL. */
void trace_formats_free(struct trace_formats *formats);

/* The tracepoint's perf_event_attr.config, or -1 if its format is missing or unusable. */
int trace_formats_id(const struct trace_formats *formats, enum trace_kind kind);

#define TRACE_NAME_SIZE 16

/* Tasks go by their ids in the first PID namespace, which need not be perf's. */
struct trace_event {
	enum trace_kind kind;
	bool in_hard_irq, in_soft_irq;
	union {
		struct {
			uint32_t from, to;
			bool preempted, uninterruptible;
			char to_name[TRACE_NAME_SIZE];
		} switched;
		uint32_t woken;
		struct {
			int64_t number;
			bool failed; /* on exit */
		} syscall;
	};
};

/* False for another tracepoint's payload, or one that is cut short. */
bool trace_decode(const struct trace_formats *formats, const void *payload, size_t size,
		  struct trace_event *event);
