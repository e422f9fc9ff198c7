#include "sampler/cli/check.h"
#include "lib/symbols/kallsyms.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/launch/handover.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/rings.h"
#include "sampler/perf/tracepoints.h"

#define KIB 1024
#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode, on every Linux */

/* A line, and below it each step that follows a semicolon. */
__attribute__((format(printf, 4, 5))) static void say(FILE *out, const char *what,
						      const char *answer, const char *format, ...)
{
	CLEANUP(freep) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	fprintf(out, "%-16s%-6s", what, answer);
	for (char *part = text, *end; part; part = end ? end + 2 : NULL) {
		end = strstr(part, "; ");
		fprintf(out, "%*s%.*s\n", part == text ? 0 : 22, "",
			(int)(end ? (size_t)(end - part) : strlen(part)), part);
	}
}

static bool check_shim(FILE *out)
{
	CLEANUP(handover_close) struct handover handover;
	struct error err;
	bool found = handover_open(&handover, &err) == 0;

	if (found)
		say(out, "Calls", "yes", "%s", handover.shim);
	else
		say(out, "Calls", "no", "%s; run make install", err.message);
	return found;
}

static void check_pmu(FILE *out, const struct cpus *cpus)
{
	struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES };
	int rc = counter_try(cycles, cpus->kinds.at);

	if (rc == 0)
		say(out, "Counters (PMU)", "yes",
		    "%s--list-events lists them; --check-counters says whether they count truly, "
		    "and at what cost",
		    cpus->hybrid ? "on a hybrid CPU: " : "");
	else if (rc == -EOPNOTSUPP)
		say(out, "Counters (PMU)", "no",
		    "the PMU has no interrupt to sample with; record on another machine");
	else
		say(out, "Counters (PMU)", "no",
		    "cycles cannot be counted (%s), so there is no IPC; use bare metal, or a VM's "
		    "virtual PMU (QEMU: -cpu host); a virtual PMU can make each context switch "
		    "expensive",
		    rc == -ENOENT ? "no PMU" : strerror(-rc));
}

static void check_memory(FILE *out, const struct cpus *cpus, const struct counter *clock)
{
	struct rings *rings = NULL;
	struct ring_plan plan = ring_plan_make(
		cpus, clock->n_cpus, event_set_ring_size((struct sampling){ .stack_size = 1 }), 1);
	size_t least =
		ring_plan_make(cpus, clock->n_cpus, event_set_ring_size((struct sampling){ 0 }), 1)
			.wanted;
	size_t wanted = plan.wanted, size = rings_map(clock->fds, &plan, &rings) ? 0 : plan.home;

	rings_unmap(rings);
	if (size == wanted)
		say(out, "Locked memory", "yes", "rings of %zu KiB fit on each of %zu CPUs",
		    size / KIB, clock->n_cpus);
	else
		say(out, "Locked memory", size ? "some" : "no",
		    "rings get %zu of %zu KiB, so %s; stop other profilers, or: "
		    "sudo sysctl kernel.perf_event_mlock_kb=%zu",
		    size / KIB, wanted / KIB,
		    size < least ? "a run may lose samples" : "deep stacks may be cut",
		    (wanted + getpagesize()) / KIB);
}

static void check_kernel(FILE *out)
{
	if (!may_sample_kernel())
		say(out, "Kernel samples", "no",
		    "kernel time is measured, but its functions need root, CAP_PERFMON or "
		    "kernel.perf_event_paranoid=1");
	else if (!kallsyms_start())
		say(out, "Kernel samples", "yes",
		    "without names, which kernel.kptr_restrict hides");
	else
		say(out, "Kernel samples", "yes", "with names and stacks");
}

static void check_events(FILE *out)
{
	CLEANUP(cpus_free) struct cpus cpus = { 0 };
	CLEANUP(counter_close) struct counter clock = { 0 };
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = NS_PER_MS,
					.disabled = 1,
					.exclude_kernel = 1 };
	struct error err;

	cpus_read(&cpus, "", 0);

	int rc = counter_open(&clock, &attr, (struct counter_place){ .cpus = &cpus.allowed });

	if (rc < 0) {
		event_refusal(rc, &err);
		say(out, "Perf events", "no", "%s", err.message);
		say(out, "Counters (PMU)", "no", "they need perf events");
		say(out, "Locked memory", "-", "only perf events need it");
		return;
	}
	say(out, "Perf events", "yes", "samples and context switches (perf_event_paranoid is %ld)",
	    kernel_number("/proc/sys/kernel/perf_event_paranoid", 0));
	check_kernel(out);
	check_pmu(out, &cpus);
	check_memory(out, &cpus, &clock);
}

static void check_tracepoints(FILE *out, const char *what, bool syscalls, const char *gain)
{
	struct error err;

	if (tracepoints_probe(syscalls, &err) < 0)
		say(out, what, "no", "%s", err.message);
	else
		say(out, what, "yes", "%s", gain);
}

static void check_container(FILE *out)
{
	struct stat space;
	bool filtered = prctl(PR_GET_SECCOMP) > 0;
	/* A machine made from an image keeps the mark too, but has no filter. */
	bool marked = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
	bool inside = (marked && filtered) || (stat("/proc/self/ns/pid", &space) == 0 &&
					       space.st_ino != FIRST_PID_NAMESPACE);
	const char *filter = filtered ? "a" : "no";

	if (inside)
		say(out, "Container", "yes",
		    "it has %s seccomp filter, and a sysctl must be set on the host; for perf "
		    "events: "
		    "docker run --cap-add PERFMON (SYS_ADMIN if paranoid is above 2); for "
		    "tracepoints "
		    "also: -v /sys/kernel/tracing:/sys/kernel/tracing:ro",
		    filter);
	else
		say(out, "Container", "no", "and there is %s seccomp filter", filter);
}

bool check_machine(FILE *out)
{
	bool usable = check_shim(out);

	check_events(out);
	check_tracepoints(out, "Scheduler", false, "tracepoints give wakers and run-queue delay");
	check_tracepoints(out, "System calls", true, "with --syscalls");
	check_container(out);
	return usable;
}
