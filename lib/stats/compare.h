/* Whether two sets of measurements differ. */
#pragma once

#include <stddef.h>

/* The share of values to set aside at each end, so that one run in five may be disturbed. */
#define STATS_TRIM 0.2
#define STATS_ALPHA 0.05

struct values {
	const double *at;
	size_t n;
};

/* A figure from a sample. With too few values to show a spread, `error` and `freedom` are NAN. */
struct inferred {
	double value;
	double error; /* standard */
	double freedom;
};

/* The mean without the `trim` share at each end, and its error from the winsorised variance. */
struct inferred stats_mean(struct values values, double trim);

double stats_median(struct values values);

/* b less a, by Yuen's method; with a `trim` of 0 that is Welch's. */
struct inferred stats_unpaired(struct values a, struct values b, double trim);

/* b less a, for matched pairs. Both have as many values. */
struct inferred stats_paired(struct values a, struct values b, double trim);

/* The sum of two independent figures, with Satterthwaite's degrees of freedom. */
struct inferred stats_sum(struct inferred a, struct inferred b);

/* The chance of a figure so far from 0 if its true value is 0. */
double stats_p(struct inferred figure);

/* Half the interval that holds the true value with a chance of 1 - alpha. */
double stats_margin(struct inferred figure, double alpha);

/* The fewest values whose trimmed mean has a finite interval by stats_at_every_look. */
#define STATS_FIRST_LOOK 6

/*
 * Widens the error of a mean, for values that were gathered until it looked clear. Its margins for
 * STATS_ALPHA then all hold the true value at once, however often they were looked at.
 */
struct inferred stats_at_every_look(struct inferred mean);

struct bounds {
	double low, high;
};

/*
 * The sign test's 95% interval for the median of b less a, which assumes no distribution. For fewer
 * than six pairs it is their range.
 */
struct bounds stats_paired_median(struct values a, struct values b);

/*
 * The least and the most of any b less any a, which hold the shift between them with a chance of
 * 99%, whatever the distribution. Unbounded for too few values: it takes five a side.
 */
struct bounds stats_extremes(struct values a, struct values b);

/* Adjusts p-values for their number, by Holm's method. */
void stats_holm(double *p, size_t n);

/*
 * How many values a side would show a true difference of `effect` four times in five, given a
 * difference that was found from `n` a side. At most `most`.
 */
size_t stats_needed(struct inferred difference, size_t n, double effect, size_t most);
