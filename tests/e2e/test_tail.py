"""--request, --progress, scaler.h and --tail, on programs whose slow requests are known."""

import shutil

import pytest

from harness import TOP, compile_source, own_findings, run

HEADER = f"-I{TOP / 'include'}"
STALL_NS = 20e6


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    compile_source(folder, "libstore.so", "tails/store.c")
    compile_source(folder, "libshop.so", "tails/shop.c", "-lstore")
    compile_source(folder, "main", "tails/main.c", "-lshop", "-lstore")
    compile_source(folder, "marked", "marked.c")
    return folder


@pytest.fixture
def shop(shop_folder, tmp_path):
    shutil.copytree(shop_folder, tmp_path, dirs_exist_ok=True)


def named(finding):
    return finding["cause"], finding["function"], finding["caller"]


def calls_of(request):
    return [step["function"] for step in request["timeline"] if step["kind"] == "call"]


@pytest.mark.parametrize("trouble, cause, function", [
    ("lock", "lock-wait", "pthread_mutex_lock"),
    ("pipe", "io-wait", "write"),
    ("nap", "sleep", "usleep"),
    ("faults", "page-faults", "store_grow"),
    ("hot", "more-calls", "store_tiny"),
])
def test_planted_tail_is_named(sampling, shop, record, report, trouble, cause, function):
    record("--request", "shop_serve", "./main", trouble)
    tail = report("--tail")
    first = own_findings(tail)[0]
    assert tail["requests"] == sum(row["count"] for row in tail["histogram"]) == 2000
    assert named(first) == (cause, function, "libshop.so")
    assert 0 < first["explains"] <= 20
    assert f"{first['component']}:{function}" in first["focus"]
    if trouble == "lock":
        assert first["blame"] == {"component": "libshop.so", "function": "compact_table"}


def test_slow_disk_write_is_named(sampling, shop, record, report):
    record("--request", "shop_serve", "./main", "disk")
    first = own_findings(report("--tail"))[0]
    # A file system in memory has nothing to wait for.
    assert first["cause"] in ("io-wait", "syscalls") and first["function"] in ("fsync", "pwrite")


def test_preemption_is_named(sampling, shop, record, report):
    record("--request", "shop_serve", "./main", "hog")
    tail = report("--tail")
    assert tail["findings"][0]["cause"] == "cpu-contention"
    assert tail["variance"][0]["function"] == "[waiting for a CPU]"


def test_each_cause_explains_its_own_requests(sampling, shop, record, report):
    record("--request", "shop_serve", "./main", "lock", "nap", "nap", "nap")
    tail = report("--tail", "--slow=10ms")
    explains = {finding["cause"]: finding["explains"] for finding in tail["findings"]}
    assert explains["sleep"] == pytest.approx(15, abs=1)
    assert explains["lock-wait"] == pytest.approx(5, abs=1)
    assert sum(row["share"] for row in tail["variance"]) == pytest.approx(1, abs=0.05)


def test_kinds_in_one_component_are_counted_apart(sampling, compile, record, report, report_text):
    compile("main", "tails/commands.c")
    record("./main")
    tail = report("--tail")
    kinds = {row["within"]: row for row in tail["findings"] if row["cause"] == "own-code"}
    assert (kinds["scan"]["explains"], kinds["rebuild"]["explains"]) == (5, 2)
    assert kinds["scan"]["slowest"] % 4000 == 1001 and kinds["scan"]["mean_ns"] > 30e6
    assert sum(row["explains_share"] for row in tail["findings"]) <= 1 + 1e-9
    assert "In 5 requests, main's own code" in report_text("--tail").stdout

    screen = report_text("--tail=1001").stdout.split("Its longest events")
    assert "Most samples: scan (" in screen[0]
    assert "usleep" in "".join(screen[1].splitlines()[:14])
    starts = [step["at_ns"] for step in report("--tail=1001")["timeline"]]
    assert len(starts) > 14 and starts == sorted(starts)


def test_the_shim_alone_names_a_wait(shop, record, report):
    record("--no-perf", "--request", "shop_serve", "./main", "nap")
    assert ("sleep", "usleep", "libshop.so") in map(named, report("--tail")["findings"])


def test_exact_puts_every_call_in_order(shop, record, report):
    record("--exact", "--request", "shop_serve", "--focus", "*:store_work", "./main", "none")
    assert report("--tail")["requests"] == report("--focus")["focus"][0]["count"] == 2000
    assert calls_of(report("--tail=slowest")) == [
        "shop_serve", "store_work", "pthread_mutex_lock", "pthread_mutex_unlock",
        *["store_tiny"] * 10]


