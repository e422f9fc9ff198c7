/*
 * The one engine that says what differs between two profiles: two builds, two phases of a run, or
 * slow and typical requests. docs/guide/diff.md gives the method in words.
 */
#pragma once

#include "lib/analysis/diff/ledger.h"
#include "lib/analysis/finding.h"

/* Repeated observations of one thing. Their spread is the measure of noise; one will do. */
typedef VEC(struct ledger *) ledger_list;

void ledgers_free(ledger_list *ledgers);

#define DIFF_MIN_EFFECT 0.03
#define DIFF_RUNS_MAX 1000 /* runs_needed goes no higher */

struct diff_options {
	double min_effect; /* the smallest change of wall time that matters, as a share */
	bool paired;       /* the sides were interleaved, so each ledger has its like */
	bool until_firm;   /* and for as long as their interval was not clear */
	bool net_of_shim;  /* the ledgers' `wall_ns` holds none of its cost */
	/* The caller knows that the sides differ, and asks only why. The verdict is the sign. */
	bool established;
	bool gated; /* the caller asks whether it is slower by more than `limit`, a share */
	double limit;
};

enum verdict {
	VERDICT_UNSURE,
	VERDICT_SAME,
	VERDICT_SLOWER,
	VERDICT_FASTER,
};

/* Of a slowdown above the limit. */
enum gate {
	GATE_NONE, /* there is no limit */
	GATE_RULED_OUT,
	GATE_SHOWN,
	GATE_OPEN,
};

/* A change that is the machine's, not the program's. */
enum machine_effect {
	MACHINE_NONE,
	MACHINE_SPEED, /* most code changed alike */
	MACHINE_LOAD,  /* other programs took the CPUs */
};

struct comparison {
	enum verdict verdict;
	enum gate gate;
	enum basis basis; /* which `wall_ns` and all that follows are of */
	struct shift wall_ns;
	/* Of wall time, as a share of the base's, and its 95% interval: NAN from single runs. */
	double change, low, high;
	bool paired;
	bool at_every_look;  /* the interval allows for having been watched as it narrowed */
	bool together;       /* the sides ran at once, and each is timed as if alone */
	bool one_cpu;        /* the first run of neither side had work for a second CPU */
	bool by_ratios;      /* the work is unknown, so `change` is that of time per instruction */
	bool load_set_aside; /* time lost to other programs was taken out of wall_ns */
	size_t runs_needed;  /* on each side, to settle GATE_OPEN or else VERDICT_UNSURE */
	enum machine_effect machine;
	double common_factor; /* by which most code got slower or faster alike; else 1 */
	struct shift other_load, parallelism; /* in CPUs */
	struct shift preempted_ns;
	struct counter_shift counters; /* of the whole */
	finding_list findings;         /* ranked; gains if it got faster */
};

/* Each side needs a ledger at least. Release `out` with findings_free(&out->findings). */
void diff_compare(const ledger_list *before, const ledger_list *after,
		  const struct diff_options *options, struct comparison *out);

/* "slower" */
const char *verdict_name(enum verdict verdict);
