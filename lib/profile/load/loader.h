/* What the files that make a profile share. Nothing outside lib/profile/ includes this. */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "lib/profile/load/load.h"

struct code_range {
	uint64_t offset, size;
	char *name;
	struct function *function; /* once it is needed */
};

/* A file of code, as a recording or a perf.data names it. */
struct code_file {
	struct component *component; /* NULL until the recording defines the object */
	char *path, *build_id;
	struct code_file *same_path;   /* an earlier build */
	VEC(struct code_range) ranges; /* from the recording's names */
	bool sorted;
	bool on_disk;            /* names are to be read from the file itself */
	struct symbols *symbols; /* once they are */
	struct index *by_offset; /* of the functions found in `symbols` */
};

struct mark {
	int64_t time_ns;
	struct site *site;
};

/* A thread, while its samples are being joined. */
struct task {
	struct thread *thread;
	struct task *same_tid; /* the earlier owner of its tid */
	bool selected;
	struct site *root, *context;
	VEC(struct mark) marks; /* those from next_mark on are yet to come */
	size_t next_mark;
	int64_t off_ns; /* by a perf.data's tracepoints: since when it has not run, or 0 */
	bool preempted;
};

/* A thread's time in one component: by the shim alone, and by its logged contexts and samples. */
struct residence {
	struct thread *thread;
	struct component *component;
	double exact_ns, logged_ns, moved_ns;
};

/* The counters of one instant: a sample, and those derived from it. */
struct reading {
	struct function *function; /* NULL if there are none */
	struct task *task;
	struct site *context;
	int64_t time_ns;
	double values[COUNTERS];
	bool present[COUNTERS];
};

struct source_event {
	struct event *event;
	enum perf_meaning part; /* the counter for its kind of core, or PERF_MEANS_OTHER */
	enum perf_meaning counter;
	bool main;
	bool tracepoint;
};

/* The samples of one run. */
struct sample_stream {
	struct perf_reader *reader; /* NULL if it has none */
	struct maps *maps;
	struct chains *chains;           /* NULL unless stacks must be unwound */
	VEC(struct source_event) events; /* by the reader's numbers */
	struct perf_item ahead;          /* read, but later than was asked for */
	bool has_ahead;
	uint64_t items;
	struct reading reading;
	VEC(const struct function *) stack;
};

/* The kernel that a perf.data was recorded on. */
struct kernel_image {
	char *build_id;
	char *anchor; /* a symbol, whose address tells where the kernel lay */
	uint64_t anchor_address;
	uint64_t slide;         /* from there to where it lies now */
	struct code_file *file; /* once a sample needs it */
};

struct loader {
	struct profile *profile;
	const struct load_options *options;
	const struct job_part *part; /* the current one, in a job */
	size_t part_runs, most_runs; /* how many it has had, and the most that any had */
	struct run *run;             /* the current one */
	int64_t from_ns, to_ns;      /* its selected range */

	struct index *objects, *sites, *tasks; /* by the recording's ids */
	struct index *labels;                  /* likewise; the texts are the profile's */
	struct index *paths;                   /* the newest code_file with each path */
	struct index *tids, *pids;             /* the run's newest task and process with each */
	VEC(struct code_file *) files;
	VEC(struct task *) all_tasks;

	struct index *overlap_index, *residence_index;
	VEC(struct overlap *) overlaps;
	VEC(struct residence *) residences;

	double spanned_ns, paused_ns; /* of the selected epochs */

	struct kernel_image kernel;
	struct sample_stream samples;
	struct traced *traced;    /* NULL unless a perf.data's wakers are wanted */
	struct span span;         /* the one being read, if it has a thread */
	double ns_per_sample;     /* where cycles stand in for a clock; else 0 */
	double sampled[COUNTERS]; /* over the selected runs, whatever else was selected */
	VEC(char *) missing_files, changed_files;

	struct code_map *jit_code;    /* NULL if there is none */
	struct index *jit_maps_tried; /* by pid */
	bool jit_has_markers;
};

/* loader.c */
void loader_init(struct loader *loader, enum profile_source source,
		 const struct load_options *options);
