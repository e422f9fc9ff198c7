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


def test_a_library_binds_to_itself_in_one_program_and_not_in_the_next(compile, record, report):
    compile("libown.so", "int inner(int n) { return n; } int outer(int n) { return inner(n) + 1; }",
            "-Wl,-z,lazy,--build-id")
    main = "int outer(int); int main() { return outer(outer(-2)); }"
    compile("plain", main, "-lown", "-Wl,--build-id")
    compile("overriding", "int inner(int n) { return n; }" + main, "-lown", "-Wl,--build-id")
    record("sh", "-c", "./plain && ./overriding && ./plain && ./overriding")
    inner = {edge: count for edge, count in report().counts().items() if edge[2] == "inner"}
    assert inner == {("libown.so", "overriding", "inner"): 4}
