/* Finds and executes a command by a shell's rules. */
#pragma once

struct error;

/* The path, for the caller to free. Fails with -ENOENT if there is none, or else -ENOEXEC. */
int command_find(const char *name, char **path, struct error *err);

/* Runs a text file with no #! line through sh. Returns only on failure, with an errno. */
int command_execute(const char *path, char *const argv[], char *const envp[]);

/* Describes an errno from command_execute, and returns what command_find would. */
int command_failed(const char *path, int cause, struct error *err);
