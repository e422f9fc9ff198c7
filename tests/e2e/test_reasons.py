"""A finding names what a runtime did to bring it about."""

import pytest

from harness import run

pytestmark = pytest.mark.usefixtures("sampling")

PYTHON = "/usr/bin/python3"

GIL = """\
import threading
def count(n):
    return sum(i * i % 7 for i in range(n))
threads = [threading.Thread(target=count, args=(1500000,)) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
"""

# Every tenth request meets a thread that does not let go for a long switch interval.
GIL_TAIL = """\
import os, sys, threading, time
sys.setswitchinterval(0.05)
asked = threading.Semaphore(0)
def hog():
    while asked.acquire():
        sum(i * i for i in range(400000))
threading.Thread(target=hog, daemon=True).start()
for request in range(100):
    os.getppid()
    if request % 20 == 19:
        asked.release()
    time.sleep(0.001)
    os.getpgrp()
"""

# From the middle on, each round collects a large heap.
PYTHON_GC = """\
import gc, os
kept = [[i] for i in range(60000)]
for round in range(60):
    sum(i * i for i in range(100000))
    if round >= 30:
        for _ in range(16):
            gc.collect()
    os.getppid()
"""

NODE_GC = """
const kept = new Array(+process.argv[2]);
for (let i = 0; i < 5e6; i++) kept[i % kept.length] = { i, rest: [i] };
"""

JAVA_GC = """
public class Churn {
    public static void main(String[] arguments) {
        Object[] kept = new Object[Integer.parseInt(arguments[0])];
        for (int i = 0; i < 20000000; i++) kept[i % kept.length] = new int[8];
    }
}
"""

JAVA_SUM = """
public class Sum {
    public static void main(String[] arguments) {
        long x = 1;
        for (int i = 0; i < 40000000; i++) x = x * 31 + (x >>> 7);
        System.out.println(x);
    }
}
"""

# A method that a second class loader brings after the cache has filled is never compiled.
REDEPLOY = """
import java.util.function.LongUnaryOperator;

public class Redeploy {
    public static class Work implements LongUnaryOperator {
        public long applyAsLong(long x) {
            for (int i = 0; i < 400000; i++) x = x * 6364136223846793005L + (x >>> 7);
            return x;
        }
    }

    static void serve(int requests) throws Exception {
        byte[] code = Redeploy.class.getResourceAsStream("Redeploy$Work.class").readAllBytes();
        Class<?> fresh = new ClassLoader(null) {
            Class<?> define() { return defineClass("Redeploy$Work", code, 0, code.length); }
        }.define();
        LongUnaryOperator work = (LongUnaryOperator) fresh.getConstructor().newInstance();
        for (long i = 0, x = 1; i < requests; i++) System.out.println(x = work.applyAsLong(x));
    }

    public static void main(String[] arguments) throws Exception {
        serve(600);
        var jit = java.lang.management.ManagementFactory.getCompilationMXBean();
        for (long compiled = -1; compiled != (compiled = jit.getTotalCompilationTime());)
            javax.tools.ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-d", "again", "Empty.java");
        serve(30);
    }
}
"""

# V8 throws the function's code away, and may not optimize it again.
DEOPTIMIZE = """
function work(n) {
    let h = 1;
    for (let i = 0; i < n; i++) h = (Math.imul(h, 31) + i) | 0;
    return h;
}
function serve() {
    for (const end = Date.now() + 1000; Date.now() < end;) work(400000);
}
for (let i = 0; i < 20; i++) work(400000);
serve();
require("v8").setFlagsFromString("--max-optimized-bytecode-size=0");
%DeoptimizeFunction(work);
serve();
"""

UNEVEN = """
#include <omp.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    long skew = atol(argv[1]);
    for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(2)
        for (volatile long i = 0; i < 6000000 + (omp_get_thread_num() ? skew : -skew); i++)
            ;
    }
}
"""

SPIN_LOCK = """
#include <pthread.h>
#include <unistd.h>
static pthread_spinlock_t lock;
static void *take_turns(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pthread_spin_lock(&lock);
        usleep(5000);
        pthread_spin_unlock(&lock);
        usleep(100);
    }
    return unused;
}
int main(void)
{
    pthread_t other;
    pthread_spin_init(&lock, 0);
    pthread_create(&other, 0, take_turns, 0);
    take_turns(0);
    return pthread_join(other, 0);
}
"""


def with_reason(findings, reason):
    """Other load may put contention first, but no other cause."""
    first = [finding for finding in findings if finding["cause"] != "cpu-contention"][0]
    assert first["reason"] == reason, findings
    return first


def worst_slowdown(phases):
    return max((change for change in phases["changes"] if change["kind"] == "slowdown"),
               key=lambda change: change["change"] or 0)


def test_threads_that_compute_in_python_wait_for_the_gil(record, report, report_text, tmp_path):
    (tmp_path / "count.py").write_text(GIL)
    record("-q", PYTHON, "count.py")
    finding = with_reason(report("--scaling")["findings"], "gil")
    assert finding["cause"] == "lock-wait" and "processes" in finding["remedy"]
    assert len(finding["runtime"]["waiters"]) >= 2
    assert finding["runtime"]["holder"]["line"] == 3
    assert "held by count.<locals>.<genexpr> (count.py:3)" in finding["text"]
    assert [wait["reason"] for wait in report("--waits")["waits"]].count("gil") == 1
    assert "for the GIL" in " ".join(report_text("--waits").stdout.split())


