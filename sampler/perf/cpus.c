#include "sampler/perf/cpus.h"

#include <glob.h>
#include <linux/perf_event.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/util.h"
#include "sampler/perf/affinity.h"

#define PMUS "/sys/bus/event_source/devices"
#define CPUS "/sys/devices/system/cpu"
#define KIB 1024

/* The first line that begins with `start`, less that and its end. Empty if there is none. */
__attribute__((format(printf, 2, 3))) static char *line_after(const char *start, const char *format,
							      ...)
{
	CLEANUP(freep) char *path = NULL;
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;
	bool found = false;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&path, format, arguments) < 0)
		abort();
	va_end(arguments);

	FILE *file = fopen(path, "re");

	while (file && !found && getline(&line, &size, file) > 0)
		found = !strncmp(line, start, strlen(start));
	if (file)
		fclose(file);
	if (!found)
		return mem_string("");
	line[strcspn(line, "\n")] = '\0';
	return mem_string(line + strlen(start));
}

/* Frees the line. */
static long number_of(char *line, long otherwise)
{
	long number = *line ? strtol(line, NULL, 0) : otherwise;

	free(line);
	return number;
}

long kernel_number(const char *path, long otherwise)
{
	return number_of(line_after("", "%s", path), otherwise);
}

long cpus_setting(const struct cpus *cpus, const char *name, long otherwise)
{
	return number_of(line_after("", "%s/proc/sys/kernel/%s", cpus->root, name), otherwise);
}

long cpus_pmu_number(const struct cpus *cpus, const struct core_pmu *pmu, const char *file)
{
	return number_of(line_after("", "%s" PMUS "/%s/%s", cpus->root, pmu->name, file), -1);
}

static char *cache_line(const struct cpus *cpus, int cpu, int index, const char *file)
{
	return line_after("", "%s" CPUS "/cpu%d/cache/index%d/%s", cpus->root, cpu, index, file);
}

size_t cpus_cache_size(const struct cpus *cpus, int cpu, int level)
{
	for (int index = 0;; index++) {
		CLEANUP(freep) char *type = cache_line(cpus, cpu, index, "type");

		if (!*type)
			return 0;
		if (strcmp(type, "Instruction") != 0 &&
		    number_of(cache_line(cpus, cpu, index, "level"), 0) == level)
			return number_of(cache_line(cpus, cpu, index, "size"), 0) * KIB;
	}
}

bool cpu_list_has(const cpu_list *list, int cpu)
{
	vec_each(member, list)
		if (*member == cpu)
			return true;
	return false;
}

static void add_cpu(cpu_list *list, int cpu)
{
	if (!cpu_list_has(list, cpu))
		*vec_add(list) = cpu;
}

static void add_all(cpu_list *list, const cpu_list *more)
{
	vec_each(cpu, more)
		add_cpu(list, *cpu);
}

/* Takes ranges, as in "0-3,8", and frees them. Returns whether there were any. */
static bool add_ranges(cpu_list *list, char *ranges)
{
	char *at = ranges;

	for (; *at >= '0' && *at <= '9'; at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		while (first <= last && first < AFFINITY_CPUS_MAX)
			add_cpu(list, (int)first++);
	}

	bool any = at != ranges;

	free(ranges);
	return any;
}

/* The controller is in version 2 unless version 1 has it. Beside version 1, that has a subfolder.
 */
char *cpus_perf_cgroup(const struct cpus *cpus, pid_t pid)
{
	CLEANUP(freep) char *hierarchy = line_after("perf_event\t", "%s/proc/cgroups", cpus->root);
	long number = strtol(hierarchy, NULL, 10);
	CLEANUP(freep)
	char *start = number ? mem_format("%ld:perf_event:", number) : mem_string("0::");
	CLEANUP(freep) char *path = line_after(start, "%s/proc/%d/cgroup", cpus->root, pid);
	CLEANUP(freep)
	char *unified = mem_format("%s/sys/fs/cgroup/unified/cgroup.procs", cpus->root);

	if (!*path || !strncmp(path, "/..", 3))
		return NULL;
	return mem_format("%s/sys/fs/cgroup%s%s", cpus->root,
			  number                       ? "/perf_event"
			  : access(unified, F_OK) == 0 ? "/unified"
						       : "",
			  path);
}

/* From the nearest of its cgroups that has the controller. Version 1 is not looked at. */
static bool add_cpuset_of(cpu_list *list, const char *root, pid_t pid)
{
	CLEANUP(freep) char *path = line_after("0::", "%s/proc/%d/cgroup", root, pid);

	if (!*path || !strncmp(path, "/..", 3)) /* outside this cgroup namespace */
		return false;
	while (!add_ranges(
		list, line_after("", "%s/sys/fs/cgroup%s/cpuset.cpus.effective", root, path))) {
		char *slash = strrchr(path, '/');

		if (!slash)
			return false;
		*slash = '\0';
	}
	return true;
}

static void *add_own_cpus(void *list)
{
	affinity_add(list, 0);
	return list;
}

/*
 * A program can widen its affinity as far as its cpuset. The numbers come from the scheduler where
 * they can, since LXCFS makes up those in sysfs.
 */
