/*
 * A history's insides, for the files of this folder. Times are nanoseconds from the start of their
 * run or job, as doubles: exact for a hundred days, and no input can overflow them.
 */
#pragma once

#include "lib/analysis/waits/waits.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/roles.h"

/* Of waits behind waits: it bounds the recursion, and is far more than a pipeline has stages. */
#define CHAIN_MAX 64

/* Two acts follow at once if they are this close: about what an idle CPU needs to wake and switch.
 */
#define AT_ONCE_NS (300.0 * NS_PER_US)

/* Beside a wait, a gap of this share of its length changes no answer, and so is taken as none. */
#define TOGETHER_SHARE 0.05

/* A wait. As a sum it is many, somewhere from `start` to `end`. */
struct period {
	double start, end;
	double count, ns;
	enum wait_kind kind;
	const struct site *site;
	const struct stack *stack; /* may be NULL */
	int64_t object;
	const char *name; /* of its descriptor */

	struct lane *waker;
	const struct site *waker_site, *holder_site;
	double wake; /* before `start` for a join that did not have to wait */
	double hold_ns;
	struct lane *straggler; /* of a join: the thread that its row of joins waits for */
	double since;           /* the end of the thread's last wait, other than for a lock */

	const struct operation *operation; /* if an adapter told of it; one of them, in a sum */
	double late_ns;                    /* of a wait for a peer: the part before that one came */
	uint32_t first_need, needs;        /* of its lane's */
	float hidden; /* of a sum: the waker's critical work beside its own thread's, over late_ns
		       */

	bool summed;
	bool uncalled;  /* the kernel saw it, not the shim */
	bool guessed;   /* its waker was inferred */
	bool outside;   /* the scheduler says that no thread of the run ended it */
	bool exclusive; /* threads take turns at its object, as at a lock */
	bool meeting;   /* its waker was the last to arrive where all must */
	bool relayed;   /* it is for a pipe, socket or child, and stands for what its waker did */
	bool uninterruptible;
	bool is_spare; /* Go's scheduler has no goroutine for its thread */
	bool watches;  /* it has no waker, but its thread only waits for others to work */
	bool retried;  /* a poll that timed out, and was made again until a thread ended it */
	bool open;     /* it had not ended when the recording did */

	double spinning_ns;
	double critical_ns; /* how much of it the end of the run waited for */
	double wall_ns;     /* the part of that which it is the cause of */
	double uneven_ns;   /* its effect as imbalance */
	double delay_ns;    /* what it adds to all requests together */
	double stalled_ns;  /* the part of that in which no thread worked to end it */
};

typedef VEC(struct period) period_list;

/* Something else that a wait could not have ended without. */
struct need {
	const struct lane *lane;
	double time;
};

/* Why no other thread ran. */
enum solitude {
	IN_COMPANY,
	ALONE_SERIAL,
	ALONE_LOCKED,
	ALONE_UNEVEN,
};

/* A sample of a thread at work. */
struct tick {
	double time, ns; /* `ns` is the time on the CPU that it stands for */
	struct lane *lane;
	const struct site *site;
	const struct function *function; /* NULL if it was made up from the shim's times */
	const struct stack *stack;       /* likewise */
	const struct activity *activity;
	const struct site *peers_wait; /* where a peer waited for this work to end, or NULL */
	float running;                 /* threads at that time */
	float uneven;                  /* the share of `ns` that even shares would have saved */
	float awaited;                 /* the share of it for which another rank waited */
	uint8_t solitude;
	bool critical; /* the end of the run waited for it */
};

/* An interval in which a thread has sums, which are taken to be spread over its pieces. */
struct window {
	double start, end;
	size_t first, count;                 /* of the lane's sums */
	double free_ns;                      /* its pieces together */
	double waiting, locked, preempted;   /* shares of that */
	double later_ns, later_preempted_ns; /* what it holds of a later window's sums */
	double critical_ns, behind_lock_ns;
};

/* An instant at which a thread began or ended a wait, or let another go on. */
struct cut {
	double time;
	const struct site *site; /* may be NULL */
};

/* Time between two cuts, or the part of it in one window. */
struct piece {
	double start, end;
	const struct site *after, *before; /* of those cuts */
	struct window *window;             /* may be NULL */
};

/* A thread's time at a site: over its life, or in one interval. */
struct stay {
	const struct site *site;
	double start, end;
	double self_ns, total_ns;
	double longest_preemption_ns;
	double open, latest_ns; /* calls in progress, and the longest in the latest interval */
	double unended_ns;      /* blocked time that no wait has accounted for */
};

/* From `time` to the next, a thread has `open` requests. */
struct backlog {
	double time, open;
	double before_ns; /* the time of all its requests up to here */
};

/* One thread, or one lane of a device. */
struct lane {
	const struct thread *thread;
	struct track *track;
	const struct track *part; /* of its own run, with its clock; `track` itself outside a job */
	struct lane *creator;
	size_t index; /* among its track's actors */
	double start, end;
	const struct site *root;

