"""The overview of a made-up run of 700 processes, at a tenth of its size and then whole.

The input takes 75 bytes an event in $TMPDIR. A figure is the median of the rounds. The status is 1
if a bound is passed, or if the slow rank or the stalled host is not found.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from measure import REPORT, Failed, build, measure, positive, scratch_folder

PROCESSES = 700
SLOW_RANK = 421
STALLED_AT_NS = 610e9
GROWTH = 10
TOLERANCE = 1.25
LIMIT_S = 1800
MB = 1e6
TIME, RATIO, MEMORY, PAGE = "overview, s", "overview / sha256sum", "memory, MB", "page, MB"
BOUNDS = {RATIO: 5, MEMORY: 1000, PAGE: 10}


def check_answer() -> None:
    overview = json.loads(subprocess.check_output([REPORT, "-i", "trace", "--json"]))
    odd = [group["members"] for group in overview["groups"] if group["odd"]]
    if odd != [f"rank{SLOW_RANK}"]:
        raise Failed(f"the odd ranks are {odd}")
    if not any(row["from_ns"] <= STALLED_AT_NS < row["to_ns"] for row in overview["disturbances"]):
        raise Failed("the stall was not found")


def run_size(events: int, rounds: int) -> dict[str, float]:
    with open("trace", "wb") as trace:
        subprocess.run(["./ranks", str(PROCESSES), str(events), str(SLOW_RANK)], stdout=trace,
                       check=True)
    check_answer()
    pairs = [(measure(["sha256sum", "trace"], LIMIT_S),
              measure([REPORT, "-i", "trace", "--html", "page.html"], LIMIT_S, True))
             for _ in range(rounds)]
    return {
        "input, MB": Path("trace").stat().st_size / MB,
        "sha256sum, s": statistics.median(hashed.wall_s for hashed, _ in pairs),
        TIME: statistics.median(read.wall_s for _, read in pairs),
        RATIO: statistics.median(read.wall_s / hashed.wall_s for hashed, read in pairs),
        MEMORY: max(read.peak_bytes or 0 for _, read in pairs) / MB,
        PAGE: Path("page.html").stat().st_size / MB,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench overview", description=__doc__)
    parser.add_argument("-e", "--events", type=positive, default=100_000_000,
                        help="default: 100000000")
    parser.add_argument("-r", "--rounds", type=positive, default=3, help="default: 3")
    options = parser.parse_args()

    sizes = options.events // GROWTH, options.events
    with scratch_folder():
        build("ranks", "ranks.c")
        try:
            small, large = (run_size(events, options.rounds) for events in sizes)
        except Failed as why:
            sys.exit(str(why))
    bounds = {**BOUNDS, TIME: small[TIME] * GROWTH * TOLERANCE}
    passed = [name for name, bound in bounds.items() if large[name] > bound]
    print(f"{'events':22}{sizes[0]:>12,}{sizes[1]:>14,}    growth")
    for name in small:
        print(f"{name:22}{small[name]:12.2f}{large[name]:14.2f}{large[name] / small[name]:9.1f}x"
              f"{'  too much' if name in passed else ''}")
    sys.exit(bool(passed))


if __name__ == "__main__":
    main()
