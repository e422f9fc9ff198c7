/*
 * Unwinds each sample of a perf.data that has copies of the stack. Prints the number of samples, of
 * frames and of rooted chains, and the CPU time in the unwinder, which starts with nothing cached.
 */
#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/unwind/unwind.h"

int main(int argc, char **argv)
{
	struct unwinder *unwinder = unwinder_new(NULL);
	struct perf_reader *reader;
	struct perf_item item;
	struct error err;
	size_t count, samples = 0, frames = 0, rooted = 0;
	int64_t spent_ns = 0;

	if (argc != 2 || perf_reader_open(argv[1], &reader, &err) < 0) {
		fprintf(stderr, "%s\n", argc == 2 ? err.message : "usage: unwind PERF.DATA");
		return 1;
	}

	const struct perf_event *events = perf_reader_events(reader, &count);

	while (perf_reader_next(reader, &item)) {
		unwinder_follow(unwinder, &item);
		if (item.kind != PERF_KIND_SAMPLE)
			continue;

		/* This clock is a system call, so one reading's own time is taken off. */
		int64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		unwinder_add_chain(unwinder, &item, events[item.event].attr.sample_regs_user);
		spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start - (start - before);
		samples++;
		frames += item.sample.frames;
		rooted += item.sample.reach == STACK_ROOTED;
	}
	printf("%zu %zu %zu %lld\n", samples, frames, rooted, (long long)spent_ns);
	perf_reader_close(reader);
	unwinder_free(unwinder);
	return 0;
}