def test_a_request_counts_its_hot_calls(shop, record, report, report_text):
    record("--request", "libshop.so:shop_*e", "./main", "hot")
    request = report("--tail=1950")
    untimed = sum(row["count"] for row in request["untimed_calls"]
                  if row["function"] == "store_tiny")
    assert 400000 - calls_of(request).count("store_tiny") <= untimed <= 400000
    assert calls_of(request)[:2] == ["shop_serve", "store_work"]
    assert "Request 1950 began" in report_text("--tail=1950").stdout


def test_timeline_has_the_wait(sampling, shop, record, report):
    record("--request", "shop_serve", "./main", "nap")
    request = report("--tail=50")
    blocked = [step for step in request["timeline"] if step["kind"] == "blocked"]
    assert [(step["function"], step["depth"]) for step in blocked] == [("usleep", 2)]
    assert 0.9 * STALL_NS < blocked[0]["duration_ns"] < request["request"]["duration_ns"]
    assert report("--tail=slowest")["request"]["duration_ns"] == report("--tail")["max_ns"]


ECHO = """
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>
static int ends[2];
static void *client(void *unused) {
    for (char byte = 0; byte < 10; byte++) {
        usleep(100000);
        write(ends[1], &byte, 1);
        if (byte %% 2)
            read(ends[1], &(char){0}, 1);
    }
    close(ends[1]);
    return unused;
}
int main(void) {
    pthread_t thread;
    char byte;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&thread, 0, client, 0);
    while (%s && recv(ends[0], &byte, 1, 0) > 0)
        if (byte %% 2)
            send(ends[0], &byte, 1, 0);
}
"""


@pytest.mark.parametrize("wait, second_read_begins", [
    ("1", False), ("poll(&(struct pollfd){ends[0], POLLIN}, 1, -1)", True)])
def test_span_leaves_out_the_wait_for_a_request(compile, record, report, wait, second_read_begins):
    compile("main", ECHO % wait)
    record("--request", "recv,send", "./main")
    assert report("--tail")["requests"] == 5
    assert calls_of(report("--tail=3")) == (["send"] if second_read_begins else ["recv", "send"])


def test_recursion_and_jumps_make_one_request_each(compile, record, report):
    compile("libback.so", "void back(void (*f)(int), int n) { f(n); __asm__(\"\"); }")
    compile("main", """
        #include <setjmp.h>
        void back(void (*)(int), int);
        static jmp_buf out;
        static void down(int n) { if (n > 1) back(down, n - 1); else if (n) longjmp(out, 1); }
        int main(void) {
            for (volatile int i = 0; i < 30; i++)
                if (!setjmp(out)) back(down, i % 3 * 2);
        }""", "-lback")
    record("--request", "back", "./main")
    assert report("--tail")["requests"] == 30


def test_very_many_requests_are_counted_in_little_space(compile, record, report, tmp_path):
    compile("libstore.so", "tails/store.c")
    compile("main", """
        #include <unistd.h>
        unsigned store_work(unsigned);
        int main(void) {
            for (int i = 0; i < 400000; i++) { store_work(1000); if (i % 4000 == 0) usleep(5000); }
        }""", "-lstore")
    record("--request", "store_work", "./main")
    tail = report("--tail")
    if tail.warns("fell behind"):
        assert 0 < tail["requests"] < 400000
    else:
        assert tail["requests"] == sum(row["count"] for row in tail["histogram"]) == 400000
    assert tail["percentiles_rounded"] and tail["p50_ns"] <= tail["p99_ns"] <= tail["max_ns"]
    assert (tmp_path / "scaler.data" / "calls").stat().st_size < 3e6


def test_progress_ends_iterations(shop, record, report):
    record("--progress", "shop_serve", "./main", "nap")
    assert report("--tail")["requests"] == 2000
    assert "usleep" in calls_of(report("--tail=50"))


def test_a_function_that_is_never_called_is_reported(shop, record, report):
    assert "--request must name" in record("--request", "absent", "./main", "none").stderr
    tail = report("--tail")
    assert (tail["requests"], tail["p50_ns"], tail["findings"]) == (0, None, [])


@pytest.mark.parametrize("flags", [["--request", "a,"], ["--request", "a,b,c"],
                                   ["--progress", "a,b"], ["--request", "a", "--progress", "b"]])
