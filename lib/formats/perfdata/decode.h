/*
 * Turns the kernel's records into items. A record is given header first, and must be as long as its
 * header says; nothing else in it is trusted.
 */
#pragma once

#include "lib/formats/perfdata/event.h"

struct perf_decoder;

/* `swap`: the records come from a CPU of the other byte order. */
struct perf_decoder *perf_decoder_new(bool swap);

/* Accepts NULL. */
void perf_decoder_free(struct perf_decoder *decoder);

/* Events are numbered in the order added; add at least one. Keeps no pointer. */
void perf_decoder_add(struct perf_decoder *decoder, const struct perf_event *event);

/* The event that has this id. */
bool perf_decoder_find(struct perf_decoder *decoder, uint64_t id, size_t *event);

/* The record's time, or 0. Changes no state, so records may be given in any order. */
uint64_t perf_decode_time(struct perf_decoder *decoder, const void *raw);

/*
 * Returns false for a malformed record. Give records in time order: where a sample reads counters,
 * its period is the growth since the last reading.
 */
bool perf_decode(struct perf_decoder *decoder, const void *raw, struct perf_item *item);

/* The next sample derived from the last record, which must still be in place, or false. */
bool perf_decode_derived(struct perf_decoder *decoder, struct perf_item *item);