static void find_allowed(struct cpus *cpus, pid_t pid)
{
	cpu_list online = { 0 }, possible = { 0 };

	add_ranges(&online, line_after("", "%s" CPUS "/online", cpus->root));
	add_ranges(&possible, line_after("", "%s" CPUS "/possible", cpus->root));
	affinity_add(&cpus->allowed, pid);
	cpus->n_home = cpus->allowed.n;

	bool known = (possible.n && cpus->n_home >= possible.n) ||
		     (pid ? add_cpuset_of(&cpus->allowed, cpus->root, pid)
			  : !!affinity_run_on(NULL, add_own_cpus, &cpus->allowed));

	if (!known)
		add_all(&cpus->allowed, &online);
	add_all(&cpus->all, &cpus->allowed);
	add_all(&cpus->all, &online);
	vec_free(&online);
	vec_free(&possible);
}

/* Takes over the name. */
static void add_kind(struct cpus *cpus, char *name, const cpu_list *its)
{
	struct core_pmu pmu = { .name = name };

	vec_each(cpu, &cpus->allowed)
		if (cpu_list_has(its, *cpu))
			*vec_add(&pmu.cpus) = *cpu;
	pmu.type = cpus->hybrid ? cpus_pmu_number(cpus, &pmu, "type") : PERF_TYPE_RAW;
	if (pmu.cpus.n)
		*vec_add(&cpus->kinds) = pmu;
	else
		free(name);
}

/* Only the PMUs of cores have a file called "cpus", and on x86 only hybrid ones. */
static void find_kinds(struct cpus *cpus)
{
	CLEANUP(freep) char *pattern = mem_format("%s" PMUS "/*/cpus", cpus->root);
	glob_t found;
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	cpus->hybrid = count > 1;
	for (size_t i = 0; i < count; i++) {
		char *path = found.gl_pathv[i];
		cpu_list its = { 0 };

		add_ranges(&its, line_after("", "%s", path));
		*strrchr(path, '/') = '\0';
		add_kind(cpus, mem_string(basename(path)), &its);
		vec_free(&its);
	}
	globfree(&found);
	if (cpus->kinds.n)
		return;
	cpus->hybrid = false;
	add_kind(cpus, mem_string("cpu"), &cpus->allowed);
}

static char *read_x86_id(const char *root)
{
	CLEANUP(freep) char *path = mem_format("%s/proc/cpuinfo", root);
	CLEANUP(freep) char *line = NULL;
	FILE *file = fopen(path, "re");
	char vendor[16] = "", family[8] = "", model[8] = "", stepping[8] = "0";
	size_t size = 0;

	if (!file)
		return NULL;
	while (getline(&line, &size, file) > 1) { /* up to the end of the first CPU */
		sscanf(line, "vendor_id : %15s", vendor);
		sscanf(line, "cpu family : %7[0-9]", family);
		sscanf(line, "model : %7[0-9]", model);
		sscanf(line, "stepping : %7[0-9]", stepping);
	}
	fclose(file);
	return *vendor && *model ? mem_format("%s,%s,%s,%s", vendor, family, model, stepping)
				 : NULL;
}

static char *read_id(const char *root, int cpu)
{
	CLEANUP(freep)
	char *midr = line_after("", "%s" CPUS "/cpu%d/regs/identification/midr_el1", root, cpu);

	return *midr ? TAKE(midr) : read_x86_id(root);
}

void cpus_read(struct cpus *cpus, const char *root, pid_t pid)
{
	*cpus = (struct cpus){ .root = root };
	find_allowed(cpus, pid);
	find_kinds(cpus);
	cpus->id_text = read_id(root, cpus->allowed.n ? cpus->allowed.at[0] : 0);
	cpus->id = cpu_id_parse(cpus->id_text);
}

static void free_kinds(struct cpus *cpus)
{
	vec_each(pmu, &cpus->kinds) {
		free(pmu->name);
		vec_free(&pmu->cpus);
	}
	vec_free(&cpus->kinds);
}

static bool is_ranges(const char *text)
{
	regex_t form;

	regcomp(&form, "^[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*$", REG_EXTENDED | REG_NOSUB);

	bool matches = !regexec(&form, text, 0, NULL, 0);

	regfree(&form);
	return matches;
}

bool cpus_choose(struct cpus *cpus, const char *choice)
{
	cpu_list named = { 0 }, before = cpus->all;
	size_t n_home = cpus->n_home;

	if (!strcmp(choice, "all"))
		add_all(&named, &before);
	else if (!strcmp(choice, "affinity"))
		add_all(&named, &(cpu_list){ before.at, n_home, 0 });
	else if (is_ranges(choice))
		add_ranges(&named, mem_string(choice));
	cpus->allowed.n = cpus->n_home = 0;
	for (size_t i = 0; i < before.n; i++) {
		if (cpu_list_has(&named, before.at[i])) {
			*vec_add(&cpus->allowed) = before.at[i];
			cpus->n_home += i < n_home;
		}
	}
	cpus->all = (cpu_list){ 0 };
	add_all(&cpus->all, &cpus->allowed);
	add_all(&cpus->all, &before);
	vec_free(&before);
	vec_free(&named);
	free_kinds(cpus);
	find_kinds(cpus);
	return cpus->allowed.n;
}

void cpus_free(struct cpus *cpus)
{
	free_kinds(cpus);
	vec_free(&cpus->allowed);
	vec_free(&cpus->all);
	free(TAKE(cpus->id_text));
}
