"""What one process leaves for the next, to make that start sooner, changes no count."""

import pytest

pytestmark = pytest.mark.usefixtures("actor")

STEPS = """
int step_once(int);
int main(int argc, char **argv) {
    for (int i = 0; i < (argc > 1 ? 30000000 : 100); i++) step_once(i);
}
"""


def test_no_call_is_lost_while_the_shared_memory_moves_to_huge_pages(compile, record, report):
    compile("steps", STEPS, "-lstep")
    record("sh", "-c", "./steps long & for i in $(seq 150); do ./steps; done; wait")
    assert report().counts()["steps", "libstep.so", "step_once"] == 30_015_000
