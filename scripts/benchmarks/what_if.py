"""The gain that --what-if predicts from one recording, beside the gain of really doing it.

The measured gain is from unrecorded runs, with and without the change. Of the rounds, the least
disturbed run of each kind counts. The status is 1 if a prediction is more than 5 points off. It
needs two idle CPUs.
"""

import argparse
import json
import os
import subprocess
import sys
import time

from measure import RECORD, REPORT, SOURCES, one_of, positive, scratch_folder

SHAPES = SOURCES.parent.parent / "tests" / "programs" / "shapes"
TOLERANCE_POINTS = 5
# The shape of the program, the call that gets shorter, and by what percentage.
CASES = {
    "serial-part": ("serial", "work_alone", 50),
    "critical-path": ("fork-join", "work_first", 25),
    "off-the-path": ("fork-join", "work_second", 50),
    "other-thread-limits": ("fork-join", "work_first", 75),
    "lock-holder": ("lock", "work_locked", 50),
    "barrier": ("barriers", "work_first", 75),
    "pipeline": ("pipeline", "work_second", 60),
    "pool": ("pool", "work_first", 75),
}


def wall_s(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def gains(case: str, rounds: int, steps: int, options: list[str]) -> tuple[float, float]:
    """The predicted and the measured gain, in points."""
    shape, call, percent = CASES[case]
    program = ["./main", shape, str(steps)]
    answers, before, after = [], [], []
    for _ in range(rounds):
        subprocess.run([RECORD, "-q", "-o", "data", *options, *program], check=True)
        answers.append(json.loads(subprocess.check_output(
            [REPORT, "--json", "-i", "data", "--what-if", f"libwork.so:{call}={percent}"])))
        before.append(wall_s(["env", *program]))
        after.append(wall_s(["env", f"SHORTER={call}:{percent}", *program]))
    answer = min(answers, key=lambda each: float(each["wall_ns"]))
    return (100 * (1 - answer["predicted_wall_ns"] / answer["wall_ns"]),
            100 * (1 - min(after) / min(before)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench what-if", description=__doc__)
    parser.add_argument("cases", nargs="*", type=one_of(CASES), help=", ".join(CASES))
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--steps", type=positive, default=50, help="of each program")
    parser.add_argument("--longer", type=positive, default=1,
                        help="makes each call this many times as long, for a busy machine")
    parser.add_argument("--option", action="append", default=[],
                        help="for scaler-record, such as --option=--no-perf")
    arguments = parser.parse_args()
    os.environ["LONGER"] = str(arguments.longer)
    worst = 0.0
    with scratch_folder():
        subprocess.run([SHAPES / "build"], check=True)
        print(f"{'case':20} {'shorter':>16} {'predicted':>9} {'measured':>9} {'error':>6}")
        for name in arguments.cases or CASES:
            _, call, percent = CASES[name]
            predicted, measured = gains(name, arguments.rounds, arguments.steps, arguments.option)
            worst = max(worst, abs(predicted - measured))
            print(f"{name:20} {call:>12} {percent}% {predicted:8.1f}% {measured:8.1f}% "
                  f"{predicted - measured:+6.1f}", flush=True)
    return worst > TOLERANCE_POINTS


if __name__ == "__main__":
    sys.exit(main())
