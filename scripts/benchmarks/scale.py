"""Time and memory at one size and at ten times that size.

No figure should grow faster than the work, and the recorder's memory should not grow with duration.
A figure is the median of the rounds. The status is 1 if one grows too fast or a count is wrong.
"""

import argparse
import shutil
import statistics
import sys
from pathlib import Path

from measure import (RECORD, REPORT, Failed, build, calls_recorded, measure, one_of, positive,
                     scratch_folder)

GROWTH = 10
# How far a ratio may pass its bound before it is more than noise.
TOLERANCE = 1.25
LIMIT_S = 300
MB = 1e6
# Each is a mode of load.c, with its smaller size.
PARTS = {"threads": 1000, "live-threads": 1000, "processes": 100, "libraries": 50, "seconds": 60}
RECORDER_MEMORY = "recorder's memory, MB"

Figures = dict[str, float | None]


def megabytes(size: int | None) -> float | None:
    return None if size is None else size / MB


def run_once(part: str, size: int) -> Figures:
    command = ["./load", part, str(size), "memory"]
    timed = part == "seconds"
    alone = None if timed else measure(command, LIMIT_S).wall_s
    recorded = measure([RECORD, "-q", "-o", "data", *command], LIMIT_S + size * timed, True)
    made, program_bytes = map(int, Path("output").read_text().split())
    counted = calls_recorded("unit_work")
    if counted != made:
        raise Failed(f"{counted} of {made} calls were counted")
    reported = measure([REPORT, "-i", "data"], LIMIT_S, True)
    return {
        "time alone, s": alone,
        "time recorded, s": recorded.wall_s,
        RECORDER_MEMORY: megabytes(recorded.peak_bytes),
        "program's memory, MB": megabytes(program_bytes),
        "recording, MB": megabytes(sum(path.stat().st_size for path in Path("data").iterdir())),
        "report's time, s": reported.wall_s,
        "report's memory, MB": megabytes(reported.peak_bytes),
    }


def medians(runs: list[Figures]) -> dict[str, float]:
    """Leaves out a figure that no run measured."""
    values = {name: [value for run in runs if (value := run[name]) is not None] for name in runs[0]}
    return {name: statistics.median(found) for name, found in values.items() if found}


def scales(part: str, size: int, rounds: int) -> bool:
    if part == "libraries":
        for index in range(size * GROWTH):
            shutil.copy("libplugin.so", f"libplugin{index}.so")
    runs = [run_once(part, each) for _ in range(rounds) for each in (size, size * GROWTH)]
    small, large = medians(runs[0::2]), medians(runs[1::2])

    print(f"\n{part:24}{size:>10}{size * GROWTH:>10}    growth")
    holds = True
    for name in (name for name in small if name in large):
        growth = large[name] / small[name]
        bound: float = 1 if (part, name) == ("seconds", RECORDER_MEMORY) else GROWTH
        if name.startswith("time") and "time alone, s" in small:
            # The program itself may scale worse than its size, as the loader does.
            bound = max(bound, large["time alone, s"] / small["time alone, s"])
        too_fast = growth > bound * TOLERANCE
        holds &= not too_fast
        print(f"  {name:22}{small[name]:10.3f}{large[name]:10.3f}{growth:9.1f}x"
              f"{'  too fast' if too_fast else ''}", flush=True)
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench scale", description=__doc__)
    parser.add_argument("parts", nargs="*", type=one_of(PARTS), metavar="PART",
                        help=f"default: {' '.join(PARTS)}; the last takes 11 minutes")
    parser.add_argument("-s", "--size", type=positive, help="the smaller size, for a quick look")
    parser.add_argument("-r", "--rounds", type=positive, default=3,
                        help="default: 3; `seconds` runs once")
    options = parser.parse_args()

    holds = True
    with scratch_folder():
        build("libplugin.so", "plugin.c", "-shared", "-fPIC", "-L.", "-lunit")
        for part in options.parts or PARTS:
            try:
                holds &= scales(part, options.size or PARTS[part],
                                1 if part == "seconds" else options.rounds)
            except Failed as why:
                print(f"\n{part}: {why}")
                holds = False
    sys.exit(not holds)


if __name__ == "__main__":
    main()
