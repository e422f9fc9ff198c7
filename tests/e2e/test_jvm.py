"""Java's own frames, under default settings.

They test Debian's JVM, and also each `java` that $SCALER_TEST_JAVAS lists, with colons between.
"""

import os
import re

import pytest

from harness import PROGRAMS, run, started

JAVAS = ["java", *filter(None, os.environ.get("SCALER_TEST_JAVAS", "").split(":"))]
SOURCE = PROGRAMS / "Shop.java"
WHOLE = "^clone3?;.*;Shop.main;"
CUT = r"^\[truncated\].*(Shop|Stub:)|\[jit\]|\[unread\]"


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(["javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-d", folder, SOURCE], folder)
    return folder


@pytest.fixture(params=JAVAS)
def java(request, sampling, classes):
    return [request.param, "-cp", classes]


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                if text.endswith("// " + mark))


def line_ns(report, mark):
    return sum(row["total_ns"] for row in report("--lines", "--limit=0")["lines"]
               if (row["file"], row["line"]) == ("Shop.java", line_of(mark)))


def test_compiled_and_inlined_methods_have_lines_and_whole_stacks(
        java, record, report, report_text, folded):
    result = record("-q", *java, "Shop", "quotes", "rules", "copies")
    assert (result.stdout, result.stderr) == ("", "")
    time = folded("cpu")
    assert time(WHOLE + ".*Shop.quote;Shop.discount") > 0.9 * time("Shop.quotes") > 0.3e9
    assert line_ns(report, "QUOTE") >= line_ns(report, "HOT") > 0.9 * time("Shop.quotes")
    assert f"Hot path: Shop.discount (Shop.java:{line_of('HOT')})" in report_text().stdout

    assert time(WHOLE + ".*Shop.rules") > 0.2e9 and not time("Stub:vtable")
    assert time(WHOLE + ".*Shop.rules;Shop..Lambda") > 0.95 * time("Shop..Lambda.*applyAsLong") > 0
    assert time(WHOLE + ".*Shop.copies;Stub:jbyte_disjoint_arraycopy") > 0.1e9
    assert time(CUT) < 0.01 * time("Shop")
    roles = report("--jit")["jit"]
    assert roles["compiled_ns"] > 2 * roles["baseline_ns"] and roles["compiler_ns"] > 0


def test_interpreted_methods_have_them_too(java, record, report, folded):
    record(*java, "-Xint", "Shop", "quotes", "rules")
    time = folded("cpu")
    assert line_ns(report, "QUOTE") >= line_ns(report, "HOT") > 0.9 * time("Shop.quotes") > 0.3e9
    assert time(WHOLE + ".*Shop.rules;Shop..Lambda[^;]*;Shop.lambda") > 0.1 * time("Shop.rules")
    assert time(CUT) < 0.01 * time("Shop")
    roles = report("--jit")["jit"]
    assert roles["interpreter_ns"] > 0.7e9 and roles["compiled_ns"] == 0


def test_a_deep_stack_is_stitched_and_c1_is_told_from_c2(java, record, report, folded):
    record(*java, "-XX:TieredStopAtLevel=1", "Shop", "deep")
    time = folded("cpu")
    assert time(WHOLE + "(Shop.descend;){401}Shop.repeat") > 0.5 * time("Shop.discount") > 0
    roles = report("--jit")["jit"]
    assert roles["baseline_ns"] > 0.9 * roles["compiled_ns"] > 0.2e9


def test_stacks_are_whole_without_perf_events(java, record, folded):
    record("--no-perf", *java, "Shop", "quotes")
    time = folded("cpu")
    assert time(WHOLE + ".*Shop.quote;Shop.discount") > 0.8 * time("Shop.discount") > 0


def test_waits_have_java_frames(java, record, report, folded):
    record(*java, "Shop", "waits")
    time = folded("off-cpu")
    assert time(WHOLE + "Shop.nap;java.lang.Thread.sleep") > 0.25e9
    assert line_ns(report, "NAP") > 0.25e9
    assert time("Thread.run;.*Shop.listen;sun.nio.ch.SourceChannelImpl.read") > 0.1e9


def test_a_jvm_with_its_own_tmp_and_process_ids_is_named(
        sampling, record, folded, classes, tmp_path):
    within = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c",
              f'cd {classes} && mount -t tmpfs none /tmp && '
              'cp * /tmp && cd /tmp && exec "$@"', "-"]
    if run([*within, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses namespaces")
    record(*within, "java", "-cp", ".", "Shop", "quotes")
    assert folded("cpu")(WHOLE + ".*Shop.quote;Shop.discount") > 0.3e9


def test_a_running_jvm_is_read_and_its_coarse_positions_are_told(
        java, record, report, folded, tmp_path):
    with started([*java, "Shop", "quotes", "ready", "forever"], tmp_path) as child:
        assert child.stdout.readline() == "ready\n"
        record("-p", str(child.pid), "--duration", "300ms")
    time = folded("cpu")
    assert time(WHOLE + "Shop.repeat") > 0.9 * time("Shop") > 0
    assert any("DebugNonSafepoints" in text for text in report()["warnings"])


@pytest.mark.parametrize("option, flags, is_exact", [
    ("-q", ["-XX:ReservedCodeCacheSize=30m"], False),
    ("--jit", ["-XX:ReservedCodeCacheSize=30m"], True),
    ("--jit", ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"], False)])
def test_the_users_flags_decide_on_exact_positions(java, record, option, flags, is_exact):
    result = record(option, *java, *flags, "-XX:+UnlockDiagnosticVMOptions", "Shop", "flag")
    assert result.stdout == f"{is_exact}\n".lower()


def test_a_full_code_cache_is_recorded(java, record, report):
    """Whether the program then finds room for its adapters, and so can go on, is chance."""
    record(*java, "-Xcomp", "-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing",
           "Shop", "copies", status=None)
    states = [row["state"] for row in report("--jit")["jit_compiler"]]
    assert states[-1] == "disabled" and set(states[:-1]) <= {"running", "cache-full"}


def test_a_compiler_that_waits_for_room_is_recorded(sampling, classes, record, report):
    sizes = {"NonProfiledCodeHeap": 128, "ProfiledCodeHeap": 128, "NonNMethodCodeHeap": 16384}
    sizes["ReservedCodeCache"] = sum(sizes.values())
    record("java", "-XX:+SegmentedCodeCache", "-XX:CompileThresholdScaling=0.05",
           *(f"-XX:{name}Size={size}k" for name, size in sizes.items()),
           "-cp", classes, "Shop", "rules", status=None)
    states = {row["state"] for row in report("--jit")["jit_compiler"]}
    assert states - {"running"} == {"cache-full"}


@pytest.mark.parametrize("tables, told", [("fields", "version 99"), ("(void *)8", "be read")])
def test_an_unknown_jvm_gets_native_frames_and_a_note(
        sampling, compile, record, report, tables, told):
    compile("tables.so", """
        __asm__(".text; .skip 8192");
        int version = 99;
        const void *fields[12] = { "Abstract_VM_Version", "_vm_major_version", "int", (void *)1,
                                   0, &version };
        const void *gHotSpotVMStructs = TABLES;""", f"-DTABLES={tables}")
    compile("main", "jit_runtime.c", "-Wl,--no-as-needed", "./tables.so")
    os.unlink(f"/tmp/perf-{int(record('./main', 'marker').stdout)}.map")
    assert any(re.search(f"native frames.*{told}", text) for text in report()["warnings"])
