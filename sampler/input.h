/*
 * Gives every run the same standard input. A file is rewound. What a run reads of a pipe is kept,
 * and the next run reads that first.
 */
#pragma once

#include <stdbool.h>

struct error;
struct input;

/* Whether it can be read only once, whatever we do: a socket, whose peer may await an answer. */
bool input_is_socket(void);

struct input *input_open(void);

/*
 * Call before each run is launched. Fails too if the last run's input could not be kept. This and
 * input_close accept NULL, which leaves standard input alone.
 */
int input_rewind(struct input *input, struct error *err);

/* Call once a run has ended: whether any has read from a pipe. Accepts NULL. */
bool input_pipe_was_read(struct input *input);

/* Call once the last run has ended. Frees, and fails if that run's input was cut short. */
int input_close(struct input *input, struct error *err);
