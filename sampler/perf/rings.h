/* One ring for each CPU, read as a single stream in time order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct perf_decoder;
struct rings;

/* Maps a ring on each descriptor, all of `size` bytes or as near as locked memory allows. */
int rings_map(const int *fds, size_t count, size_t size, struct rings **out);

/* The size that each got. */
size_t rings_size(const struct rings *rings);

/* Accepts NULL. */
void rings_unmap(struct rings *rings);

/* Hands over each record up to until_ns with its ring's index. Makes no system call. */
void rings_drain(struct rings *rings, struct perf_decoder *decoder, uint64_t until_ns,
		 void (*take)(const void *record, size_t ring, void *context), void *context);
