/* How the runs of two recordings were made, which decides how they may be compared. */
#pragma once

#include "lib/profile/profile.h"

struct pairing {
	bool paired;       /* by one --baseline; if not, the rest is false or NAN */
	bool until_firm;   /* the recorder stopped when it liked the interval */
	double min_effect; /* that the recorder was given, as a share; else NAN */
};

struct pairing pairing_of(const struct profile *base, const struct profile *new);

/* Whether each run had one of the other side beside it. */
bool pairing_ran_together(const struct profile *profile);
