/* For a server's first screen: its requests, and what they wait for. */
#pragma once

#include "lib/analysis/scaling/scaling.h"
#include "report/page/page.h"

/* "requests", and a sentence, if the program is a server. */
void page_service(struct page *page, const struct study *study);
