/* This kernel's tracepoint formats. Nothing is mounted or changed to get them. */
#pragma once

#include "lib/formats/tracepoints/formats.h"

struct error;

bool tracefs_is_readable(void);

/*
 * Gives the tracing data of the tracepoints whose kinds are bits of `kinds`, for the caller to
 * free. On failure, err says what stands in the way and how to allow it.
 */
int tracefs_read(unsigned kinds, void **data, size_t *size, struct error *err);
