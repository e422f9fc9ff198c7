/* Whether something other than the program's code explains a change. */
#pragma once

#include "lib/analysis/phases/changes.h"

/* Fills in the suspicions of a change whose two ranges have been compared. */
void suspects_question(const struct changes *changes, struct change *change,
		       const struct range ranges[2]);