def test_a_slow_request_names_the_line_that_held_the_gil(record, report, tmp_path):
    (tmp_path / "serve.py").write_text(GIL_TAIL)
    record("-q", "--request", "getppid,getpgrp", PYTHON, "serve.py")
    finding = with_reason(report("--tail")["findings"], "gil")
    assert finding["runtime"]["holder"]["line"] == 6


def test_a_phase_of_collections_in_a_stripped_python(record, report, tmp_path):
    run(["objcopy", "--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink",
         PYTHON, "python3"], tmp_path)
    (tmp_path / "collect.py").write_text(PYTHON_GC)
    record("-q", "--progress", "getppid", "./python3", "collect.py")
    change = worst_slowdown(report("--phases"))
    runtime = with_reason(change["findings"], "gc")["runtime"]
    assert runtime["after"]["paused_ns"] > 10 * runtime["before"]["paused_ns"]
    assert {each["name"]: each["ruled_out"] for each in change["suspects"]}[
        "garbage collection"] is False


@pytest.mark.parametrize("runtime", ["node", "java"])
def test_keeping_more_alive_is_the_collectors_time(record, report, tmp_path, runtime):
    if runtime == "java":
        (tmp_path / "Churn.java").write_text(JAVA_GC)
        run(["javac", "Churn.java"], tmp_path)
        command, flag = ["java", "-XX:+UseSerialGC", "-Xmn8m", "-Xmx128m", "Churn"], "-Xmx"
    else:
        (tmp_path / "churn.js").write_text(NODE_GC)
        command = ["node", "--single-threaded-gc", "--max-semi-space-size=2", "churn.js"]
        flag = "--max-semi-space-size"
    record("-q", "-o", "base", *command, "10")
    record("-q", "-o", "new", *command, "50000")
    [finding] = [each for each in report("--diff", "base", "new")["findings"]
                 if each["reason"] == "gc"]
    before, after = finding["runtime"]["before"], finding["runtime"]["after"]
    assert after["cpu_ns"] > after["gc_ns"] > 2 * before["gc_ns"]
    assert after["paused_ns"] > before["paused_ns"] and after["longest_pause_ns"] > 0
    assert flag in finding["remedy"]


def test_a_full_code_cache_is_why_a_method_stays_interpreted(record, report, tmp_path):
    (tmp_path / "Redeploy.java").write_text(REDEPLOY)
    (tmp_path / "Empty.java").write_text("class Empty {}")
    run(["javac", "Redeploy.java"], tmp_path)
    done = record("-q", "--progress", "write", "java", "-XX:ReservedCodeCacheSize=2500k",
                  "-XX:-UseCodeCacheFlushing", "-XX:CompileThresholdScaling=0.01", "Redeploy")
    assert "CodeCache is full" in done.stdout + done.stderr
    change = worst_slowdown(report("--phases"))
    finding = with_reason(change["findings"], "code-cache-full")
    assert finding["function"] == "Redeploy$Work.applyAsLong"
    assert 0 < finding["runtime"]["cache_full_at_ns"] < change["until_ns"]
    assert {each["name"]: each["ruled_out"] for each in change["suspects"]}[
        "JIT compilation"] is False


def test_a_function_that_loses_its_code_is_deoptimized(record, report, tmp_path):
    (tmp_path / "lose.js").write_text(DEOPTIMIZE)
    record("-q", "node", "--allow-natives-syntax", "--no-use-osr", "--no-turbo-inlining",
           "--no-concurrent-recompilation", "lose.js")
    [change] = [each for each in report("--phases")["changes"] if each["kind"] == "slowdown"]
    assert (change["reason"], change["change"]) == ("deoptimized", None)
    assert change["findings"][0]["function"] == "work"


def test_a_jvm_that_only_interprets(record, report, tmp_path):
    (tmp_path / "Sum.java").write_text(JAVA_SUM)
    run(["javac", "Sum.java"], tmp_path)
    record("-q", "-o", "base", "java", "Sum")
    record("-q", "-o", "new", "java", "-Xint", "Sum")
    [finding] = [each for each in report("--diff", "base", "new")["findings"]
                 if each["reason"] == "not-compiled"]
    assert finding["function"] == "Sum.main"


def test_spinning_in_openmp_is_no_work(compile, record, report, monkeypatch):
    compile("main", UNEVEN, "-fopenmp")
    monkeypatch.setenv("OMP_WAIT_POLICY", "active")
    record("-q", "./main", "6000000")
    scaling = report("--scaling")
    assert scaling["mean_running_threads"] < 1.3
    assert "spinning" in [wait["reason"] for wait in report("--waits")["waits"]]


def test_a_spin_lock_is_a_wait(compile, record, report):
    compile("main", SPIN_LOCK, "-pthread")
    record("-q", "./main")
    [wait] = [each for each in report("--waits")["waits"]
              if each["function"] == "pthread_spin_lock" and each["waits_for"] == "lock"]
    assert wait["reason"] == "spinning"
    assert report("--scaling")["mean_running_threads"] < 0.3
