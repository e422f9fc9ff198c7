/* How large something must be for a report to speak of it. Every analysis and view uses these. */
#pragma once

/* Of the wall time: a smaller effect is no finding, since runs of one program differ by as much. */
#define EFFECT_MIN 0.01
/* Of a whole: a smaller part rounds to no percent, and gets no row or test of its own. */
#define NOTABLE_SHARE 0.005
/* Of the time: once this much is spent waiting for a CPU, that distorts every other figure. */
#define CROWDED_SHARE 0.1
/* A ratio of counters that changes by less has not moved: it varies so between runs. */
#define MOVED_MIN 0.03
