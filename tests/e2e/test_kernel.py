"""Samples in the kernel say where its time went, and that time stays with the user's call."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import RECORD, compile_source, read_profile, run

SOURCE = Path(__file__).parent.parent / "programs" / "in-kernel.c"
LINE = SOURCE.read_text().partition("/* the line */")[0].count("\n") + 1
RANDOM = "chacha|random"


@pytest.fixture(scope="module")
def program(sampling, tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("kernel"), "main", "in-kernel.c", "-g")


def check_says(folder, *launcher, **options):
    return " ".join(run([*launcher, "--check"], folder, status=None, **options).stdout.split())


@pytest.fixture(scope="module")
def named(program):
    if "with names and stacks" not in check_says(program.parent, RECORD):
        pytest.skip("the kernel refuses samples in it, or their names")
    return program


def test_kernel_functions_stand_under_the_users_call(named, record, report, report_text):
    record(named)
    assert re.search(rf"draw \(in-kernel.c:{LINE}\) \S+ read, \d+% in the kernel's \w+",
                     " ".join(report_text().stdout.split()))
    folded = report_text("--export", "folded:cpu").stdout
    rows = [row.rpartition(" ") for row in folded.splitlines()]
    inside = sum(int(ns) for stack, _, ns in rows
                 if re.search(rf"main;draw;.*read;\[kernel\];.*({RANDOM})", stack))
    assert inside > 0.8 * sum(int(ns) for _, _, ns in rows)
    functions = report("--functions")["functions"]
    assert functions[0]["component"] == "[kernel]"
    assert sum(row["share"] for row in functions) == pytest.approx(1, abs=0.02)
    [line] = [row for row in report("--lines")["lines"]
              if row["function"] == "draw" and row["line"] == LINE]
    assert line["total_ns"] > 0.8 * inside


@pytest.mark.parametrize("flags", [[], ["--no-stacks"]])
def test_kernel_time_is_counted_once(named, record, report, flags):
    record(*flags, named)
    profile, versus = report(), report("--vs-perf")
    libc = profile.component("libc.so.6")
    assert "[kernel]" not in [row["name"] for row in profile["components"]]
    assert sum(row["self_ns"] for row in profile["components"]) <= profile["run"]["wall_ns"] * 1.01
    assert libc["kernel_ns"] > 0.8 * libc["on_cpu_ns"]
    assert versus["kernel_sampled_ns"] == pytest.approx(libc["kernel_ns"], rel=0.25)
    assert sum(row["sampled_ns"] for row in versus["vs_perf"]) < 0.2 * libc["kernel_ns"]
    assert any(re.search(RANDOM, row["function"]) for row in report("--functions")["functions"])


@pytest.mark.parametrize("flags", [[], ["--no-stacks"]])
def test_untimed_system_calls_get_their_kernel_time(named, record, report, flags):
    record(*flags, named, "brief")
    profile = report()
    assert profile.component("libc.so.6")["kernel_ns"] > 5 * profile.component("main")["kernel_ns"]


def test_perf_and_our_reader_name_the_kernel_in_the_perf_data(named, record, report, tmp_path):
    record(named)
    script = run(["perf", "script", "-i", "scaler.data/perf.data"], tmp_path).stdout
    assert re.search(RANDOM, script)
    functions = report("-i", "scaler.data/perf.data", "--functions")["functions"]
    assert any(re.search(RANDOM, row["function"]) for row in functions)


def test_vs_perf_says_what_this_users_perf_sees(program, public_folder, ordinary_user):
    shutil.copy(program, public_folder / "draw")
    for user in {}, ordinary_user:
        allowed = "Kernel samples yes" in check_says(public_folder, "./scaler-record", **user)
        name = f"data{len(user)}"
        run(["./scaler-record", "-o", name, "./draw"], public_folder, **user)
        done = run(["./scaler-report", "-i", name, "--vs-perf"], public_folder)
        text = " ".join(done.stdout.split())
        assert ("perf samples the kernel too" in text) == allowed
        assert bool(re.search(r"perf misses .* in the kernel\.", text)) != allowed


def test_hidden_addresses_stay_out_of_the_recording(named, tmp_path):
    """Without CAP_SYSLOG, root may still sample the kernel, but not read its addresses."""
    launcher = ["setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog", RECORD]
    if os.geteuid() or "without names" not in check_says(tmp_path, *launcher):
        pytest.skip("the kernel shows its addresses to all who may sample it")
    run([*launcher, named], tmp_path)
    script = run(["perf", "script", "-i", "scaler.data/perf.data", "--show-mmap-events",
                  "-F", "ip"], tmp_path).stdout
    assert script and not re.search(r"\b(0x)?ffff[0-9a-f]{12}\b", script)
    functions = read_profile(tmp_path, "--functions")["functions"]
    assert [row["function"] for row in functions if row["component"] == "[kernel]"] == ["[unknown]"]
    assert functions[0]["component"] == "[kernel]"


def test_cached_names_are_the_kernels_own_and_damage_is_mended(named, tmp_path):
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    cache = tmp_path / "scaler" / "kernel"

    def check_names():
        run([RECORD, "-q", "-o", "data", named], tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
        rows = read_profile(tmp_path, "-i", "data", "--functions")["functions"]
        assert rows[0]["function"] in listed and re.search(RANDOM, rows[0]["function"])
        return cache.stat().st_mtime_ns

    made = check_names()
    assert check_names() == made
    whole = cache.read_bytes()
    cache.write_bytes(whole[:len(whole) // 2] + bytes(len(whole) - len(whole) // 2))
    check_names()
    assert b"\0_etext\0" in cache.read_bytes()


def test_the_shims_time_in_the_kernel_is_not_the_programs(named, record, report_text):
    record("-F", "10000", "sh", "-c", "for i in $(seq 50); do /bin/true; done")
    folded = report_text("--export", "folded:cpu").stdout
    rows = [row.rpartition(" ") for row in folded.splitlines()]
    patching = sum(int(ns) for stack, _, ns in rows if ";dl_iterate_phdr;[kernel]" in stack)
    assert patching < 0.02 * sum(int(ns) for _, _, ns in rows)
