/* Whether the shim's threads may read their own counters, for --focus, and on which PMUs. */
#pragma once

struct arena_settings;
struct cpus;

/*
 * Sets ARENA_COUNTERS and the PMUs if they may. Otherwise returns why not, or NULL if there are no
 * counters at all, which the samples' own notes explain.
 */
const char *own_counters_allow(struct arena_settings *settings, const struct cpus *cpus);
