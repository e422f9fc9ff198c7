"""A time namespace, around the recorder or only around the program, changes no figure."""

import pytest

from harness import RECORD, run

NAPS = """
#include <time.h>
#include <unistd.h>
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 1000000; i++) {}
    for (int i = 0; i < 5; i++)
        usleep(20000);
}
"""


@pytest.mark.parametrize("offset", ["1000", "-2"])
@pytest.mark.parametrize("fork", [["--fork"], []], ids=["fork", "exec"])
@pytest.mark.parametrize("inside", ["recorder", "program"])
def test_times_are_the_same(compile, report, sampling, tmp_path, inside, fork, offset):
    enter = ["unshare", "--map-root-user", "--time", f"--monotonic={offset}", *fork]
    if run([*enter, "true"], tmp_path, status=None).returncode:
        pytest.skip("the kernel refuses a time namespace")
    compile("main", NAPS)
    run([*enter, RECORD, "./main"] if inside == "recorder" else [RECORD, *enter, "./main"],
        tmp_path)
    profile = report()
    wall_ns = profile["run"]["wall_ns"]
    own = {row["name"]: row for row in profile["components"]}
    assert 2e8 < wall_ns < 1e11
    assert 5e7 < own["main"]["on_cpu_ns"] <= own["main"]["self_ns"] < wall_ns
    assert sum(event["samples"] for event in profile["events"]) > 30
    naps = next(wait for wait in report("--waits")["waits"] if wait["waits_for"] == "sleep")
    assert naps["count"] == 5 and 9e7 < naps["blocked_ns"] < wall_ns
