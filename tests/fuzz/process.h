/* A process whose memory, from BASE on, is a fuzzer's input. */
#pragma once

#include <sys/param.h>

#include "lib/base/cursor.h"

#define BASE 0x10000

static struct cursor memory;

static size_t read_input(uint32_t tid, uint64_t address, void *out, size_t size)
{
	uint64_t offset = address - BASE;

	(void)tid;
	if (offset >= memory.left)
		return 0;
	memset(out, 0, size);
	memcpy(out, memory.at + offset, MIN(size, memory.left - offset));
	return size;
}
