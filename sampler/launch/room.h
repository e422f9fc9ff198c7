/*
 * Limits on memory (ulimit -v and -d) are meant for the program, but bind the recorder too. If it
 * runs out, only the recording suffers. Before the program has started, the recorder becomes it.
 * Afterwards, the recorder runs itself afresh, to wait for the program and end as that does.
 */
#pragma once

/* Call first. In a recorder that has been run afresh, it never returns. */
void room_resume(char **argv);

/* After launch_init. `command` is NULL unless there is just one, to be run once. */
void room_make(char *const command[]);

/* Takes what came of preparing a run: 0 or -errno. */
void room_note(int code);

/* After a failure, once all is closed. Returns unless the limits were its cause. */
void room_fall_back(void);
