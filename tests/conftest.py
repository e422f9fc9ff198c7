"""Fixtures. Each works in the test's own folder, `tmp_path`."""

import os
import signal
from functools import partial

import pytest

pytest.register_assert_rewrite("harness", "hazards.cases", "known_counts")

import harness  # noqa: E402

# A shell's background job ignores it, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# No test may reach a server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture
def compile(tmp_path):
    """compile("libx.so", "x.c"), compile("main", "int main() {...}", "-lx"): gives the path."""
    return partial(harness.compile_source, tmp_path)


@pytest.fixture
def record(tmp_path):
    """record("--exact", "./main", status=0): runs scaler-record, gives a CompletedProcess."""
    return lambda *words, **options: harness.run([harness.RECORD, *words], tmp_path, **options)


@pytest.fixture
def report(tmp_path):
    """report("--vs-perf"): runs scaler-report --json, gives a harness.Profile."""
    return partial(harness.read_profile, tmp_path)


@pytest.fixture
def report_text(tmp_path):
    """report_text("--vs-perf", status=0): runs scaler-report, gives a CompletedProcess."""
    return lambda *words, **options: harness.run([harness.REPORT, *words], tmp_path, **options)


@pytest.fixture(scope="session")
def openmp_program(tmp_path_factory):
    """programs/openmp_tasks.c, on LLVM's runtime."""
    if not (harness.BUILD / "libscaler-openmp.so").exists():
        pytest.skip("this build lacks OMPT's header")
    folder = tmp_path_factory.mktemp("openmp")
    harness.run(["clang", "-O1", "-g", "-fopenmp", "-o", "main",
                 harness.PROGRAMS / "openmp_tasks.c"], folder)
    return folder / "main"
