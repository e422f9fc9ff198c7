"""make, ninja and the compiler."""

import re
from pathlib import Path

from stage import Screen, case, record, write_text

EVEN_JOBS = """all: 1.xz 2.xz 3.xz 4.xz 5.xz 6.xz 7.xz 8.xz
%.xz: ; xz -c input >$@
"""
LATE_STEP = """rule squeeze
  command = gzip -9 -c input >$out
rule bundle
  command = cat input input input | xz >$out
build 1.gz: squeeze
build 2.gz: squeeze
build all: bundle 1.gz 2.gz
"""


def record_even_jobs() -> None:
    write_text("input", 20000)
    Path("Makefile").write_text(EVEN_JOBS)
    record("make -s -j2")


@case("every job of make -j2 is one call of lzma_code: halving that halves the build")
def make_what_if() -> None:
    record_even_jobs()
    screen = Screen("--what-if 'liblzma*:lzma_code=50'")
    gain = re.search(r"([\d.]+)% less", screen.text)
    screen.require(gain is not None and 40 <= float(gain[1]) <= 55, "not 40% to 55% less")


@case("eight equal jobs under make -j2 scale: make's own waiting is no fault")
def make_scaling() -> None:
    record_even_jobs()
    Screen("--scaling").lacks(r"pselect|\bwait(pid|3|4)?\b in|\bmake's")


@case("the last step of a ninja build runs alone: the serial phase is xz")
def ninja_serial() -> None:
    write_text("input", 40000)
    Path("build.ninja").write_text(LATE_STEP)
    record("ninja -j2")
    Screen("--scaling").leads_with(r"lzma|\bxz\b", r"ppoll|pselect|wait[34p]|gzip")


@case("one of six sources takes most of a build: the busiest process is the cc1 of tables.c")
def make_slow_source() -> None:
    names = ["a", "b", "c", "tables", "d", "e"]
    for name in names:
        Path(f"{name}.c").write_text("".join(
            f"int {name}{n}(int *p) {{ int s = 0; while (*p) s += *p++ % {n + 3}; return s; }}\n"
            for n in range(500 if name == "tables" else 1)))
    Path("Makefile").write_text(f"CFLAGS = -O2\nall: {' '.join(f'{name}.o' for name in names)}\n")
    record("make -s -j2")
    Screen("--threads").leads_with(r"tables\.c", r"\b[a-e]\.c")
