"""A sanitizer's reports read the same recorded as alone, so its suppressions still match."""

import os
import re

import pytest

from harness import RECORD, run

LIBRARY = """
#include <pthread.h>
#include <stdlib.h>
int shared;
void *volatile kept;
void leak(int size) { kept = malloc(size); kept = 0; }
void release(char *block) { free(block); }
void bump(void) { shared++; }
int add(int a, int b) { return a + b; }
void call(void (*back)(void)) { back(); }
"""

PROGRAM = """
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
void leak(int), release(char *), bump(void), call(void (*)(void));
int add(int, int);
static int turn;
static void known_leak(void) { for (int i = 0; i < 3000; i++) leak(24); }
static void known_overflow(void) { add(INT_MAX, 1); }
static void known_use(void) { char *block = malloc(8); release(block); *block = 1; }
static void known_race(void) { bump(); }
static void *worker(void *job) {
    call(job);
    __atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
    /* A report says whether the thread has finished. */
    while (__atomic_load_n(&turn, __ATOMIC_RELAXED) != 2) {}
    return 0;
}
int main(int argc, char **argv) {
    void (*jobs[])(void) = { known_leak, known_overflow, known_use, known_race };
    void (*job)(void) = jobs[strchr("lour", *argv[1]) - "lour"];
    pthread_t thread;
    pthread_create(&thread, 0, worker, job);
    while (!__atomic_load_n(&turn, __ATOMIC_RELAXED)) {}
    if (job == known_race)
        call(job);
    __atomic_store_n(&turn, 2, __ATOMIC_RELAXED);
    pthread_join(thread, 0);
}
"""

# The sanitizer, the name of GCC's runtime, and the fault.
FAULTS = [("address", "asan", "leak"), ("address", "asan", "use"), ("leak", "lsan", "leak"),
          ("thread", "tsan", "race"), ("undefined", "ubsan", "overflow")]
SUPPRESSIONS = {"leak": "leak:known_leak", "race": "race:known_race"}


def build(folder, compiler, sanitizer, runtime, shared):
    flags = ["-g", "-pthread", f"-fsanitize={sanitizer}"]
    linking = [] if shared or compiler == "clang" else [f"-static-lib{runtime}"]
    if compiler == "clang":
        runtimes = run(["clang", "-print-runtime-dir"], folder).stdout.strip()
        linking = ["-shared-libsan", f"-Wl,-rpath,{runtimes}"] if shared else []
    (folder / "lib.c").write_text(LIBRARY)
    (folder / "main.c").write_text(PROGRAM)
    (folder / "empty.c").write_text("int main(void) {}")
    if (run([compiler, *flags, *linking, "empty.c"], folder, status=None).returncode
            or run(["./a.out"], folder, status=None).returncode):
        pytest.skip("this runtime is absent, or cannot run an empty program alone")
    run([compiler, *flags, "-fPIC", "-c", "lib.c"], folder)
    run([compiler, "-shared", "lib.o", "-o", "libfaulty.so"], folder)
    run([compiler, *flags, *linking, "main.c", "-o", "main", "-L.", "-lfaulty",
         "-Wl,-rpath,$ORIGIN"], folder)


def outcome(folder, command, options):
    tools = {f"{tool}_OPTIONS": options for tool in ("ASAN", "LSAN", "TSAN", "UBSAN")}
    done = run(command, folder, status=None, env=os.environ | tools)
    report = done.stderr.partition("Shadow bytes around")[0]
    report = re.sub(r"(?<!\+)0x[0-9a-f]+|==\d+==|[pt]id=\d+", "", report)
    return done.returncode, [line for line in report.splitlines() if "scaler-record" not in line]


@pytest.mark.parametrize("sanitizer, runtime, fault", FAULTS)
@pytest.mark.parametrize("shared", [True, False], ids=["shared", "static"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_reports_read_as_alone(report, tmp_path, compiler, shared, sanitizer, runtime, fault):
    if (compiler, shared, sanitizer) == ("clang", True, "leak"):
        shared = False  # clang has no such runtime
    build(tmp_path, compiler, sanitizer, runtime, shared)
    command = ["./main", fault]
    for fast in (0, 1):
        options = (f"fast_unwind_on_malloc={fast}:fast_unwind_on_fatal={fast}:"
                   "print_stacktrace=1:symbolize=0")
        alone = outcome(tmp_path, command, options)
        assert any("#3" in line for line in alone[1])
        assert outcome(tmp_path, [RECORD, "-q", *command], options) == alone
    profile = report()
    assert profile.call("call")["count"] == 1 + (fault == "race")
    assert profile.warns("sanitizer")
    if fault in SUPPRESSIONS:
        (tmp_path / "known").write_text(SUPPRESSIONS[fault])
        known = {"TSAN_OPTIONS" if fault == "race" else "LSAN_OPTIONS": "suppressions=known"}
        run([RECORD, "-q", *command], tmp_path, env=os.environ | known)


def test_a_request_that_is_named_is_still_timed(record, report, tmp_path):
    build(tmp_path, "gcc", "undefined", "ubsan", True)
    record("--request", "leak", "./main", "leak")
    assert report("--tail")["requests"] == 3000


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_stripped_static_runtime_is_found(compile, record, report, linker):
    compile("main", "int main(void) {}", "-s", "-no-pie",
            "-fsanitize=address", "-static-libasan", f"-fuse-ld={linker}")
    record("./main")
    assert report().warns("sanitizer")


def test_a_runtime_that_comes_with_a_plugin_is_found(compile, tmp_path):
    compile("libfaulty.so", LIBRARY, "-O0", "-fsanitize=undefined")
    compile("libplugin.so", "int add(int, int); void start(void) { add(2147483647, 1); }", "-O0",
            "-lfaulty")
    compile("main", """
        #include <dlfcn.h>
        int main(void) { ((void (*)(void))dlsym(dlopen("libplugin.so", RTLD_NOW), "start"))(); }
        """, "-O0")
    options = "fast_unwind_on_fatal=1:print_stacktrace=1:symbolize=0"
    alone = outcome(tmp_path, ["./main"], options)
    assert any("libplugin.so" in line for line in alone[1])
    assert outcome(tmp_path, [RECORD, "-q", "./main"], options) == alone
