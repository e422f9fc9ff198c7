/* Perf events and their records, decoded: the same whether they came from a ring or a file. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many kinds of core a hybrid CPU's figures are kept apart for. */
#define CORE_KINDS 3
#define CORE_NAME_SIZE 32

/* Facts of a recording: cpu_id.h's text, and the presets of -e that open there and were used. */
#define FACT_CPU_ID "cpuid"
#define FACT_PRESETS "presets"
#define FACT_PRESETS_USED "presets-used"
#define FACT_KERNEL_SAMPLES "kernel-samples" /* "named" or "unnamed"; absent if there are none */

/* What an event counts, whatever it is called. On a hybrid CPU several events share a meaning. */
enum perf_meaning {
	PERF_MEANS_OTHER,
	PERF_MEANS_CLOCK, /* task-clock or cpu-clock: periods are nanoseconds */
	PERF_MEANS_PAGE_FAULTS,
	PERF_MEANS_CYCLES,
	PERF_MEANS_INSTRUCTIONS,
	PERF_MEANS_CACHE_MISSES, /* of a level that depends on the CPU */
	PERF_MEANS_BRANCH_MISSES,
	PERF_MEANS_BRANCHES,
	PERF_MEANS_L1D_MISSES,
	PERF_MEANS_L2_MISSES,
	PERF_MEANS_LLC_MISSES, /* loads that go to memory */
	PERF_MEANS_DTLB_MISSES,
	PERF_MEANS_L1I_MISSES,
	PERF_MEANS_ITLB_MISSES,
	PERF_MEANS_STALLED_FRONTEND, /* cycles */
	PERF_MEANS_STALLED_BACKEND,
	PERF_MEANS_STALLED_FLUSH, /* cycles of the front end, after a misprediction */
	/*
	 * Pipeline slots. Bad speculation is issued + recovery - retiring where issued is counted.
	 * Whichever of that and the back end is not counted is what the others leave of all slots.
	 */
	PERF_MEANS_SLOTS,
	PERF_MEANS_SLOTS_FRONTEND,
	PERF_MEANS_SLOTS_BACKEND,
	PERF_MEANS_SLOTS_RETIRING,
	PERF_MEANS_SLOTS_ISSUED,
	PERF_MEANS_SLOTS_RECOVERY,
	/* No event's own meaning: the parts of cycles and instructions on each kind of core. */
	PERF_MEANS_KIND_CYCLES,
	PERF_MEANS_KIND_INSTRUCTIONS = PERF_MEANS_KIND_CYCLES + CORE_KINDS,
	PERF_MEANS_NOTHING = PERF_MEANS_KIND_INSTRUCTIONS + CORE_KINDS, /* perf's "dummy" */
};

struct perf_event {
	const char *name; /* never NULL */
	enum perf_meaning meaning;
	struct perf_event_attr attr;
	const uint64_t *ids; /* the kernel's, one for each descriptor */
	size_t n_ids;
};

/* The meaning of an event with this attr and name. */
enum perf_meaning perf_event_meaning(const struct perf_event_attr *attr, const char *name);

/* The length of the kind of core that a name begins with, as cpu_atom/cycles/ does; or 0. */
size_t perf_event_core_length(const char *name);

/* perf's name for an event, without modifiers. The caller frees it. */
char *perf_event_default_name(const struct perf_event_attr *attr);

enum perf_kind {
	PERF_KIND_OTHER,
	PERF_KIND_SAMPLE,
	PERF_KIND_MAP,
	PERF_KIND_COMM,
	PERF_KIND_FORK,
	PERF_KIND_EXIT,
	PERF_KIND_SWITCH,
	PERF_KIND_LOST,
	PERF_KIND_THROTTLE,
};

/* A pid, tid or cpu that was not recorded. The kernel's own maps have this pid too. */
#define PERF_UNKNOWN UINT32_MAX

/* How far a chain of callers goes. */
enum stack_reach {
	STACK_CUT,      /* its outer frames are missing, or may be */
	STACK_ROOTED,   /* to the thread's first frame */
	STACK_STITCHED, /* likewise, but the outer frames were seen at another moment */
};

struct perf_sample {
	uint64_t ip, period;
	bool kernel;
	/* Made from a counter that another event's sample read. Only one item has a record's `raw`.
	 */
	bool derived;
	/* The sampled address and then its callers. The first kernel_frames are in the kernel. */
	const uint64_t *chain;
	uint32_t frames, kernel_frames;
	enum stack_reach reach; /* the unwinder's verdict; a record does not hold it */
	const void *payload;    /* a tracepoint's fields, in the recording CPU's byte order */
	uint32_t payload_size;
	/* A 64-bit task's registers, as attr.sample_regs_user lists them, and its stack's top. */
	const void *registers, *stack;
	uint32_t stack_size;
};

/* Pointers last until the next record is asked for. */
struct perf_item {
	enum perf_kind kind;
	uint32_t pid, tid, cpu;
	uint64_t time;   /* 0 if not recorded */
	size_t event;    /* which of the source's events it belongs to */
	uint64_t id;     /* of the descriptor that gave a sample, one for each CPU; or 0 */
	const void *raw; /* the record as the kernel wrote it, header first */
	union {
		struct perf_sample sample;
		struct {
			uint64_t start, size, offset;
			bool executable;
			const char *path;
			char build_id[41]; /* in hex, or "" */
			uint64_t inode;    /* stated only without a build id; or 0 */
		} map;
		struct {
			const char *name;
			bool exec;
		} comm;
		struct {
			uint32_t parent_pid, parent_tid;
		} task; /* FORK and EXIT */
		struct {
			bool out, preempted;
		} context_switch;
		struct {
			uint64_t count;
		} lost;
		struct {
			bool on; /* the event gives no samples until an item with `on` false */
		} throttle;
	};
};
