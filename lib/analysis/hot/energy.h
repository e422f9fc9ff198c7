/* Energy is measured for whole processor packages, with all else that ran on them. */
#pragma once

#include "lib/profile/profile.h"

/* In the selected time of one run; NAN if it was not measured. */
double energy_of_run(const struct run *run);

/* Averaged over the selected runs. NAN also where it is not theirs alone: for some threads, or
 * --together. */
double energy_of_profile(const struct profile *profile);

struct energy {
	double joules;     /* that figure */
	double per_cpu_ns; /* by which components share it */
};

struct energy energy_measure(const struct profile *profile);
