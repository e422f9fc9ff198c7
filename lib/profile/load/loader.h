/* What the files of this folder share. */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "lib/profile/load/load.h"
#include "lib/profile/timeline.h"

struct code_range {
	uint64_t offset, size;
	char *name;
	struct function *function; /* once it is needed */
};

struct placed_location {
	struct location *location;
	uint64_t offset;
};

/* A file of code, as a recording or a perf.data names it. */
struct code_file {
	struct component *component; /* NULL until the recording defines the object */
	char *path, *build_id;
	struct code_file *same_path;   /* an earlier build */
	VEC(struct code_range) ranges; /* from the recording's names */
	struct index *locations;       /* by offset */
	VEC(struct placed_location) placed;
	struct index *first_offsets; /* by name */
	bool sorted, jit, vdso;
	bool on_disk;            /* names are to be read from the file itself */
	struct symbols *symbols; /* once they are */
	struct index *by_offset; /* of the functions found in `symbols` */
};

/* In JIT code and the kernel, the offset is an address. */
struct address {
	struct code_file *file; /* NULL if nothing is known to be mapped there */
	uint64_t offset;
};

/* When a stack was seen. */
struct moment {
	int64_t pid, time_ns;
	const struct site *context; /* may be NULL */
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

struct source_event {
	struct event *event;
	enum perf_meaning counter;
	bool main;
	bool only_counted; /* a recording's tracepoint, which the recorder has summed in rows */
};

/* A perf.data that is being read. */
struct perf_items {
	struct perf_reader *reader; /* NULL if there is none */
	struct maps *maps;
	struct chains *chains;  /* NULL unless stacks must be unwound */
	struct perf_item ahead; /* read, but later than was asked for */
	bool has_ahead;
	uint64_t items;
};

/* How far the timelines have been made coarser. */
struct coarseness {
	size_t bytes, singles;
	size_t least_bytes;  /* after the last time */
	int64_t shortest_ns; /* of the waits that stay single */
	double grain_ns;     /* the least length of an interval; 0 while samples stay single */
};

/* Likewise, the current run's iterations and spans. */
struct thinning {
	int64_t group;
	size_t bytes;
	struct octave {
		size_t bytes, halvings;
		int64_t seen;
	} octaves[64]; /* by the power of two of a span's duration */
};

/* The marks of progress that one site made before the selected range. */
struct earlier_marks {
	int64_t site, count;
};

/* Of the current run. */
struct loaded_operations {
	struct index *lanes; /* of devices */
	int64_t lane_count;
	int64_t grain_ns; /* briefer ones were last summed, which left `least` */
	size_t least;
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
	int64_t epoch_start_ns, epoch_end_ns, folded_until_ns;

	struct index *objects, *sites, *tasks, *labels, *locations,
		*stacks;           /* by the recording's ids */
	struct index *paths;       /* the newest code_file with each path */
	struct index *unnamed;     /* likewise, of the maps that are no object */
	struct index *tids, *pids; /* the run's newest task and process with each */
	struct index *sums, *buckets;
	VEC(struct code_file *) files;
	VEC(struct task *) all_tasks;
	VEC(struct recorded_stack *) all_stacks;

	VEC(struct source_event) events; /* of the current run, by their numbers */
	VEC(struct sample) pending;      /* whose interval has not begun */
	size_t derived;                  /* how many of the last were read with the one before */
	size_t folded_rows;
	VEC(struct address) chain; /* of the stack in hand, innermost first */
	struct span span;          /* the one being read, if it has a thread */
	struct coarseness coarseness;
	struct thinning thinning;
	struct loaded_operations operations;
	VEC(struct earlier_marks) earlier_marks;

