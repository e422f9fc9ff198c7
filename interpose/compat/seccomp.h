/* A program's own seccomp filter may end it for a system call that only the shim would make. */
#pragma once

struct sock_fprog;

/* The program is about to install this filter, which may be NULL. */
void seccomp_note_filter(const struct sock_fprog *filter);
