#include "sampler/perf/cpus.h"

#include <glob.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "lib/base/util.h"

/* The caller frees it. Empty if the file cannot be read. */
static char *first_line(const char *path)
{
	FILE *file = fopen(path, "re");
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;
	bool got = file && getline(&line, &size, file) > 0;

	if (file)
		fclose(file);
	return got ? TAKE(line) : mem_string("");
}

long kernel_number(const char *path, long otherwise)
{
	CLEANUP(freep) char *line = first_line(path);

	return *line ? strtol(line, NULL, 10) : otherwise;
}

/* The file holds ranges, as in "0-3,8". */
static void read_list(cpu_list *list, const char *path)
{
	CLEANUP(freep) char *line = first_line(path);

	for (char *at = line; *at >= '0' && *at <= '9'; at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		while (first <= last)
			*vec_add(list) = (int)first++;
	}
}

/* Only the PMUs of cores have a file called "cpus". */
static void read_pmu(struct core_pmu *pmu, char *cpus_path)
{
	read_list(&pmu->cpus, cpus_path);
	*strrchr(cpus_path, '/') = '\0';

	CLEANUP(freep) char *type_path = mem_format("%s/type", cpus_path);

	pmu->name = mem_string(basename(cpus_path));
	pmu->type = kernel_number(type_path, 0);
}

void cpus_read(struct cpus *cpus, const char *sysfs)
{
	CLEANUP(freep) char *online = mem_format("%s/devices/system/cpu/online", sysfs);
	CLEANUP(freep) char *pattern = mem_format("%s/bus/event_source/devices/*/cpus", sysfs);
	glob_t found;

	*cpus = (struct cpus){ 0 };
	read_list(&cpus->online, online);
	for (int cpu = 0, count = cpus->online.n ? 0 : get_nprocs_conf(); cpu < count; cpu++)
		*vec_add(&cpus->online) = cpu;
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; found.gl_pathc > 1 && i < found.gl_pathc; i++)
		read_pmu(vec_add(&cpus->hybrid), found.gl_pathv[i]);
	globfree(&found);
}

void cpus_free(struct cpus *cpus)
{
	vec_each(pmu, &cpus->hybrid) {
		free(pmu->name);
		vec_free(&pmu->cpus);
	}
	vec_free(&cpus->hybrid);
	vec_free(&cpus->online);
}

bool cpu_list_has(const cpu_list *list, int cpu)
{
	vec_each(member, list)
		if (*member == cpu)
			return true;
	return false;
}
