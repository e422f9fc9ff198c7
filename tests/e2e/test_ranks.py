"""Jobs: each rank writes a part, and the parts are read as one."""

import contextlib
import os
import shutil

import pytest

from harness import RECORD, TIMEOUT_S, run, started

SOURCE = r"""
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    for (int i = 0; i < 10; i++)
        getppid();
    int ends[2];
    if (argc > 2 && pipe(ends) == 0)
        poll(&(struct pollfd){ ends[0], POLLIN }, 1, atoi(argv[1]));
    else if (argc > 1)
        usleep(1000 * atoi(argv[1]));
}
"""
OPEN_MPI = "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"


@pytest.fixture
def launch(compile, tmp_path):
    """Starts all ranks at once. `words` gives a rank's arguments."""
    compile("main", SOURCE)

    def job(count, variables=OPEN_MPI, words=lambda rank: [], status=0, **more):
        with contextlib.ExitStack() as stack:
            ranks = [stack.enter_context(started(
                [RECORD, "./main", *words(rank)], tmp_path,
                env={**os.environ, variables[0]: str(rank), variables[1]: str(count), **more}))
                for rank in range(count)]
            errors = [rank.communicate(timeout=TIMEOUT_S)[1] for rank in ranks]
        assert [rank.returncode for rank in ranks] == [status] * count, errors
        return "".join(errors)
    return job


