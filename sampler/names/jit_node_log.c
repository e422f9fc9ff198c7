#include "sampler/names/jit_node_log.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/util.h"

/* What V8 logs when it was asked to log nothing. */
#define IDLE_LINE "@(v8-version|v8-platform|new|delete|heap-capacity|heap-available),*"

void node_log_note_folder(folder_list *folders, uint32_t pid)
{
	CLEANUP(freep) char *link = mem_format("/proc/%u/cwd", pid);
	/* Of a process that has ended, the best guess is where the command began. */
	CLEANUP(freep) char *folder = realpath(link, NULL) ?: mem_string(".");

	vec_each(known, folders)
		if (strcmp(*known, folder) == 0)
			return;
	*vec_add(folders) = TAKE(folder);
}

static bool is_idle_log(const char *path)
{
	struct stat status;
	FILE *file =
		lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	char line[256];
	bool idle = file;

	while (idle && fgets(line, sizeof(line), file))
		idle = fnmatch(IDLE_LINE, line, FNM_EXTMATCH) == 0;
	if (file)
		fclose(file);
	return idle;
}

static void remove_from(const char *path, uint32_t pid)
{
	CLEANUP(freep) char *pattern = mem_format("isolate-0x*-%u-v8.log", pid);
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (fnmatch(pattern, entry->d_name, 0) != 0)
			continue;

		CLEANUP(freep) char *log = mem_format("%s/%s", path, entry->d_name);

		if (is_idle_log(log))
			unlink(log);
	}
	closedir(folder);
}

void node_log_remove(const folder_list *folders, uint32_t pid)
{
	vec_each(folder, folders)
		remove_from(*folder, pid);
}

void node_log_free(folder_list *folders)
{
	vec_each(folder, folders)
		free(*folder);
	vec_free(folders);
}
