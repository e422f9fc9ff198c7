#include "sampler/launch/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define SHIM_FILE "libscaler-shim.so"

/* Beside the recorder in a build folder; in an installation, even one that was moved; or as built.
 */
static char *find_shim(void)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	const char *folder = self ? dirname(self) : ".";
	char *places[] = { mem_format("%s/" SHIM_FILE, folder),
			   mem_format("%s/../lib/scaler/" SHIM_FILE, folder),
			   mem_string(SHIM_FOLDER "/" SHIM_FILE) };
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!found)
			found = realpath(places[i], NULL);
		free(places[i]);
	}
	return found;
}

int handover_open(struct handover *handover, struct error *err)
{
	*handover = (struct handover){ .shim = find_shim(), .fd = -1 };
	if (!handover->shim)
		return error_set(err, -ENOENT, "cannot find %s in %s or beside this program",
				 SHIM_FILE, SHIM_FOLDER);
	/* The loader splits LD_PRELOAD at spaces and colons, and expands a $. */
	if (!strpbrk(handover->shim, " :$"))
		return 0;
	handover->fd = open(handover->shim, O_RDONLY | O_CLOEXEC);
	return handover->fd < 0 ? error_from_errno(err, "cannot open %s", handover->shim) : 0;
}

char **handover_environment(struct handover *handover, char *session)
{
	const char *users = getenv("LD_PRELOAD");
	CLEANUP(freep)
	char *path = handover->fd < 0 ? mem_string(handover->shim)
				      : mem_format("/proc/%d/fd/%d", getpid(), handover->fd);
	size_t count = 0;

	while (environ[count])
		count++;
	free(handover->preload);
	handover->preload =
		mem_format("LD_PRELOAD=%s%s%s", users ? users : "", users ? ":" : "", path);
	handover->environment = mem_resize(handover->environment, count + 3, sizeof(char *));
	memcpy(handover->environment, environ, count * sizeof(char *));
	handover->environment[count] = handover->preload;
	handover->environment[count + 1] = session;
	handover->environment[count + 2] = NULL;
	return handover->environment;
}

void handover_close(struct handover *handover)
{
	free(handover->shim);
	free(handover->preload);
	free(handover->environment);
	fd_closep(&handover->fd);
}