	period_list periods; /* in order, and apart */
	period_list sums;    /* in order; being preempted is only here */
	VEC(struct window) windows;
	VEC(struct piece) pieces;
	VEC(struct tick) ticks;
	VEC(struct stay *) stays;
	VEC(struct need) needs;
	double running_ns, preempted_ns; /* the second is part of the first */
	double idle_ns;                  /* in single waits, other than for a lock */
	bool worker;                     /* it does a real share of the work */
	bool has_peers;              /* it is one of the ranks of a job, or of a team's threads */
	bool serves_device;          /* a driver's thread, whose work a device's lanes stand for */
	VEC(struct backlog) backlog; /* only within request_path_follow */

	/* Only until the history is finished. */
	period_list off_cpu; /* the waits that the kernel saw */
	VEC(struct cut) releases;
	VEC(struct stay) interval_stays; /* without samples */
};

/* From `time` to the next step. Threads that are only preempted count as running. */
struct step {
	double time;
	double running, locked; /* threads; the second are waiting for a lock */
	double slack_ns,
		spare_ns; /* integrals up to `time`: see occupancy_slack, occupancy_spare */
};

/* A call that moves data through a descriptor or releases a file's lock, and so may end a wait. */
struct handover {
	double start, end;
	struct lane *lane;
	const struct site *site;
	const char *name; /* of its descriptor; may be NULL */
};

/* A period, and the lane that it is in. */
struct placed {
	struct lane *lane;
	struct period *period;
};

typedef VEC(struct placed) placed_list;

/* An interval that was not recorded, or only in part. A track's times leave its pauses out. */
struct pause {
	double start, end;    /* from the run's start, with the pauses */
	double ns, ns_before; /* paused within it, and in those before */
	double track_start;
};

/* One run; or all the ranks of a job, whose own runs are its parts. */
struct track {
	const struct run *run; /* NULL for a job */
	VEC(struct track *) parts;
	struct track *first_rank; /* of a part's job; its pauses are taken for all */
	size_t index;             /* among those parts */
	double lead_ns;           /* from the job's start to its run's */
	double start, end;
	double cpus;
	double workers,
		width; /* threads that share the work, and how many of them can run at once */
	VEC(struct lane *) lanes;  /* by their start */
	VEC(struct lane *) actors; /* those, and then the devices' lanes, which use no CPU */
	struct lane *main;         /* the command's first thread; NULL if there are no lanes */
	VEC(struct step) steps;
	VEC(struct tick *) ticks;        /* of all lanes, in order */
	VEC(struct tick *) worker_ticks; /* the same of the workers, while the path is followed */
	VEC(struct pause) pauses;
	VEC(struct handover) handovers; /* only until the wakers are found */
};

/* The waits at a site that are a part of waits for a device or a peer, and so have no period. */
struct inner_waits {
	const struct site *outer; /* NULL if there are none */
	double ns;
};

struct history {
	const struct profile *profile;
	VEC(struct track *) tracks;
	VEC(struct track *) parts; /* one for each selected run, in a job or not */
	VEC(struct activity *) activities;
	double runs; /* what sums are divided by */

	size_t first_thread;      /* of the selected runs */
	VEC(struct lane *) lanes; /* by their thread's index, from that; NULL where it has none */
	struct index *stays, *activity_index;
	struct inner_waits *inner; /* by a site's index */
};