	struct kernel_image kernel;
	struct perf_items perf;
	struct traced *traced; /* NULL unless a perf.data has wakers */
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
void loader_start_run_at(struct loader *loader, int64_t start_ns);
struct task *loader_task(struct loader *loader, int64_t id); /* or NULL */
struct site *loader_site(struct loader *loader, int64_t id); /* or NULL */
struct task *loader_add_task(struct loader *loader, int64_t pid, int64_t tid, int64_t start_ns);
void loader_name_task(struct loader *loader, struct task *task, const char *name);
struct task *loader_find_task(struct loader *loader, int64_t tid, int64_t time_ns); /* or NULL */
struct process *loader_add_process(struct loader *loader, int64_t pid, int64_t parent_pid,
				   int64_t start_ns);
const char *loader_label(struct loader *loader, int64_t id); /* or NULL */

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
/* The functions in [jit] that the recorder named. Unlike its addresses, they never change. */
struct code_file *code_of_runtimes(struct loader *loader);
void code_add_line(struct loader *loader, const struct record_line *line);
struct location *code_location(struct loader *loader, struct code_file *file, uint64_t offset);
void code_take_late_names(struct loader *loader); /* for places that were defined before them */
void code_note_unreadable(struct loader *loader);
void code_free(struct code_file *file);

/* jit.c: names JIT code */
void jit_add_code(struct loader *loader, const struct record_jit_code *code);
struct function *jit_function(struct loader *loader, struct address address,
			      const struct moment *moment);
void jit_note_unnamed(struct loader *loader);
/* The frame of the chain in hand that a dispatch stub or an interpreter served; or else 0. */
size_t jit_find_owner(struct loader *loader, const struct moment *moment);

/* kernel.c: likewise, in the kernel */
void kernel_follow_map(struct loader *loader, const struct perf_item *item);
struct address kernel_address(struct loader *loader, uint64_t address);
/* Of a recording's sample: moves the kernel's frames from its stack to its kernel_stack. */
void kernel_split_stack(struct loader *loader, struct sample *sample);

/* stacks.c */
void stacks_define_location(struct loader *loader, const struct record_location *record);
bool stacks_define(struct loader *loader, const struct record_stack *record); /* false if damaged */
const struct stack *stacks_find(struct loader *loader, int64_t id,
				const struct moment *moment); /* or NULL */
const struct stack *stacks_of_chain(struct loader *loader, enum reach reach,
				    const struct moment *moment);
const struct stack *stacks_of_folded(struct loader *loader, const struct record_samples *sum,
				     const struct site *context);

/* samples.c */
void samples_describe(struct loader *loader, const struct perf_event *events, size_t count);
/* Returns the sample, for the caller to give it its stack; NULL if it is not to be loaded. */
struct sample *samples_add(struct loader *loader, const struct task *task, struct site *context,
			   const struct record_sample *record);
void samples_add_folded(struct loader *loader, const struct record_samples *sum);

/* perf_items.c. The reader stays the caller's. */
void perf_items_begin(struct loader *loader, struct perf_reader *reader);
void perf_items_read_until(struct loader *loader, int64_t time_ns);
void perf_items_end(struct loader *loader);

/* format1.c */
void format1_begin_run(struct loader *loader, const struct recording *recording,
		       const char *perf_file);
void format1_upgrade(struct loader *loader, struct record *record);
void format1_end_run(struct loader *loader);
struct site *format1_context_at(struct task *task, int64_t time_ns); /* times must not go back */

/* intervals.c */
struct interval *loader_interval(const struct loader *loader); /* the newest; or NULL */
void intervals_add_epoch(struct loader *loader, const struct record_epoch *epoch);
void intervals_reach(struct loader *loader, int64_t time_ns); /* for an input without epochs */
void intervals_take_samples(struct loader *loader, int64_t until_ns);
void intervals_end_run(struct loader *loader, bool keeps_late_samples);

/* coarsen.c */
bool coarsen_joins(const struct loader *loader, const struct interval *last,
		   const struct interval *next);
void coarsen_close(struct loader *loader, struct interval *interval); /* may move all intervals */
/* The intervals that end by then, but never the last; and the part of each wait in them. */
void coarsen_drop_before(struct loader *loader, int64_t time_ns);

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

/* A row of the current epoch, `share` of which is in the range. */
struct row {
	struct loader *loader;
	struct interval *interval;
	const struct thread *thread;
	struct site *site;
	double share;
};

/* rows.c */
bool rows_add(struct loader *loader, const struct record *record); /* false for an undefined id */
void rows_add_wakes(struct loader *loader, const struct wakes *wakes);
struct waker rows_waker(struct loader *loader, const struct record_waker *record);

/* waits.c */
void waits_add(const struct row *row, const struct record_wait *record);
void waits_add_held(const struct row *row, const struct record_held *record);
void waits_settle_kinds(struct profile *profile);

/* iterations.c: takes a record of a kind from RECORD_ITERATION to RECORD_STEP */
void iterations_take(struct loader *loader, const struct record *record);
void iterations_flush(struct loader *loader);
void iterations_end_run(struct loader *loader); /* at the end of a run */

/* operations.c */
bool operations_add(struct loader *loader, const struct record_operation *record); /* or damaged */
/* Drops those that ended before then, orders the rest, and finds what ended a device's waits. */
void operations_settle(struct loader *loader, int64_t from_ns);
void operations_end_run(struct loader *loader);

/* messages.c: once all parts are loaded */
void messages_match(struct loader *loader);

/* progress.c: which marks of --progress end iterations */
void progress_pass_over(struct loader *loader, const struct record_iteration *record);
void progress_end_run(struct loader *loader);

/* coverage.c: the calls that went uncounted */
void coverage_add_uncounted(struct loader *loader, const struct record_uncounted *record);
void coverage_finish(struct profile *profile);

/* finish.c */
void finish_note_fold(struct profile *profile, const struct record_epoch *epoch, double length_ns,
		      double share);
void loader_sum(struct loader *loader); /* what has been loaded so far */
int loader_finish(struct loader *loader, struct profile **out,
		  struct error *err); /* hands it over */
