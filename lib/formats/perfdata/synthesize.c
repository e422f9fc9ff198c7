#include "lib/formats/perfdata/synthesize.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define BUILD_ID_MAX 20

#define PUT(at, type, ...) mempcpy(at, &(type){ __VA_ARGS__ }, sizeof(type))

struct ids {
	uint32_t first, second;
};

struct map_body {
	uint64_t start, size, offset;
	union {
		struct {
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_MAX];
		};
		struct {
			uint64_t device, inode, generation;
		};
	};
	uint32_t protection, flags;
};

static void *put_text(char *at, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1), size = roundup(length + 1, sizeof(uint64_t));

	memcpy(memset(at, 0, size), text, length);
	return at + size;
}

static void *put_map(void *at, const struct perf_item *item)
{
	struct map_body body = { .start = item->map.start,
				 .size = item->map.size,
				 .offset = item->map.offset,
				 .protection = PROT_READ | PROT_EXEC,
				 .flags = MAP_PRIVATE };

	body.inode = *item->map.build_id ? 0 : item->map.inode;
	for (const char *hex = item->map.build_id; hex[0] && hex[1]; hex += 2)
		body.build_id[body.build_id_size++] =
			strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return put_text(mempcpy(at, &body, sizeof(body)), item->map.path);
}

void perf_synthesize(struct perf_item *item, uint64_t id, struct synthetic_record *record)
{
	struct perf_event_header header = { .misc = PERF_RECORD_MISC_USER };
	void *at = record->words + 1;

	if (item->kind == PERF_KIND_FORK) {
		header = (struct perf_event_header){ .type = PERF_RECORD_FORK };
		at = PUT(at, struct ids, item->pid, item->task.parent_pid);
		at = PUT(at, struct ids, item->tid, item->task.parent_tid);
		at = PUT(at, uint64_t, item->time);
	} else if (item->kind == PERF_KIND_COMM) {
		header.type = PERF_RECORD_COMM;
		header.misc |= item->comm.exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
		at = put_text(PUT(at, struct ids, item->pid, item->tid), item->comm.name);
	} else {
		header.type = PERF_RECORD_MMAP2;
		if (item->pid == PERF_UNKNOWN)
			header.misc = PERF_RECORD_MISC_KERNEL;
		header.misc |= *item->map.build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
		at = put_map(PUT(at, struct ids, item->pid, item->tid), item);
	}
	at = PUT(at, struct ids, item->pid, item->tid);
	at = PUT(at, uint64_t, item->time);
	at = PUT(at, uint64_t, id);
	header.size = (char *)at - (char *)record;
	item->raw = memcpy(record, &header, sizeof(header));
}
