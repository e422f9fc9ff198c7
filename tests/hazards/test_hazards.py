"""Each case behaves recorded as it does alone, and its calls are counted exactly."""

from pathlib import Path

import pytest

from harness import RECORD, read_profile, run
from hazards import cases


def transcript(done):
    ending = f"signal {-done.returncode}" if done.returncode < 0 else f"exit {done.returncode}"
    return [*done.stdout.splitlines(), ending]


@pytest.mark.parametrize("case", cases.cases_in(Path(__file__).parent), ids=lambda case: case.name)
def test_hazard(case, tmp_path):
    if reason := cases.build(case, tmp_path):
        pytest.skip(reason)
    alone = run(["./main"], tmp_path, status=None)
    assert transcript(alone) == cases.expected(case), "fails even unrecorded"

    for flags in (cases.options(case), ["--exact", *cases.options(case)]):
        done = run([RECORD, "-q", *flags, "./main"], tmp_path, status=None)
        assert transcript(done) == transcript(alone), flags
        assert done.stderr == alone.stderr, flags
        cases.check_profile(case, read_profile(tmp_path), flags)

    # In a pause frequent calls go through idle stubs, and without perf each thread has a timer.
    for flag in ("--paused", "--no-perf"):
        done = run([RECORD, "-q", flag, *cases.options(case), "./main"], tmp_path, status=None)
        assert (transcript(done), done.stderr) == (transcript(alone), alone.stderr), flag
