"""scaler-report as a user runs it: its views, flags, terminal and other people's perf.data."""

import fcntl
import os
import pty
import re
import shlex
import struct
import subprocess
import termios

import pytest

from harness import RECORD, REPORT, compile_source, read_profile, run

LIBRARY = """
unsigned long work_spin(unsigned long x)
{
    for (int i = 0; i < 1000000; i++)
        x = x * 6364136223846793005u + (x >> 29);
    return x;
}
"""
PROGRAM = """
#include <pthread.h>
#include <unistd.h>
unsigned long work_spin(unsigned long);
void *napper(void *unused) { usleep(400000); return unused; }
__attribute__((noinline)) unsigned long driver(unsigned long x) { return work_spin(x) + 1; }
int main(void)
{
    pthread_t thread;
    unsigned long x = 1;
    pthread_create(&thread, 0, napper, 0);
    for (int i = 0; i < 150; i++)
        x = driver(x);
    return pthread_join(thread, 0) + !x;
}
"""
VIEWS = ["--summary", "--vs-perf", "--calls", "--flow", "--functions", "--component=work",
         "--threads", "--counters", "--stacks", "--info"]


def build(folder):
    compile_source(folder, "libwork.so", LIBRARY)
    compile_source(folder, "main", PROGRAM, "-lwork")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    build(folder)
    run([RECORD, "-q", "./main"], folder)
    return folder


def perf_record(folder, *flags):
    run(["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "task-clock:u",
         "-o", "perf.data", *flags, "./main"], folder)


def on_terminal(folder, *words, rows=24, **environment):
    outer, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", rows, 80, 0, 0))
    run([REPORT, *words], folder, stdout=inner,
        env={"PATH": os.environ["PATH"], "TERM": "xterm", **environment})
    shown = os.read(outer, 65536).decode()
    os.close(inner)
    os.close(outer)
    return shown


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_fits_80_columns_and_has_json(recorded, view):
    text = run([REPORT, view], recorded).stdout
    assert "./main" in text and "\033" not in text
    assert max(map(len, text.splitlines())) <= 80
    assert read_profile(recorded, view)["schema"] == 1


def test_first_screen_suggests_commands_that_work(recorded):
    lines = run([REPORT], recorded).stdout.splitlines()
    commands = [line[len("Next: "):] for line in lines if re.match(r"(Next:| +) scaler-", line)]
    assert len(lines) < 24 and commands
    for command in commands:
        run(["bash", "-c", f"{shlex.quote(str(REPORT.parent))}/{command}"], recorded)


def test_component_names_the_calling_function(recorded):
    callers = read_profile(recorded, "-c", "libwork.so")["callers"]
    assert [(row["function"], row["symbol"], row["count"]) for row in callers] == [
        ("driver", "work_spin", 150)]


def test_one_thread_can_be_selected(recorded):
    threads = read_profile(recorded, "--threads")["threads"]
    napper = next(row for row in threads if row["tid"] != row["pid"])
    alone = read_profile(recorded, f"--thread={napper['tid']}")
    assert (alone.count("usleep"), alone.count("work_spin")) == (1, 0)


def test_two_ranges_add_up_to_the_run(recorded):
    whole, before, after = (read_profile(recorded, *words)["run"]["thread_ns"]
                            for words in ([], ["--to=130ms"], ["--from=130ms"]))
    assert 0 < before < whole
    assert before + after == pytest.approx(whole, rel=0.01)


def test_terminal_gets_colour_and_a_pager(recorded):
    assert "\033[" in on_terminal(recorded)
    assert "\033[" not in on_terminal(recorded, NO_COLOR="1")
    assert on_terminal(recorded, rows=5, PAGER="sed s/^/paged/").startswith("paged")
    assert "paged" not in on_terminal(recorded, "--no-pager", rows=5, PAGER="sed s/^/paged/")


