/* Call chains for samples that hold a copy of the stack instead: perf record --call-graph dwarf. */
#pragma once

#include "lib/formats/recording/records.h"

struct chains;
struct perf_item;
struct perf_reader;

/* NULL if the file has no such samples, or is from another kind of CPU. */
struct chains *chains_new(const struct perf_reader *reader);

/* Accepts NULL. */
void chains_free(struct chains *chains);

/* Give it every item, in order. A sample's chain is completed, and lasts until the next call. */
enum reach chains_complete(struct chains *chains, struct perf_item *item);
