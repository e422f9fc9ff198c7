"""Which calls are counted and timed, under each of the recorder's flags."""

import errno

import pytest

from harness import RECORD, run

pytestmark = pytest.mark.usefixtures("actor")


def test_calls_name_both_sides(record, report):
    record("./main", "steps=1234", "aside=5")
    counts = report().counts()
    assert counts["main", "libstep.so", "step_once"] == 1234
    assert counts["main", "libstep.so", "step_aside"] == 5
    assert counts["main", "libstep.so", "step_around"] == 2


def test_calls_within_an_object_are_not_listed(compile, record, report):
    compile("libself.so", "int inner(void) { return 0; } int outer(void) { return inner(); }")
    compile("self", "int outer(void); int main(void) { return outer(); }", "-lself")
    record("./self")
    profile = report()
    assert (profile.count("outer"), profile.count("inner")) == (1, 0)


@pytest.mark.parametrize("flags, timing", [([], "estimated"), (["--exact"], "exact")])
def test_hot_short_calls_are_estimated_unless_exact(record, report, flags, timing):
    record(*flags, "./main", "steps=5000000")
    call = report().call("step_once")
    assert (call["count"], call["timing"]) == (5000000, timing)


@pytest.mark.parametrize("pattern", ["libstep.so:step_once", "libst*:*_onc?", "*:step_o[mn]ce"])
def test_count_only_leaves_matching_calls_untimed(record, report, pattern):
    record("--count-only", pattern, "./main", "steps=100", "aside=3")
    profile = report()
    call = profile.call("step_once")
    assert (call["count"], call["timing"]) == (100, "none")
    assert call["total_ns"] is None and call["max_ns"] is None
    assert profile.call("step_aside")["timing"] == "exact"


def test_ignore_leaves_out_only_matching_calls(record, report):
    record("--ignore", "libstep.so:step_once", "--ignore", "libc.*:*", "--ignore", "other:*",
           "./main", "steps=100", "aside=3", "sleep=1")
    assert {row["symbol"] for row in report()["calls"] if row["caller"] == "main"} == {
        "step_aside", "step_around"}


def test_patterns_reach_children(record, report):
    record("--ignore", "*:step_once", "sh", "-c", "./main steps=100 aside=3; true")
    profile = report()
    assert (profile.count("step_once"), profile.count("step_aside")) == (0, 3)


def check_report_without_perf(report):
    profile = report()
    assert profile.count("step_once") == 1000
    assert profile.call("usleep")["total_ns"] >= 49e6
    assert profile["run"]["complete"] and profile["run"]["ipc"] is None
    assert profile.warns("perf")
    assert all(row["off_cpu_ns"] is None for row in profile["components"])


def test_no_perf_still_counts_and_times(record, report):
    record("--no-perf", "./main", "steps=1000", "sleep=50")
    check_report_without_perf(report)


@pytest.mark.parametrize("refusal", ["EPERM", "EACCES", "ENOSYS"])
def test_refused_perf_event_still_counts_and_times(compile, report, tmp_path, refusal):
    refuse = compile("refuse-perf", "refuse-perf.c")
    done = run([refuse, getattr(errno, refusal), RECORD, "./main", "steps=1000", "sleep=50"],
               tmp_path)
    assert "perf" in done.stderr
    check_report_without_perf(report)


def test_wait_all_waits_for_orphans(record, report):
    record("--wait-all", "./main", "detach", "sleep=300", "steps=77")
    assert report().count("step_once") == 77


def test_orphan_runs_on_once_the_recorder_has_gone(record, report):
    done = record("./main", "steps=5", "detach", "sleep=500", "aside=3000000", "announce")
    assert done.stdout.startswith("pid ")
    assert report().count("step_once") == 5


@pytest.mark.parametrize("link", ["server", "too"])
def test_program_is_named_by_its_link(compile, record, report, tmp_path, link):
    compile("tool", "long step_once(long); int main(void) { return step_once(-1); }", "-lstep")
    (tmp_path / link).symlink_to("tool")
    record(f"./{link}")
    assert report().call("step_once", link)["count"] == 1


def test_large_segment_of_code_and_constants_is_searched(compile, record, report):
    compile("libstep.so", "int step(int n) { return n + 1; }")
    compile("main", """const char table[3 << 20] = { 1 };
        int step(int);
        int main(int argc, char **argv) { return step(step(-2 + table[argc])); }""",
            "-lstep", "-fno-plt", "-Wl,-z,noseparate-code")
    record("./main")
    assert report().call("step")["count"] == 2


@pytest.mark.parametrize("weak", ["", "__attribute__((weak))"])
@pytest.mark.parametrize("overridden", [False, True])
def test_lazy_call_of_own_function_counts_if_overridden(compile, record, report, weak, overridden):
    compile("libown.so", f"""{weak} int step(int n) {{ return n + 1; }}
        int twice(int n) {{ return step(step(n)); }}""", "-Wl,-z,lazy", "-O0")
    compile("main", ("int step(int n) { return n + 1; }" if overridden else "") +
            "int twice(int); int main() { return twice(-2); }", "-lown")
    record("./main")
    counts = [row["count"] for row in report()["calls"] if row["symbol"] == "step"]
    assert counts == ([2] if overridden else [])


@pytest.mark.parametrize("first, timing", [(100000, "estimated"), (1, "exact")])
def test_later_process_takes_up_what_proved_hot(compile, record, report, first, timing):
    compile("libnext.so", "int next(int n) { return n + 1; }")
    compile("main", """int next(int), atoi(const char *);
        int main(int c, char **v) { for (int n = -atoi(v[1]); n; n = next(n)); }""", "-lnext")
    pid = record("sh", "-c", f"./main {first}; echo $$; exec ./main 500").stdout.strip()
    call = report("--pid", pid).call("next")
    assert (call["count"], call["timing"]) == (500, timing)


def test_the_calls_of_thousands_of_sleeping_threads_are_all_counted(actor, compile, record, report):
    compile("crowd", """#include <pthread.h>
        #include <unistd.h>
        long step_once(long);
        static pthread_barrier_t all;
        static void *work(void *unused) {
            for (int round = 0; round < 2; round++) {
                for (int i = 0; i < 10; i++)
                    step_once(i);
                pthread_barrier_wait(&all);
            }
            return unused;
        }
        int main(void) {
            static pthread_t threads[2500];
            pthread_attr_t small;
            pthread_attr_init(&small);
            pthread_attr_setstacksize(&small, 1 << 18);
            pthread_barrier_init(&all, NULL, 2501);
            for (int i = 0; i < 2500; i++)
                if (pthread_create(&threads[i], &small, work, NULL))
                    return 1;
            usleep(900000);
            pthread_barrier_wait(&all);
            usleep(200000);
            pthread_barrier_wait(&all);
            for (int i = 0; i < 2500; i++)
                pthread_join(threads[i], NULL);
        }""", "-lstep")
    record("./crowd")
    assert report().count("step_once") == 2500 * 20