@pytest.mark.parametrize("words, status, cause", [
    (["--calls", "--flow"], 2, "choose one"),
    (["--from=soon"], 2, "--from takes"),
    (["--from=2", "--to=1"], 2, "later than"),
    (["--sort=colour"], 2, "no column"),
    (["scaler.data"], 2, "-i scaler.data"),
    (["--run=2"], 1, "no run 2"),
    (["--from=1h"], 1, "ends before"),
    (["--thread=nobody"], 1, "no thread"),
    (["-c", "libnone"], 1, "no component"),
    (["-i", "missing\n"], 1, "missing"),
    (["-i", "main.c"], 1, "main.c"),
])
def test_mistake_gets_one_line(recorded, words, status, cause):
    done = run([REPORT, *words], recorded, status=status)
    assert not done.stdout and done.stderr.count("\n") == 1 and cause in done.stderr


def test_failure_to_write_is_reported(recorded):
    with open("/dev/full", "w") as full:
        assert "cannot write" in run([REPORT], recorded, status=1, stdout=full).stderr


@pytest.mark.parametrize("flags", [[], ["-z"], ["-g", "--user-callchains"], ["--threads"]])
def test_perf_data_is_named_from_its_binaries(sampling, report, tmp_path, flags):
    build(tmp_path)
    perf_record(tmp_path, *flags)
    top = report("-i", "perf.data", "--functions")["functions"][0]
    assert (top["component"], top["function"]) == ("libwork.so", "work_spin")
    assert report("-i", "perf.data").component("libwork.so")["off_cpu_ns"] is None


def test_perf_data_is_read_from_a_pipe(sampling, tmp_path):
    build(tmp_path)
    piped = ("perf record -q --no-bpf-event -e task-clock:u -o - ./main | "
             f"{shlex.quote(str(REPORT))} -i - --functions")
    assert "work_spin" in subprocess.check_output(piped, shell=True, cwd=tmp_path, text=True)


def test_rebuilt_binary_gives_no_names_and_a_warning(sampling, compile, report, tmp_path):
    build(tmp_path)
    perf_record(tmp_path)
    compile("libwork.so", LIBRARY.replace("work_spin", "imposter"))
    profile = report("-i", "perf.data", "--functions")
    assert profile.warns("build id") and profile["functions"][0]["function"] == "[unknown]"


def test_separate_perf_run_misses_the_same_sleep(sampling, recorded):
    perf_record(recorded, "-o", "alone.data")
    rows = {row["component"]: row
            for row in read_profile(recorded, "--vs-perf=alone.data")["vs_perf"]}
    assert rows["libc.so.6"]["off_cpu_ns"] >= 390e6 > 10 * rows["libc.so.6"]["sampled_ns"]
    assert rows["libwork.so"]["sampled_ns"] > 10 * rows["libc.so.6"]["sampled_ns"]


