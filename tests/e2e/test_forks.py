"""Whose time a forked child's is, where only the shim can tell."""

import pytest

LIBRARY = """
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static volatile int pid;
static void in_child(void) { pid = getpid(); }
void install(void) { pthread_atfork(NULL, NULL, in_child); }
int split(void) { return (pid = fork()) != 0; }
void escape(jmp_buf to) { if (!fork()) longjmp(to, 1); }
void serve(void) {
    if (fork())
        return;
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 1000000; i++) {}
    _exit(0);
}
"""

PROGRAM = """
#include <setjmp.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
void install(void), serve(void), escape(jmp_buf);
int split(void);
int main(void) {
    jmp_buf back;
    install();
    if (%s) {
        while (clock() < CLOCKS_PER_SEC / 5)
            for (volatile int i = 0; i < 1000000; i++) {}
        _exit(0);
    }
    wait(NULL);
}
"""


@pytest.mark.parametrize("in_child, busy, idle", [
    ("!fork()", "main", "libfork.so"),
    ("!split()", "main", "libfork.so"),
    ("setjmp(back) || (escape(back), 0)", "main", "libfork.so"),
    ("serve(), 0", "libfork.so", "main")])
def test_a_child_belongs_to_the_code_that_it_runs(compile, record, report, in_child, busy, idle):
    compile("libfork.so", LIBRARY)
    compile("main", PROGRAM % in_child, "-lfork")
    record("--no-perf", "./main")
    own = {row["name"]: row["self_ns"] for row in report()["components"]}
    assert own[busy] > 1.5e8 and own[busy] > 2 * own[idle]
