#include "lib/symbols/package.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

/* A package may list /lib/x for what is now /usr/lib/x. */
static const char *without_usr(const char *path)
{
	return strncmp(path, "/usr/", strlen("/usr/")) == 0 ? path + strlen("/usr") : path;
}

static bool is_listed(const char *list, const char *path)
{
	FILE *file = fopen(list, "re");
	CLEANUP(freep) char *line = NULL;
	bool listed = false;
	size_t size;

	if (!file)
		return false;
	while (!listed && getline(&line, &size, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		listed = strcmp(without_usr(line), without_usr(path)) == 0;
	}
	fclose(file);
	return listed;
}

/* Debian makes a -dbgsym for each package, except where the maintainer builds one by hand. */
static char *debug_package(const char *package)
{
	if (strcmp(package, "libc6") == 0)
		return mem_string("libc6-dbg");
	if (fnmatch("?(lib)python3.+([0-9])?(-minimal|-stdlib)", package, FNM_EXTMATCH) == 0) {
		const char *name = strstr(package, "python");

		return mem_format("%.*s-dbg", (int)strcspn(name, "-"), name);
	}
	if (fnmatch("openjdk-+([0-9])-*", package, FNM_EXTMATCH) == 0)
		return mem_format("openjdk-%ld-dbg",
				  strtol(package + strlen("openjdk-"), NULL, 10));
	return mem_format("%s-dbgsym", package);
}

char *package_with_symbols(const char *lists, const char *path)
{
	CLEANUP(freep) char *pattern = mem_format("%s/*.list", lists);
	char *found = NULL;
	glob_t all = { 0 };

	glob(pattern, 0, NULL, &all);
	for (size_t i = 0; i < all.gl_pathc && !found; i++) {
		char *package = basename(all.gl_pathv[i]);

		if (!is_listed(all.gl_pathv[i], path))
			continue;
		*strrchr(package, '.') = '\0';
		package[strcspn(package, ":")] = '\0'; /* its architecture */
		found = debug_package(package);
	}
	globfree(&all);
	return found;
}
