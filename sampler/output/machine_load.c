#include "sampler/output/machine_load.h"

#include <ctype.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/clock.h"

/* The columns of a CPU's line in /proc/stat. */
enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IO_WAIT,
	IRQ,
	SOFT_IRQ,
	STEAL,
	COLUMNS
};

static void add_cpu(struct machine_load *load, char *columns)
{
	for (int i = 0; i < COLUMNS; i++) {
		int64_t ns = strtoll(columns, &columns, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));

		load->busy_ns += i == IDLE || i == IO_WAIT ? 0 : ns;
		load->stolen_ns += i == STEAL ? ns : 0;
	}
}

struct machine_load machine_load_read(void)
{
	struct machine_load load = { .recorder_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) };
	cpu_set_t allowed;
	FILE *file =
		sched_getaffinity(0, sizeof(allowed), &allowed) ? NULL : fopen("/proc/stat", "re");
	char line[256], *columns;

	if (!file)
		return load;
	while (fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3))
		if (isdigit((unsigned char)line[3]) &&
		    CPU_ISSET(strtoul(line + 3, &columns, 10), &allowed))
			add_cpu(&load, columns);
	fclose(file);
	return load;
}

int machine_count_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return (int)sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&allowed);
}
