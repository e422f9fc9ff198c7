"""What one process leaves for the next, to make that start sooner, changes no count."""

import os
import shutil

import pytest

pytestmark = pytest.mark.usefixtures("actor")


def test_a_library_binds_to_itself_in_one_program_and_not_in_the_next(compile, record, report):
    compile("libown.so", "int inner(int n) { return n; } int outer(int n) { return inner(n) + 1; }",
            "-Wl,-z,lazy,--build-id")
    main = "int outer(int); int main() { return outer(outer(-2)); }"
    compile("plain", main, "-lown", "-Wl,--build-id")
    compile("overriding", "int inner(int n) { return n; }" + main, "-lown", "-Wl,--build-id")
    record("sh", "-c", "./plain && ./overriding && ./plain && ./overriding")
    inner = {edge: count for edge, count in report().counts().items() if edge[2] == "inner"}
    assert inner == {("libown.so", "overriding", "inner"): 4}


# Large enough for its plan to be kept. The second call is by an address that has another use.
LARGE = """
__asm__(".text; .skip 48 << 20");
__attribute__((noplt)) int step_once(int);
int puts(const char *), (*volatile kept)(const char *);
int main(int n) {
    int (*function)(const char *) = puts;
    __asm__("" : "+r"(function));
    kept = function;
    %s
    return n < 5 ? function("") + function("") < 0 : 0;
}
"""


def test_a_large_object_is_searched_once_until_it_changes(compile, record, report, tmp_path):
    def check(calls):
        record("./large", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
        assert report().count("step_once") == calls
        assert [row["symbol"] for row in report()["uncounted"]] == ["puts"]

    compile("large", LARGE % "step_once(0);", "-lstep", "-Wl,--build-id=0x1234")
    check(1)
    shutil.copytree(tmp_path / "scaler.data", tmp_path / "first")
    kept = (tmp_path / "scaler" / "plans").stat()
    check(1)
    assert (tmp_path / "scaler" / "plans").stat().st_mtime_ns == kept.st_mtime_ns, "searched again"
    work = {row["measure"]: row["verdict"] for row in report("--diff", "first")["work"]}
    assert work["faults"] == work["bytes-read"] == work["io-calls"] == "same"
    compile("large", LARGE % "step_once(step_once(0));", "-lstep", "-Wl,--build-id=0x1234")
    check(2)
