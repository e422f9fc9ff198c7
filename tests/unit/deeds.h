/* Made-up recordings of what threads do and wait for, whose answers follow by arithmetic. */
#pragma once

#include "lib/analysis/scaling/scaling.h"
#include "lib/analysis/what_if/what_if.h"
#include "lib/base/error.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

/* Most deeds have no waker. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define assert_ms(ns, ms) ck_assert_double_eq_tol((ns) / MS, ms, 1.5)
#define OBJECT 0x1000

enum {
	ALPHA = 2, /* main calls liba */
	BETA,      /* main calls libb */
	LOCK,      /* liba */
	UNLOCK_A,
	UNLOCK_B,
	AWAIT,
	IDLE,
	SIGNAL,
	BARRIER,
	JOIN,
	SLEEP,
	READ,
	WRITE,
	MALLOC,
	GOMP,
	SITES
};

/* What a thread does, in milliseconds. A wait's waker acts at its end. */
struct deed {
	int thread, site;
	int from, to;
	int waker, waker_site;
};

extern struct study study;
extern struct selection selection;

void begin(bool perf);
int put_deeds(const struct deed *deeds, bool perf);
void analyse(void);
void play(const struct deed *deeds, bool perf);
const struct wait_group *group_of(const char *symbol);
double predict(const char *symbol, double share);
struct doubts doubts(void);
void assert_first_finding(enum cause cause, const char *function, double ms);
