#include "lib/formats/perfdata/decode.h"

#include "lib/base/table.h"
#include "lib/base/vec.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/readings.h"

/* Newer than the oldest headers that we build with. */
#define SAMPLE_BRANCH_COUNTERS (1U << 19)
#define MISC_LOST_TO_FILTER (1U << 15)

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct event_id {
	uint64_t id;
	size_t event;
	UT_hash_handle hh;
};

struct perf_decoder {
	bool swap;
	VEC(struct perf_event_attr) attrs;
	struct event_id *ids, *last_id;
	struct readings readings;
	/* The last sample, and the counter values in it that have not yet become samples. */
	struct perf_item leader;
	struct fields values;
	uint64_t chain[PERF_RECORD_SIZE_MAX / sizeof(uint64_t)];
};

struct perf_decoder *perf_decoder_new(bool swap)
{
	struct perf_decoder *d = NEW(struct perf_decoder);

	d->swap = swap;
	return d;
}

void perf_decoder_free(struct perf_decoder *d)
{
	if (!d)
		return;
	TABLE_FREE(d->ids, free);
	readings_free(&d->readings);
	vec_free(&d->attrs);
	free(d);
}

bool perf_decoder_find(struct perf_decoder *d, uint64_t id, size_t *event)
{
	if (!d->last_id || d->last_id->id != id)
		HASH_FIND(hh, d->ids, &id, sizeof(id), d->last_id);
	if (d->last_id)
		*event = d->last_id->event;
	return d->last_id;
}

void perf_decoder_add(struct perf_decoder *d, const struct perf_event *event)
{
	for (size_t i = 0, known; i < event->n_ids; i++) {
		if (perf_decoder_find(d, event->ids[i], &known))
			continue;

		struct event_id *entry = NEW(struct event_id);

		entry->id = event->ids[i];
		entry->event = d->attrs.n;
		HASH_ADD(hh, d->ids, id, sizeof(entry->id), entry);
	}
	*vec_add(&d->attrs) = event->attr;
}

/* Few are set, and plain x86-64 has no instruction for this. */
static size_t bits_in(uint64_t mask)
{
	size_t count = 0;

	for (; mask; mask &= mask - 1)
		count++;
	return count;
}

static uint64_t word_at(struct fields f, size_t index)
{
	fields_words(&f, index);
	return fields_u64(&f);
}

/* Counting from 0. */
static uint64_t word_from_end(struct fields f, size_t index)
{
	cursor_take(&f.c, f.c.left - (index + 1) * sizeof(uint64_t));
	return fields_u64(&f);
}

/* All events keep their id in one place, so the first tells where. 0 if there is none. */
static uint64_t record_id(const struct perf_event_attr *first, uint32_t type, struct fields body)
{
	uint64_t has = first->sample_type;
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (has & PERF_SAMPLE_IDENTIFIER)
		before = after = 0;
	else if (!(has & PERF_SAMPLE_ID))
		return 0;
	if (type == PERF_RECORD_SAMPLE)
		return word_at(body, bits_in(has & before));
	return first->sample_id_all ? word_from_end(body, bits_in(has & after)) : 0;
}

/* Fails for a sample of no known event. Records that perf made up belong to the first. */
static bool record_event(struct perf_decoder *d, uint32_t type, struct fields body, size_t *event)
{
	uint64_t id = d->attrs.n > 1 ? record_id(d->attrs.at, type, body) : 0;

	*event = 0;
	return !id || perf_decoder_find(d, id, event) || type != PERF_RECORD_SAMPLE;
}

