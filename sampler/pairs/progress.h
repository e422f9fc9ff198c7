/* How far the runs have got, shown on a terminal. */
#pragma once

#include "sampler/pairs/look.h"

bool progress_can_show(void);

/* A bar that is filled to `share`, and then the text. */
void progress_show(double share, const char *text);

void progress_clear(void);

/* "+4.1% (+1.2 to +7.0%)", for the caller to free. */
char *progress_interval(const struct look *look);
