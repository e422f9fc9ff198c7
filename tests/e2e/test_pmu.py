"""Hardware counters, on any machine where perf can count instructions."""

import os
import re

import pytest

import known_counts
from harness import RECORD, run

MILLIONS = 8000


def test_instructions_are_found_in_their_libraries(compile, record, report, tmp_path):
    counted = run(["perf", "stat", "-x,", "-e", "instructions", "true"], tmp_path, status=None)
    if not any(re.match(r"[1-9]\d*,", line) for line in counted.stderr.splitlines()):
        pytest.skip("the kernel counts no instructions here")
    known_counts.build(compile)
    record("./main", MILLIONS)
    profile = report()
    known_counts.check_instructions(profile, MILLIONS)
    assert 0.2 < profile.component("libheavy.so")["ipc"] < 8


def test_the_counters_are_tried_on_known_programs(sampling, record, tmp_path):
    done = run([RECORD, "--check-counters"], tmp_path, status=None)
    assert re.search(r"page-faults / turn +0.95 to 1.1 +1.0\d\d  holds", done.stdout), done.stdout
    assert re.search(r"task-clock samples in the loop .* holds", done.stdout), done.stdout
    assert re.search(r"A context switch takes [\d.]+ us with --no-counters", done.stdout)
    has_pmu = bool(re.search(r"Counters \(PMU\) +yes", record("--check").stdout))
    assert ("instructions / turn" in done.stdout) == has_pmu
    assert ("no hardware counters" in done.stdout) != has_pmu
    assert done.returncode == ("FAILS" in done.stdout or not has_pmu)
    assert not os.listdir(tmp_path)


def test_trying_the_counters_says_why_it_cannot(compile, tmp_path):
    refuse = compile("refuse", "refuse-perf.c")
    assert "allow" in run([refuse, 1, RECORD, "--check-counters"], tmp_path, status=125).stderr
