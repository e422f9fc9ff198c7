#include "sampler/inject/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "interpose/shared/eligible.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/launch/running.h"

#define WITHOUT ", or record it without --inject"

static int check_program(pid_t tid, struct error *err)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/exe", tid);
	CLEANUP(freep) char *real = realpath(path, NULL);

	/* The loader may be run as the program, and is then known by its name. */
	if (real && !strncmp(basename(real), "ld-linux", strlen("ld-linux")))
		return 0;
	switch (eligible_check(AT_FDCWD, path)) {
	case TROUBLE_STATIC:
		return error_set(err, -ENOEXEC,
				 "it is statically linked, so it makes no calls between objects; "
				 "link it dynamically" WITHOUT);
	case TROUBLE_OTHER_CPU:
		return error_set(
			err, -ENOEXEC,
			"it is 32-bit or built for another CPU; build it for this one" WITHOUT);
	case TROUBLE_OTHER_LIBC:
		return error_set(err, -ENOEXEC,
				 "it uses musl or another libc than the system's glibc; build it "
				 "with glibc" WITHOUT);
	default:
		return 0;
	}
}

static int check_limit(pid_t pid, int resource, uint64_t least, char flag, struct error *err)
{
	struct rlimit limit;

	if (prlimit(pid, resource, NULL, &limit) < 0 || limit.rlim_cur >= least)
		return 0;
	return error_set(err, -ENOMEM,
			 "its memory is limited (ulimit -%c), and the shim would take too much of "
			 "that; raise the limit with prlimit" WITHOUT,
			 flag);
}

static int check_tracer(pid_t tid, struct error *err)
{
	long tracer = running_status(tid, "\nTracerPid:");

	if (tracer <= 0)
		return 0;
	CLEANUP(freep) char **command = running_command((pid_t)tracer);

	return error_set(err, -EBUSY, "a debugger has it (%s, process %ld); detach that first",
			 *command ? basename(*command) : "unnamed", tracer);
}

int refusal_check(pid_t pid, struct error *err)
{
	tid_list threads = running_threads(pid);
	int rc = running_check_memory(pid, err);

	vec_each(tid, &threads)
		rc = rc ?: check_tracer(*tid, err);
	rc = rc ?: check_program(threads.n ? threads.at[0] : pid, err);
	rc = rc ?: check_limit(pid, RLIMIT_AS, SHIM_LEAST_ADDRESS_SPACE, 'v', err);
	rc = rc ?: check_limit(pid, RLIMIT_DATA, SHIM_LEAST_DATA, 'd', err);
	vec_free(&threads);
	return rc;
}

int refusal_explain_trace(pid_t pid, pid_t tid, struct error *err)
{
	return check_tracer(tid, err)            ?:
	       running_check_memory(pid, err)    ?:
	       error_set(err, -EPERM,
			 "the system forbids ptrace, as a seccomp filter, AppArmor or SELinux can; in "
			 "a container, allow it with docker run --cap-add SYS_PTRACE");
}
