/* scaler-record's options for long runs. A bad one ends in argp_error. */
#pragma once

#include <argp.h>
#include <stdint.h>

struct options;

int64_t long_options_time(const char *flag, const char *text, const struct argp_state *state);
uint64_t long_options_size(const char *text, const struct argp_state *state);
void long_options_duty(struct options *options, const char *text, const struct argp_state *state);

/* Refuses what cannot go together. */
void long_options_check(const struct options *options, const struct argp_state *state);
