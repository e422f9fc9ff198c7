#include "sampler/perf/scope.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/perf/counter.h"

/* Up to here, inherited events add under 0.2 ms to a new thread and 2 us to a switch. */
#define FEW_CPUS 16

static int open_cgroup(const struct cpus *cpus, const tid_list *running, struct error *err)
{
	CLEANUP(freep) char *path = cpus_perf_cgroup(cpus, running ? *running->at : getpid());
	int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd < 0)
		return error_set(err, -EINVAL,
				 "--scope=cgroup cannot find the program's cgroup under "
				 "/sys/fs/cgroup; give --scope=machine");
	for (size_t i = 1; running && i < running->n; i++) {
		CLEANUP(freep) char *other = cpus_perf_cgroup(cpus, running->at[i]);

		if (other && strcmp(other, path) != 0) {
			close(fd);
			return error_set(err, -EINVAL,
					 "--scope=cgroup needs all the processes in one cgroup; "
					 "give --scope=machine");
		}
	}
	return fd;
}

/* A group's readings would hold others' work, and a total cannot be split by the kind of core. */
static int check_plan(const struct cpus *cpus, const event_plan *plan, struct error *err)
{
	vec_each(event, plan)
		if (event->follower)
			return error_set(err, -EINVAL, "a group of events needs --scope=threads");
	if (cpus->hybrid)
		return error_set(err, -EINVAL,
				 "a CPU with several kinds of core needs --scope=threads");
	return 0;
}

static int ask_kernel(const struct scope *scope, const struct cpus *cpus, struct error *err)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	cpu_list first = { cpus->allowed.at, 1, 0 };
	struct counter trial;
	int rc = counter_open(&trial, &attr,
			      (struct counter_place){ .pid = -1,
						      .cpus = &first,
						      .cgroup = scope->kind == SCOPE_CGROUP
									? &scope->cgroup
									: NULL });

	counter_close(&trial);
	if (rc == -EACCES || rc == -EPERM)
		return error_set(err, -EINVAL,
				 "events on whole CPUs need CAP_PERFMON; record as root, or with "
				 "--scope=threads");
	return rc < 0 ? error_set(err, -EINVAL,
				  "cannot open events on whole CPUs (%s); give --scope=threads",
				  strerror(-rc))
		      : 0;
}

int scope_open(struct scope *scope, enum scope_kind wanted, const struct cpus *cpus,
	       const event_plan *plan, const tid_list *running, struct error *err)
{
	*scope = (struct scope){ 0 };
	if (wanted == SCOPE_THREADS || (wanted == SCOPE_AUTO && cpus->allowed.n <= FEW_CPUS))
		return 0;

	int rc = check_plan(cpus, plan, err);

	if (rc == 0 && wanted != SCOPE_MACHINE)
		rc = open_cgroup(cpus, running, err);
	if (rc >= 0) {
		*scope = (struct scope){ wanted == SCOPE_MACHINE ? wanted : SCOPE_CGROUP, rc };
		rc = ask_kernel(scope, cpus, err);
	}
	if (rc < 0)
		scope_close(scope);
	return wanted == SCOPE_AUTO ? 0 : rc;
}

void scope_close(struct scope *scope)
{
	if (scope->kind == SCOPE_CGROUP)
		close(scope->cgroup);
	*scope = (struct scope){ 0 };
}
