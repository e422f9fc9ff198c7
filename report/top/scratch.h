/* A private folder for the recording, which is deleted however scaler-top ends, even by SIGKILL. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct error;

struct scratch {
	char *recording; /* a path in it, for the recorder to create */
	pid_t janitor;   /* deletes it once `lifeline` is closed and the recorder has let go */
	int lifeline;
};

/* Call it before any descriptor is opened that the janitor should not keep. */
int scratch_create(struct scratch *scratch, struct error *err);

/* Whether the recorder has begun, and has finished writing. */
bool scratch_is_written(const struct scratch *scratch);

/* Returns once it is gone. */
void scratch_delete(struct scratch *scratch);
