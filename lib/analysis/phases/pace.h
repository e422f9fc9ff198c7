/* Finds the iterations of a program that marks none. */
#pragma once

#include "lib/analysis/phases/course.h"

/* Sets the course's pace and points, if some call is shown to be an iteration. */
void pace_infer(struct course *course, const struct profile *profile);