def test_malformed_functions_are_refused(record, flags):
    assert "--request" in record(*flags, "true", status=125).stderr


def test_mistakes_in_a_report_are_named(shop, record, report_text):
    record("--request", "shop_serve", "./main", "none")
    assert "p99.9" in report_text("--tail", "--slow=p100", status=2).stderr
    assert "slowest" in report_text("--tail=first", status=2).stderr
    assert "no such request" in report_text("--tail=2000", status=1).stderr


@pytest.mark.parametrize("mode", ["plain", "progress", "moved", "implied"])
def test_header_marks_requests(sampling, shop, record, report, mode):
    assert record("./marked", mode).stdout == "done\n"
    tail, request = report("--tail"), report("--tail=50")
    assert tail["requests"] == 200
    assert named(own_findings(tail)[0]) == ("sleep", "usleep", "marked")
    assert request["request"]["id"] == (None if mode == "progress" else "1050")
    assert ["parse", "token", "getppid", "usleep"] == [
        call for call in calls_of(request) if call[:3] not in ("sem", "str")]


def test_time_between_threads_is_a_finding(sampling, shop, record, report):
    record("./marked", "queue")
    first = own_findings(report("--tail"))[0]
    assert first["cause"] == "queueing" and first["explains"] >= 2


def test_regions_are_calls_and_can_be_requests(shop, record, report):
    record("--request", "token", "./marked", "plain")
    assert report().call("parse", "marked")["count"] == 200
    assert calls_of(report("--tail=50")) == ["token", "getppid"]


def test_misused_marks_do_no_harm(shop, record, report):
    assert record("./marked", "misuse").stdout == "done\n"
    assert report("--tail")["requests"] == 0


@pytest.mark.parametrize("compiler", [
    "gcc -O0 -std=c99 -pedantic -Werror", "gcc -O2 -no-pie -fno-pie -s", "gcc -O2 -flto",
    "g++ -x c++ -O2 -fuse-ld=mold", "clang -O2 -fuse-ld=lld -Wl,--gc-sections"])
def test_header_needs_no_linking(record, report, tmp_path, compiler):
    (tmp_path / "a.c").write_text("#include <scaler.h>\nvoid end(void);\n"
                                  "int main(void) { scaler_request_begin(1); end(); return 0; }")
    (tmp_path / "b.c").write_text("#include <scaler.h>\nvoid end(void) { scaler_request_end(1); }")
    run([*compiler.split(), "-Wall", "-Wextra", HEADER, "a.c", "b.c", "-o", "main"], tmp_path)
    run(["./main"], tmp_path)
    record("./main")
    assert report("--tail")["requests"] == 1


@pytest.mark.parametrize("flags, said", [([], "2 requests did not end"),
                                         (["--request=serve"], "1 request did not end"),
                                         (["--focus=*:serve"], "1 focused call did not end")])
def test_what_never_ends_is_not_left_out_unsaid(compile, record, report, flags, said):
    compile("libserve.so", "#include <unistd.h>\nvoid serve(int last) { if (last) _exit(0); }")
    compile("main", """#include <scaler.h>
        void serve(int);
        int main(int argc, char **argv) {
            if (argc > 1) scaler_request_begin(0);
            for (int id = 0; id < 5; id++) {
                scaler_request_begin(id);
                serve(argc > 1 && id == 4);
                scaler_request_end(id);
            }
        }""", HEADER, "-lserve")
    record(*flags, "./main")
    assert not report().warns("did not end")
    record(*flags, "./main", "unfinished")
    assert report().warns(said)


@pytest.mark.parametrize("flags, calls", [(["--exact"], 100), ([], 5000)])
def test_latencies_leave_out_the_shims_cost(compile, record, report, flags, calls):
    compile("libstep.so", "int step(int n) { return n + 1; } void done(void) {}")
    compile("main", "int step(int); void done(void); int main() { for (int i = 0; i < 100; i++)"
            f"{{ for (int n = 0; n < {calls};) n = step(n); done(); }} }}", "-lstep")
    record(*flags, "--progress=done", "./main")
    first, last = (report(f"--tail={index}")["request"] for index in (0, 99))
    spanned_ns = last["start_ns"] + last["duration_ns"] + last["overhead_ns"] - first["start_ns"]
    # No call is intercepted in less than a tenth of a nanosecond.
    assert spanned_ns - 100 * report("--tail")["mean_ns"] > 100 * calls / 10