/* The fields that samples and other records' trailers share. `has` must say which are there. */
static void read_identity(struct fields *f, uint64_t has, struct perf_item *item)
{
	if (has & PERF_SAMPLE_TID) {
		item->pid = fields_u32(f);
		item->tid = fields_u32(f);
	}
	if (has & PERF_SAMPLE_TIME)
		item->time = fields_u64(f);
	if (item->time == UINT64_MAX)
		item->time = 0;
	fields_words(f, bits_in(has & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (has & PERF_SAMPLE_CPU) {
		item->cpu = fields_u32(f);
		fields_u32(f);
	}
}

/* Reads up to a sample's period, or another record's trailer. */
static bool read_common(struct perf_decoder *d, uint32_t type, struct fields *body,
			struct perf_item *item)
{
	item->pid = item->tid = item->cpu = PERF_UNKNOWN;
	item->time = 0;
	if (!record_event(d, type, *body, &item->event))
		return false;

	const struct perf_event_attr *attr = &d->attrs.at[item->event];

	if (type == PERF_RECORD_SAMPLE) {
		item->id = attr->sample_type & PERF_SAMPLE_IDENTIFIER ? fields_u64(body) : 0;
		item->sample = (struct perf_sample){ 0 };
		if (attr->sample_type & PERF_SAMPLE_IP)
			item->sample.ip = fields_u64(body);
		read_identity(body, attr->sample_type, item);
	} else if (attr->sample_id_all) {
		uint64_t has = attr->sample_type & TRAILER_FIELDS;
		struct fields trailer = *body;

		if (cursor_take(&trailer.c, trailer.c.left - bits_in(has) * sizeof(uint64_t)))
			read_identity(&trailer, has, item);
	}
	return true;
}

uint64_t perf_decode_time(struct perf_decoder *d, const void *raw)
{
	struct fields body = record_body(raw, d->swap);
	struct perf_item item;

	read_common(d, record_header(raw, d->swap).type, &body, &item);
	return item.time;
}

static size_t time_words(uint64_t format)
{
	return bits_in(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/* Takes the counter values, and returns those that say whose they are. */
static struct fields take_values(struct fields *f, uint64_t format)
{
	uint64_t words = 1 + bits_in(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	if (format & PERF_FORMAT_GROUP) {
		uint64_t count = fields_u64(f);

		words = count > UINT32_MAX ? count : words * count;
		fields_words(f, time_words(format));
	} else {
		words += time_words(format);
	}

	const void *values = fields_words(f, words);
	bool usable = values && (format & PERF_FORMAT_ID);

	return fields_over(values, usable ? words * sizeof(uint64_t) : 0, f->swap);
}

static void read_chain(struct perf_decoder *d, struct fields *f, struct perf_sample *sample)
{
	uint64_t count = fields_u64(f);
	struct fields chain = *f;
	bool kernel = sample->kernel;

	if (!fields_words(f, count))
		return;
	sample->chain = d->chain;
	while (count--) {
		uint64_t address = fields_u64(&chain);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			kernel = address != (uint64_t)PERF_CONTEXT_USER &&
				 address != (uint64_t)PERF_CONTEXT_GUEST_USER;
			continue;
		}
		d->chain[sample->frames++] = address;
		if (kernel)
			sample->kernel_frames = sample->frames;
	}
}

static void skip_branches(struct fields *f, uint64_t options)
{
	uint64_t count = fields_u64(f);

	fields_words(f, bits_in(options & PERF_SAMPLE_BRANCH_HW_INDEX));
	for (int i = 0; i < (options & SAMPLE_BRANCH_COUNTERS ? 4 : 3); i++)
		fields_words(f, count);
}

static void read_user_state(struct fields *f, const struct perf_event_attr *attr,
			    struct perf_sample *sample)
{
	uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? fields_u64(f) : 0;
	const void *registers = fields_words(f, abi ? bits_in(attr->sample_regs_user) : 0);

	if (abi == PERF_SAMPLE_REGS_ABI_64)
		sample->registers = registers;

	uint64_t reserved = attr->sample_type & PERF_SAMPLE_STACK_USER ? fields_u64(f) : 0;

	if (reserved) {
		sample->stack = cursor_take(&f->c, reserved);

		uint64_t used = fields_u64(f);

		sample->stack_size = used < reserved ? used : reserved;
	}
}

static void read_sample(struct perf_decoder *d, struct fields *f, uint16_t misc,
			struct perf_item *item)
{
	const struct perf_event_attr *attr = &d->attrs.at[item->event];
	struct perf_sample *sample = &item->sample;
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t has = attr->sample_type;

	item->kind = PERF_KIND_SAMPLE;
	sample->kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_HYPERVISOR ||
			 mode == PERF_RECORD_MISC_GUEST_KERNEL;
	sample->period = has & PERF_SAMPLE_PERIOD ? fields_u64(f) : attr->sample_period;
	if (has & PERF_SAMPLE_READ)
		d->values = take_values(f, attr->read_format);
	if (has & PERF_SAMPLE_CALLCHAIN)
		read_chain(d, f, sample);
	if (has & PERF_SAMPLE_RAW) {
		sample->payload_size = fields_u32(f);
		sample->payload = cursor_take(&f->c, sample->payload_size);
	}
	if (has & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(f, attr->branch_sample_type);
	read_user_state(f, attr, sample);
}

static void read_map(struct fields *f, struct perf_event_header header, struct perf_item *item)
{
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	item->kind = PERF_KIND_MAP;
	item->pid = fields_u32(f);
	item->tid = fields_u32(f);
	if (mode == PERF_RECORD_MISC_KERNEL)
		item->pid = PERF_UNKNOWN;
	item->map.start = fields_u64(f);
	item->map.size = fields_u64(f);
	item->map.offset = fields_u64(f);
	item->map.executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
	item->map.build_id[0] = '\0';
	item->map.inode = 0;
	if (header.type == PERF_RECORD_MMAP2 && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		/* The id's size, three spare bytes and the id; then protection and flags. */
		const uint8_t *identity = cursor_take(&f->c, 4 + PERF_BUILD_ID_MAX + 8);

		if (identity)
			build_id_to_hex(item->map.build_id, identity + 4, identity[0]);
	} else if (header.type == PERF_RECORD_MMAP2) {
		fields_u64(f); /* the device */
		item->map.inode = fields_u64(f);
		cursor_take(&f->c, 8 + 8); /* its generation, protection and flags */
	}
	item->map.path = cursor_string(&f->c);
}

static void read_comm(struct fields *f, uint16_t misc, struct perf_item *item)
{
	item->kind = PERF_KIND_COMM;
	item->pid = fields_u32(f);
	item->tid = fields_u32(f);
	item->comm.name = cursor_string(&f->c);
	item->comm.exec = misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void read_task(struct fields *f, enum perf_kind kind, struct perf_item *item)
{
	item->kind = kind;
	item->pid = fields_u32(f);
	item->task.parent_pid = fields_u32(f);
	item->tid = fields_u32(f);
	item->task.parent_tid = fields_u32(f);
}

static void read_body(struct perf_decoder *d, struct fields *f, struct perf_event_header header,
		      struct perf_item *item)
{
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		read_sample(d, f, header.misc, item);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_map(f, header, item);
		break;
	case PERF_RECORD_COMM:
		read_comm(f, header.misc, item);
		break;
	case PERF_RECORD_FORK:
		read_task(f, PERF_KIND_FORK, item);
		readings_restart(&d->readings, item->tid);
		break;
	case PERF_RECORD_EXIT:
		read_task(f, PERF_KIND_EXIT, item);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		item->kind = PERF_KIND_SWITCH;
		item->context_switch.out = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
		item->context_switch.preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		fields_words(f, header.type == PERF_RECORD_LOST); /* an id */
		item->kind = header.misc & MISC_LOST_TO_FILTER ? PERF_KIND_OTHER : PERF_KIND_LOST;
		item->lost.count = fields_u64(f);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		item->kind = PERF_KIND_THROTTLE;
		item->throttle.on = header.type == PERF_RECORD_THROTTLE;
		break;
	default:
		break;
	}
}

bool perf_decode_derived(struct perf_decoder *d, struct perf_item *item)
{
	while (d->values.c.left) {
		const struct perf_event_attr *attr = &d->attrs.at[d->leader.event];
		uint64_t value = fields_u64(&d->values);

		if (!(attr->read_format & PERF_FORMAT_GROUP))
			fields_words(&d->values, time_words(attr->read_format));

		uint64_t id = fields_u64(&d->values);

		fields_words(&d->values, bits_in(attr->read_format & PERF_FORMAT_LOST));
		*item = d->leader;
		if (!perf_decoder_find(d, id, &item->event))
			continue;
		item->raw = NULL;
		item->sample.derived = true;
		item->sample.period = readings_advance(
			&d->readings, id, attr->inherit ? item->tid : PERF_UNKNOWN, value);
		if (item->sample.period)
			return true;
	}
	return false;
}

/* The first counter that grew, which is nearly always the leader's own, stands for the record. */
static void take_first_value(struct perf_decoder *d, struct perf_item *item)
{
	d->leader = *item;
	if (!perf_decode_derived(d, item))
		item->kind = PERF_KIND_OTHER;
	item->raw = d->leader.raw;
	item->sample.derived = item->event != d->leader.event;
}

bool perf_decode(struct perf_decoder *d, const void *raw, struct perf_item *item)
{
	struct perf_event_header header = record_header(raw, d->swap);
	struct fields body = record_body(raw, d->swap);

	item->kind = PERF_KIND_OTHER;
	item->raw = raw;
	d->values.c.left = 0;
	if (!read_common(d, header.type, &body, item))
		return false;
	read_body(d, &body, header, item);
	if (body.c.overrun)
		d->values.c.left = 0;
	if (d->values.c.left)
		take_first_value(d, item);
	return !body.c.overrun;
}
