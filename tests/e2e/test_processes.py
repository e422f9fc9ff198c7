"""A process goes by its arguments or title, and a program by the name that was run."""

import pytest

RENAMES = """#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    for (int i = 0; i < 2; i++) {
        if (fork())
            continue;
        strncpy(argv[0], i ? "db: writer" : "db: reader", argv[1] + strlen(argv[1]) - argv[0]);
        break;
    }
    return usleep(700000);
}"""


@pytest.mark.parametrize("flags", [[], ["--no-perf"]])
def test_processes_are_told_apart_by_their_arguments(compile, record, report, report_text, flags):
    compile("job", "#include <unistd.h>\nint main() { return usleep(500000); }")
    record(*flags, "sh", "-c", "./job -O2 src/a.c & ./job -O2 src/b.c; wait")
    rows = {row["label"]: row["command"] for row in report("--threads")["processes"]}
    assert (rows["job a.c"], rows["job b.c"]) == ("./job -O2 src/a.c", "./job -O2 src/b.c")
    assert "job b.c" in report_text("--threads").stdout


def test_a_title_replaces_the_arguments(compile, record, report):
    compile("db", RENAMES)
    record("--wait-all", "./db", "room-for-a-title")
    assert sorted(row["label"] for row in report("--threads")["processes"]) == [
        "db room-for-a-title", "db: reader", "db: writer"]


def test_a_childs_credentials_are_never_recorded(compile, record, report, tmp_path):
    compile("job", "#include <unistd.h>\nint main() { return usleep(500000); }")
    (tmp_path / "script").write_text("./job --password 'hunter2 too' --user=me; true\n")
    record("sh", "script")
    assert "./job --password REDACTED --user=me" in [
        row["command"] for row in report("--threads")["processes"]]


@pytest.mark.parametrize("command", ["./tool3", "./script"])
def test_a_program_has_the_name_of_the_link_that_ran_it(compile, record, report, tmp_path, command):
    (tmp_path / "tool3").symlink_to(compile("tool3.11", "int puts(); int main() { puts(\"\"); }"))
    (tmp_path / "script").write_text("#!./tool3\n")
    (tmp_path / "script").chmod(0o755)
    record(command)
    assert "tool3.11" not in [row["name"] for row in report()["components"]]
    assert [row["name"] for row in report("--threads")["processes"]] == ["tool3"]
