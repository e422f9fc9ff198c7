/* Finding the shim, and handing it to the first program. */
#pragma once

struct error;

struct handover {
	char *shim;    /* its real path */
	char *preload; /* the environment entry */
	int fd;        /* keeps open a shim whose own path LD_PRELOAD cannot spell */
	char **environment;
};

int handover_open(struct handover *handover, struct error *err);

/* The recorder's environment with the shim's two entries. It lasts until the next call. */
char **handover_environment(struct handover *handover, char *session);

void handover_close(struct handover *handover);