/* Visits every lane of every track. `break` leaves only the track. */
#define each_lane(lane, history)                       \
	profile_each(lane##_track, &(history)->tracks) \
		profile_each(lane, &lane##_track->lanes)

/* Likewise, with the devices'. */
#define each_actor(lane, history)                      \
	profile_each(lane##_track, &(history)->tracks) \
		profile_each(lane, &lane##_track->actors)

static inline double overlap(double start, double end, double from, double to)
{
	return fmax(0, fmin(end, to) - fmax(start, from));
}

static inline double piece_running_ns(const struct piece *piece)
{
	return (piece->end - piece->start) * (piece->window ? 1 - piece->window->waiting : 1);
}

static inline bool lanes_share_a_process(const struct lane *a, const struct lane *b)
{
	return a->part == b->part && a->thread->pid == b->thread->pid;
}

/* Its runtime told what it was for: another rank, or another thread of its team. */
static inline bool period_is_for_a_peer(const struct period *period)
{
	return period->operation && period->kind != WAIT_DEVICE;
}

/* A wait for what another thread will hand over, which that thread's work explains. */
static inline bool period_is_handoff(const struct period *period)
{
	return !period->exclusive &&
	       (period->kind == WAIT_CONDITION || period->kind == WAIT_BARRIER ||
		period->kind == WAIT_JOIN || period->kind == WAIT_FUTEX ||
		(period->waker && !wait_is_for_a_thread(period->kind) &&
		 !wait_is_io(period->kind)));
}

/* It is for any of several descriptors, and most often has a time limit too. */
static inline bool period_polls(const struct period *period)
{
	return period->kind == WAIT_IO && !period->name;
}

/* No thread ended it, and the same call was made again at once: it timed out. */
static inline bool period_is_repeated(const struct period *last, const struct period *next)
{
	return !last->waker && last->site == next->site &&
	       next->start - last->end <=
		       fmin(AT_ONCE_NS, TOGETHER_SHARE * (last->end - last->start));
}

/* A runtime with its own scheduler, such as Go's, parks whichever thread has nothing to do. */
static inline bool period_is_parked(const struct period *period)
{
	return period->uncalled && !period->site->edge &&
	       (period->kind == WAIT_FUTEX || period_polls(period));
}

/* history.c. The clocks are a part's. */
int lane_order(const void *left, const void *right);
double track_time(const struct track *track, int64_t ns);
double track_time_in_job(const struct track *track, double time); /* with the pauses put back */
struct lane *history_lane(const struct history *history, const struct thread *thread); /* or NULL */
struct stay *history_stay(const struct history *history, const struct lane *lane,
			  const struct site *site); /* or NULL */

/* classes.c */
bool activity_allocates(const struct activity *activity);
bool component_is_runtime(const struct component *component); /* it waits for others' sake */

/* devices.c: lists the actors, with the devices' lanes, and adds the waits for those */
void devices_join(struct history *history, struct track *track);

/* peers.c: adds the waits for other ranks, and those of OpenMP's threads */
void peers_join(const struct history *history, const struct track *part);

/* spells.c: takes out what lies within either kind. A sum goes to each interval that it spans. */
void spells_add_sum(struct lane *lane, struct period period, const struct record_operation *sum);
void spells_settle(struct history *history, const struct track *part);

/* ranks.c: gives each part its `lead_ns`; and later makes the tracks */
void ranks_align(const struct history *history);
void ranks_join(struct history *history);

/* periods.c: turns what was collected into a lane's periods, and sums */
void periods_settle(struct history *history);
struct period *lane_period_at(const struct lane *lane, double time); /* or NULL */
int period_order(const void *left, const void *right);

/* wakers.c: completes the periods' wakers, and tells locks and meetings by how they are used */
void wakers_find(struct track *track);

/* ranks.c, joins.c, handovers.c and goroutines.c: parts of that */
void ranks_find_launchers(const struct track *part);
void joins_find(struct track *track);
void handovers_find(struct track *track);
void goroutines_find_wakers(const struct track *track);
bool site_locks_in_kernel(const struct site *site); /* one function both takes and releases */

/* pieces.c: cuts the time between the periods, and measures how long each lane ran */
void pieces_cut(struct track *track);
double lane_running_share(const struct lane *lane, double from, double to);

/* ticks.c: gives each tick its weight and activity, and makes up those that are missing */
void ticks_settle(struct history *history);
void ticks_gather(struct track *track);
/* By a function's index: the longest call that enters it, or NULL. For the caller to free. */
const struct edge **entries_of(const struct profile *profile);

/* occupancy.c */
void occupancy_measure(struct track *track);
const struct step *occupancy_at(const struct track *track, double time);
/* The share of the run's width that stands idle while something runs; and its integral. */
double occupancy_idle_share(const struct track *track, double running);
double occupancy_slack(const struct track *track, double from, double to);
/* The time in which a CPU was free. */
double occupancy_spare(const struct track *track, double from, double to);

static inline bool runs_alone(double running)
{
	return running < 1.5;
}

/* scaling/imbalance.c: says of each tick why it ran alone, and charges imbalance to the waits for
 * it */
void imbalance_judge(const struct history *history, struct track *track);

/* critical_path.c: gives each period its effect on wall time */
void critical_path_follow(struct track *track);

/* lateness.c: a part of that, for the time before a peer came */
void lateness_weigh(const struct track *track);

/* request_path.c: and its effect on requests, once an analysis has that goal */
void request_path_follow(const struct history *history, const struct track *track);

/* votes.c: the heaviest of several candidates, each a pair of pointers */
struct vote {
	const void *first, *second;
	double weight;
};

struct votes {
	struct index *index;
	struct vote best;
	double total;
};

void votes_add(struct votes *votes, const void *first, const void *second, double weight);
void votes_free(struct votes *votes);

/* graph.c: objects, links and cycles */
struct graph {
	struct waits *waits;
	struct index *objects, *links;
};

void graph_add(struct graph *graph, const struct lane *lane, const struct period *period,
	       const struct wait_group *group);
void graph_finish(struct graph *graph, const struct history *history);

/* idle.c */
void idle_find(struct waits *waits, const struct history *history);

/* waits.c */
double period_effect(const struct waits *waits, const struct period *period);
const struct site *
period_culprit(const struct period *period); /* the call that let it go on, or NULL */
struct blame blame_of_site(const struct site *site);
