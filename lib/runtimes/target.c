#include "lib/runtimes/target.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define PAGE_BYTES 4096U /* divides every page size, so one is mapped whole or not at all */
#define PAGE_BITS 8

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00

struct page {
	uint64_t start, moment;
	uint32_t pid;
	bool is_mapped;
	uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
};

struct target {
	target_reader *read;
	uint32_t pid, tid;
	uint64_t moment;
	struct page pages[1 << PAGE_BITS];
};

struct target *target_new(target_reader *read)
{
	struct target *target = NEW(struct target);

	target->read = read;
	target->moment = 1;
	return target;
}

void target_free(struct target *target)
{
	free(target);
}

void target_choose(struct target *target, uint32_t pid, uint32_t tid)
{
	target->pid = pid;
	target->tid = tid;
}

uint32_t target_own_tid(const struct target *target)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/task/%u/status", target->pid, target->tid);
	CLEANUP(freep) char *line = NULL;
	FILE *file = fopen(path, "re");
	uint32_t tid = target->tid;

	if (!file)
		return tid;
	for (size_t size = 0; getline(&line, &size, file) > 0;)
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			tid = strtoul(strrchr(line, '\t'), NULL, 10);
	fclose(file);
	return tid;
}

void target_refresh(struct target *target)
{
	target->moment++;
}

/* NULL if it cannot be read. The thread may have ended, or the first thread alone. */
static const struct page *page_of(struct target *target, uint64_t address)
{
	uint64_t start = address - address % PAGE_BYTES;
	struct page *page =
		&target->pages[start / PAGE_BYTES * 0x9e3779b97f4a7c15 >> (64 - PAGE_BITS)];

	if (page->start != start || page->moment != target->moment || page->pid != target->pid) {
		page->start = start;
		page->moment = target->moment;
		page->pid = target->pid;
		page->is_mapped =
			start &&
			(target->read(target->pid, start, page->words, PAGE_BYTES) == PAGE_BYTES ||
			 (target->tid != target->pid &&
			  target->read(target->tid, start, page->words, PAGE_BYTES) == PAGE_BYTES));
	}
	return page->is_mapped ? page : NULL;
}

bool target_read(struct target *target, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const struct page *page = page_of(target, address + done);
		size_t within = (address + done) % PAGE_BYTES;

		if (!page) {
			memset(out, 0, size);
			return false;
		}
		part = MIN(size - done, PAGE_BYTES - within);
		memcpy((char *)out + done, (const char *)page->words + within, part);
	}
	return true;
}

uint64_t target_word(struct target *target, uint64_t address)
{
	uint64_t value;

	target_read(target, address, &value, sizeof(value));
	return value;
}

int32_t target_int(struct target *target, uint64_t address)
{
	int32_t value;

	target_read(target, address, &value, sizeof(value));
	return value;
}

uint8_t target_byte(struct target *target, uint64_t address)
{
	uint8_t value;

	target_read(target, address, &value, sizeof(value));
	return value;
}

/* A byte of a file name that was no UTF-8 is kept by Python as a lone surrogate. */
static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
	int more = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	*out++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

char *target_text(struct target *target, uint64_t address, size_t length, size_t width)
{
	CLEANUP(freep) char *text = mem_zeroed(length + 1, sizeof(uint32_t));
	char *end = text;

	for (size_t i = 0; i < length; i++) {
		uint32_t point = 0;
		uint16_t low = 0;

		if (!target_read(target, address + i * width, &point, width) || !point)
			return NULL;
		if (width == sizeof(low) && point >> 10 == HIGH_SURROGATE >> 10 && i + 1 < length &&
		    target_read(target, address + (i + 1) * width, &low, width) &&
		    low >> 10 == LOW_SURROGATE >> 10) {
			point = 0x10000 + ((point - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
			i++;
		}
		end = put_utf8(end, point);
	}
	return TAKE(text);
}

uint64_t target_find_before(struct target *target, uint64_t address, size_t reach, uint64_t value)
{
	uint64_t first = address - MIN(address, reach);
	const struct page *page;

	for (uint64_t end = address - address % sizeof(value);
	     end > first && (page = page_of(target, end - 1));)
		for (uint64_t stop = MAX(first, page->start); end > stop;) {
			end -= sizeof(value);
			if (page->words[(end - page->start) / sizeof(value)] == value)
				return end;
		}
	return 0;
}
