#include "sampler/output/energy.h"

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

/* AMD's packages are here too. Those of intel-rapl-mmio are the same ones again. */
#define ZONES "/sys/class/powercap/intel-rapl:*"
/* The other zones are its parts, memory, or a platform that includes it. */
#define PACKAGE_NAME "package-"
#define TEXT_SIZE 32

struct package {
	int fd;
	int64_t last_uj, range_uj;
};

static int open_in(const char *zone, const char *file)
{
	CLEANUP(freep) char *path = mem_format("%s/%s", zone, file);

	return open(path, O_RDONLY | O_CLOEXEC);
}

/* -1 if there is none. */
static int64_t read_number(int fd)
{
	char text[TEXT_SIZE] = "";

	return pread(fd, text, sizeof(text) - 1, 0) > 0 ? strtoll(text, NULL, 10) : -1;
}

static bool is_package(const char *zone)
{
	CLEANUP(fd_closep) int fd = open_in(zone, "name");
	char name[sizeof(PACKAGE_NAME)] = "";

	return read(fd, name, sizeof(name) - 1) > 0 && !strcmp(name, PACKAGE_NAME);
}

static bool add_package(struct energy_meter *meter, const char *zone)
{
	CLEANUP(fd_closep) int range = open_in(zone, "max_energy_range_uj");
	struct package *package = vec_add(&meter->packages);

	package->fd = open_in(zone, "energy_uj");
	package->last_uj = read_number(package->fd);
	package->range_uj = read_number(range);
	return package->last_uj >= 0 && package->range_uj > 0;
}

void energy_open(struct energy_meter *meter)
{
	glob_t zones = { 0 };
	bool readable = true;

	glob(ZONES, 0, NULL, &zones);
	for (size_t i = 0; readable && i < zones.gl_pathc; i++)
		readable = !is_package(zones.gl_pathv[i]) || add_package(meter, zones.gl_pathv[i]);
	globfree(&zones);
	if (!readable)
		energy_close(meter);
}

/* A reading that fails is made up for by the next. */
int64_t energy_read_uj(struct energy_meter *meter)
{
	int64_t sum_uj = 0;

	vec_each(package, &meter->packages) {
		int64_t now_uj = read_number(package->fd);

		if (now_uj < 0)
			continue;
		sum_uj += now_uj - package->last_uj +
			  (now_uj < package->last_uj ? package->range_uj : 0);
		package->last_uj = now_uj;
	}
	return sum_uj;
}

void energy_close(struct energy_meter *meter)
{
	vec_each(package, &meter->packages)
		fd_closep(&package->fd);
	vec_free(&meter->packages);
}