def test_kernel_functions_are_named_as_perf_names_them(sampling, report, tmp_path):
    made = run(["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "task-clock:k",
                "-o", "perf.data", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"],
               tmp_path, status=None)
    with open("/proc/kallsyms") as symbols:
        if made.returncode or not int(symbols.readline().split()[0], 16):
            pytest.skip("the kernel hides its samples or its addresses")
    by_perf = run(["perf", "report", "--stdio", "-q", "-i", "perf.data", "--fields=sample,sym"],
                  tmp_path).stdout
    top = report("-i", "perf.data", "--functions")["functions"][0]
    assert by_perf.split()[:3] == [str(top["samples"]), "[k]", top["function"]]


def test_stack_copies_in_a_perf_data_are_unwound(sampling, report, tmp_path):
    build(tmp_path)
    perf_record(tmp_path, "-F500", "--call-graph=dwarf", "--user-callchains")
    stacks = report("-i", "perf.data", "--stacks")["stacks"]
    assert [row["function"] for row in stacks if row["share"] > 0.5][-3:] == [
        "main", "driver", "work_spin"]


def test_stacks_show_who_led_to_the_work(sampling, record, report, tmp_path):
    build(tmp_path)
    record("-g", "./main")
    names = [row["function"] for row in report("--stacks")["stacks"] if row["share"] > 0.5]
    assert names[-3:] == ["main", "driver", "work_spin"]


def test_a_program_run_through_a_link_is_one_component(sampling, compile, record, report, tmp_path):
    compile("real", "#include <unistd.h>\nint main(void) { return usleep(1000); }")
    (tmp_path / "alias").symlink_to("real")
    record("./alias")
    assert {row["name"] for row in report()["components"]} & {"real", "alias"} == {"alias"}


def test_a_join_is_idle_before_the_sleep_that_it_waits_for(compile, record, report_text):
    compile("main", """#include <pthread.h>
        #include <unistd.h>
        void *nap(void *unused) { usleep(500000); return 0; }
        pthread_t t;
        int main(void) { pthread_create(&t, 0, nap, 0); return pthread_join(t, 0); }""")
    record("./main")
    text = report_text("--limit=0").stdout
    assert text.index("usleep") < text.index("pthread_join") and "--waits" in text


def test_a_call_is_as_idle_as_the_waits_within_it(compile, record, report_text):
    compile("libloop.so", "#include <unistd.h>\nvoid event_loop(void) { for (;;) pause(); }")
    compile("main", """#include <pthread.h>
        #include <unistd.h>
        void event_loop(void);
        void *helper(void *unused) { event_loop(); return 0; }
        pthread_t t;
        int main(void) {
            for (int i = 0; i < 3; i++) pthread_create(&t, 0, helper, 0);
            return usleep(300000);
        }""", "-lloop")
    record("./main")
    calls = report_text("--limit=0").stdout.partition("\nCaller")[2]
    assert calls.index("usleep") < calls.index("event_loop")


def test_the_summary_points_to_a_deadlock(compile, record, report_text):
    compile("main", """#include <pthread.h>
        #include <unistd.h>
        pthread_mutex_t lock;
        int main(void) { alarm(1); pthread_mutex_lock(&lock); pthread_mutex_lock(&lock); }""")
    record("./main", status=None)
    text = report_text().stdout
    assert "1 thread never got a lock" in text and "--freezes" in text


def test_a_recording_and_its_own_samples_have_no_cause(sampling, compile, record, report):
    compile("libspin.so", "void spin(void) { for (volatile int i = 0; i < 5e7; i++); }")
    compile("main", "void spin(void); int main(void) { spin(); }", "-lspin")
    record("./main")
    result = report("--diff", "scaler.data/perf.data", "scaler.data")
    assert result["findings"] == [] and result.warns("different kinds")


def test_waits_are_shares_of_the_time_that_was_recorded(compile, record, report):
    compile("main", """#include <unistd.h>
        int main(void) { for (int i = 0; i < 75; i++) usleep(20000); }""")
    record("--duty", "200ms/500ms", "./main")
    run, scaling = report()["run"], report("--scaling")
    assert scaling["wall_ns"] == pytest.approx(run["coverage"] * run["wall_ns"], rel=0.01)
    assert report("--what-if=libc.so.6:usleep=100")["predicted_wall_ns"] < run["wall_ns"] / 3


def test_a_value_after_a_space_is_told_its_equals_sign(report_text):
    assert "write --tail=50" in report_text("--tail", "50", status=2).stderr
    assert "[--tail" in report_text("--usage").stdout


def test_a_flag_is_not_taken_for_the_pages_name(report_text, tmp_path):
    assert "not '--waits'" in report_text("--html", "--waits", status=2).stderr
    assert not (tmp_path / "--waits").exists()


def test_idle_threads_do_not_thin_the_overheads_share(compile, record, report, report_text):
    compile("main", """#include <pthread.h>
        #include <unistd.h>
        #include <stdlib.h>
        void *helper(void *unused) { pause(); return 0; }
        pthread_t t;
        int main(void) {
            for (int i = 0; i < 9; i++) pthread_create(&t, 0, helper, 0);
            for (int i = 0; i < 3000000; i++) rand();
        }""")
    record("--exact", "./main")
    run = report()["run"]
    share = float(re.search(r"left out: .* \((.*)%\)", report_text().stdout)[1])
    assert share > 3 * 100 * run["overhead_ns"] / run["thread_ns"]
