/* For select.c: the figures of a profile's members, as sums over its attribution. */
#pragma once

struct attribution;
struct profile;

/* Takes back all that totals_sum gave. */
void totals_clear(struct profile *profile);

/* Also averages the profile's charges over the runs. */
void totals_sum(const struct attribution *attribution);