@pytest.mark.parametrize("variables", [OPEN_MPI, ("PMI_RANK", "PMI_SIZE"), ("RANK", "WORLD_SIZE"),
                                       ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")])
def test_each_rank_writes_a_part(launch, report, tmp_path, variables):
    assert launch(3, variables).count("Next:") == 1
    assert sorted(os.listdir(tmp_path / "scaler.data")) == ["format", "part-0", "part-1", "part-2"]
    assert report().count("getppid") == 30
    assert report("--rank=1").count("getppid") == 10
    assert report("-i", "scaler.data/part-2").count("getppid") == 10
    assert {row["part"] for row in report("--threads")["threads"]} == {"rank 0", "rank 1", "rank 2"}


@pytest.mark.parametrize("variables", [{"SLURM_PROCID": "0"}, {"RANK": "3"},
                                       {"PMI_RANK": "0", "PMI_SIZE": "1"}, {"PMI_RANK": "../x"}])
def test_what_is_no_parallel_job_is_recorded_as_usual(record, tmp_path, variables):
    record("true", env={**os.environ, **variables})
    assert (tmp_path / "scaler.data" / "calls").exists()


def test_any_launcher_can_ask_for_parts(compile, record, report):
    compile("main", SOURCE)
    for flag in ("--part", "--part", "--part=server"):
        record(flag, "./main")
    assert report().count("getppid") == 30 and report("--rank=server").count("getppid") == 10
    assert "cannot hold" in record("--part=../x", "./main", status=125).stderr


def test_the_odd_rank_is_named(launch, report):
    launch(5, words=lambda rank: ["1500", "poll"] if rank == 3 else ["1500"])
    overview = report("--overview")
    odd = [group for group in overview["groups"] if group["odd"]]
    assert ("rank 3", "[I/O wait]") in [(group["members"], group["state"]) for group in odd]
    assert any("one clock" in note for note in overview["notes"])


def test_earlier_jobs_are_left_out_and_kept(launch, record, report, tmp_path):
    record("./main")
    launch(4)
    assert report().count("getppid") == 40
    launch(2)
    assert report().count("getppid") == 20
    assert any("3 recordings of earlier jobs" in note for note in report()["notes"])
    assert report("-i", "scaler.data/part-0.old").count("getppid") == 10
    assert (tmp_path / "scaler.data" / "calls").exists()


PART = f"{RECORD} -q --no-perf --part"
TOGETHER = f"{PART} ./main 300 & {PART} ./main 300 & wait"


def ranks(size, *numbers):
    return "; ".join(f"PMI_SIZE={size} PMI_RANK={n} {RECORD} -q ./main" for n in numbers)


@pytest.mark.parametrize("script, parts", [
    (f"{TOGETHER}; {TOGETHER}", 2),
    (f"for job in 1 2; do seq 3 | xargs -n1 {PART} ./main; done", 3),
    (f"{PART} ./main; exec {PART} ./main", 1),
    (f"for name in a b c; do {PART}=$name ./main; done", 3),
    (f"for name in a b c a b; do {PART}=$name ./main; done", 2),
    (f"for name in a b c; do SCALER_JOB=old {PART} ./main; done; export SCALER_JOB=new;"
     f"{PART} ./main; {PART} ./main", 2),
    (f"{ranks(3, 0, 1, 2)}; {ranks(3, 0, 1)}", 2),
    (f"{ranks(3, 0, 1, 2)}; {ranks(3, 2, 1, 0)}", 3),
    (f"{ranks(3, 0, 1, 2)}; {ranks(2, 0, 1)}; {ranks(3, 0, 1)}", 2),
    (f"{ranks(2, 0, 1)}; {ranks(3, 2, 1, 0)}", 3),
], ids=["together", "xargs", "exec", "names", "names again", "declared", "a rank short",
        "ranks again", "another job between", "a rank more"])
def test_only_the_last_job_is_read_though_none_has_an_id(compile, report, tmp_path, script, parts):
    compile("main", SOURCE)
    run(["sh", "-c", script + "; true"], tmp_path)
    assert report().count("getppid") == 10 * parts


def test_a_driver_that_starts_two_jobs_gets_the_second(compile, report, tmp_path):
    compile("main", SOURCE)
    for _ in range(2):
        with contextlib.ExitStack() as stack:
            parts = [stack.enter_context(started([*PART.split(), "./main", "300"], tmp_path))
                     for _ in range(2)]
            for part in parts:
                part.communicate(timeout=TIMEOUT_S)
    assert report().count("getppid") == 20
    assert any("2 parts that had ended" in warning for warning in report()["warnings"])


def test_a_lone_recording_replaces_a_job(launch, record, report, tmp_path):
    launch(2)
    record("./main")
    assert report().count("getppid") == 10
    assert report("-i", "scaler.data.old").count("getppid") == 20
    record("./main")
    assert sorted(path.name for path in tmp_path.glob("scaler.data*")) == [
        "scaler.data", "scaler.data.old"]


def test_a_users_file_in_a_part_is_never_deleted(launch, record, tmp_path):
    launch(2)
    (tmp_path / "scaler.data" / "part-1" / "notes").write_text("mine")
    record("./main")
    assert "part-1" in record("./main", status=125).stderr
    assert (tmp_path / "scaler.data.old" / "part-1" / "notes").read_text() == "mine"


def test_ranks_refuse_a_folder_that_is_no_recording(launch, tmp_path):
    (tmp_path / "scaler.data").mkdir()
    (tmp_path / "scaler.data" / "calls").write_text("mine")
    assert "is not a recording" in launch(2, status=125)
    assert os.listdir(tmp_path / "scaler.data") == ["calls"]


def test_missing_and_damaged_parts_are_said(launch, report, tmp_path):
    launch(3)
    shutil.rmtree(tmp_path / "scaler.data" / "part-0")
    (tmp_path / "scaler.data" / "part-1" / "calls").write_text("")
    profile = report()
    assert profile.count("getppid") == 10
    assert profile.warns("only 1 of 3 ranks") and profile.warns("part-1 is left out")


def test_recordings_merge(compile, record, report, report_text):
    compile("main", SOURCE)
    record("-o", "a", "./main", "200")
    record("-o", "b", "./main", "200")
    walls = [report("-i", name)["run"]["wall_ns"] for name in "ab"]
    both = report("-i", "a", "-i", "b")
    assert both.count("getppid") == 20 and both["run"]["wall_ns"] > sum(walls)
    assert report("-i", "a", "-i", "b", "--align=start")["run"]["wall_ns"] == max(walls)
    assert report("-i", "a", "-i", "b", "--waits").warns("--rank chooses one")
    for how in ("--align=clock", "--align=start"):
        assert "same recording" in report_text("-i", "a", "-i", "a", how, status=2).stderr
    assert "cannot be merged" in report_text("-i", "a", "-i", "main", status=2).stderr
    assert "no rank" in report_text("-i", "a", "--rank=1", status=1).stderr