void loader_release(struct loader *loader);
void loader_begin_part(struct loader *loader, const struct job_part *part);
void loader_begin_run(struct loader *loader, const struct record_run *start);
void loader_end_run(const struct loader *loader);
void loader_start_run_at(struct loader *loader, int64_t start_ns);
struct task *loader_task(struct loader *loader, int64_t id); /* or NULL */
struct site *loader_site(struct loader *loader, int64_t id); /* or NULL */
struct task *loader_add_task(struct loader *loader, int64_t pid, int64_t tid, int64_t start_ns);
void loader_name_task(struct loader *loader, struct task *task, const char *name);
struct task *loader_find_task(struct loader *loader, int64_t tid, int64_t time_ns); /* or NULL */
struct process *loader_add_process(struct loader *loader, int64_t pid, int64_t parent_pid,
				   int64_t start_ns);
struct residence *loader_residence(struct loader *loader, struct thread *thread,
				   struct component *component);

static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	if (!__builtin_add_overflow(a, b, &sum))
		return sum;
	return b < 0 ? INT64_MIN : INT64_MAX;
}

static inline int64_t item_time(const struct perf_item *item)
{
	return item->time > INT64_MAX ? INT64_MAX : (int64_t)item->time;
}

/* code.c: from addresses to functions */
struct mapped_file;
struct code_file *code_object(struct loader *loader, int64_t id); /* adds it if it is new */
void code_define(struct loader *loader, const struct record_object *object);
void code_add_name(struct loader *loader, const struct record_function *function);
struct code_file *code_of_map(struct loader *loader, struct mapped_file *map);
struct function *code_function(struct loader *loader, struct code_file *file, uint64_t offset);
void code_note_unreadable(struct loader *loader);
void code_free(struct code_file *file);

/* jit.c: names JIT code */
void jit_add_code(struct loader *loader, const struct record_jit_code *code);
struct function *jit_function(struct loader *loader, struct component *jit,
			      const struct perf_item *item, uint64_t address);
void jit_note_unnamed(struct loader *loader);
/* Replaces a dispatch stub or an interpreter by the method it served, and returns that frame. */
uint32_t jit_find_owner(struct loader *loader, const struct perf_item *item,
			struct function **function);

/* kernel.c: likewise, in the kernel */
void kernel_follow_map(struct loader *loader, const struct perf_item *item);
struct function *kernel_function(struct loader *loader, uint64_t address);

/* samples.c: joins samples to their contexts. The reader stays the caller's. */
void samples_begin(struct loader *loader, struct perf_reader *reader);
void samples_read_until(struct loader *loader, int64_t time_ns);
/* Adds a folded row, of which `share` lies in the selected range. */
void samples_add_sum(struct loader *loader, const struct record_samples *sum, double share);
void samples_end(struct loader *loader);

/* from_perf.c: follows the threads and processes of a source that has only perf's records */
void tasks_follow(struct loader *loader, const struct perf_item *item, struct mapped_file *map);

/* stat_file.c: a file that is not a perf.data may be perf stat's output */
bool stat_file_is_text(int fd); /* consumes nothing */
int stat_file_load(int fd, const char *path, const struct load_options *options,
		   struct profile **out, struct error *err);

/* traced.c: finds wakers in such a source */
struct perf_facts;
void traced_begin(struct loader *loader, const struct perf_facts *facts);
void traced_follow(struct loader *loader, const struct perf_item *item);
void traced_end(struct loader *loader);

/* rows.c: adds a row of the epoch from start_ns to end_ns. False if it uses an undefined id. */
bool rows_add(struct loader *loader, const struct record *record, int64_t start_ns, int64_t end_ns);

/* iterations.c: takes a record of a kind from RECORD_ITERATION to RECORD_STEP */
void iterations_take(struct loader *loader, const struct record *record);
void iterations_flush(struct loader *loader); /* at the end of a run */

/* coverage.c: pauses and folds */
double coverage_share(const struct loader *loader, int64_t start_ns, int64_t end_ns); /* in range */
void coverage_add(struct loader *loader, const struct record_epoch *epoch, int64_t start_ns);
void coverage_add_uncounted(struct loader *loader, const struct record_uncounted *record);
void coverage_finish(struct loader *loader);

/* finish.c: turns sums into the profile's figures, and hands the profile over */
int loader_finish(struct loader *loader, struct profile **out, struct error *err);

/* idle.c: fills in idle_ns, once all other figures are final */
void find_idle_time(struct profile *profile);

/* attribute.c: merges the shim's times and the samples into each component's figures */
void attribute_time(struct loader *loader, double fault_factor);
