"""--messages under Open MPI and MPICH, through shared memory."""

import json
import os
import shutil
import sys
from collections import Counter

import pytest

from browser import Browser
from harness import PROGRAMS, RECORD, compile_source, run
from links import exported_links

MS = 1e6
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
                "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
                "--mca", "mpi_yield_when_idle", "1", "--mca", "osc", "sm"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo",
              "-genv", "UCX_TLS", "self,sm"],
}


@pytest.fixture(params=LAUNCHERS)
def job(request, tmp_path):
    """job("chain"): builds and records the program, and gives its output."""
    def recorded(way, ranks=3, compiler="mpicc", source="mpi_messages.c", outside=False, flags=()):
        launcher = [*LAUNCHERS[request.param], "-n", str(ranks)]
        if not shutil.which(launcher[0]):
            pytest.skip(f"there is no {launcher[0]}")
        run([f"{compiler}.{request.param}", "-O2", "-g", *flags, "-o", "main", PROGRAMS / source],
            tmp_path)
        command = [RECORD, "-q", *launcher] if outside else [*launcher, RECORD, "-q"]
        return run([*command, "./main", *way.split()], tmp_path).stdout
    return recorded


def pairs(result):
    return {(row["from"], row["to"]): (row["count"], row["bytes"]) for row in result["messages"]}


@pytest.mark.parametrize("outside", [False, True], ids=["parts", "one-recording"])
def test_each_receive_is_matched_with_its_own_send(job, report, outside):
    assert job("ways", outside=outside) == "1 2\n"
    assert pairs(report("--messages")) == {(1, 0): (19, 19 * 20 // 2)}
    rows = report("--sql", "SELECT * FROM messages")["rows"]
    sent = {row["bytes"]: row["time_ns"] for row in rows if row["kind"] == "send"}
    assert sorted(sent) == list(range(1, 20))
    assert {row["bytes"]: row["other_ns"] for row in rows if row["kind"] == "receive"} == sent
    assert [row["other_ns"] for row in rows if row["kind"] == "probe"] == [sent[10]]
    assert Counter(row["function"] for row in rows if row["kind"] == "collective"
                   and row["other_ns"] is not None) == dict.fromkeys(
        ["MPI_Comm_dup", "MPI_Comm_split", "MPI_Barrier", "MPI_Ibarrier", "MPI_Finalize"], 3)


def test_lateness_is_blamed_on_what_the_first_late_rank_did(job, report, report_text, tmp_path):
    job("chain")
    result = report("--messages")
    calls = {row["function"]: row for row in result["waiting_calls"]}
    assert pairs(result) == {(2, 1): (5, 40), (1, 0): (5, 40)}
    assert [(calls[name]["late_rank"], calls[name]["blame"]["function"].split(".")[0])
            for name in ("MPI_Recv", "MPI_Allreduce")] == [(2, "prepare"), (1, "usleep")]
    assert 600 * MS < calls["MPI_Allreduce"]["late_ns"] <= calls["MPI_Allreduce"]["total_ns"]
    assert {(row["reason"], row["function"], row["source"]["function"])
            for row in result["findings"]} >= {("late-sender", "MPI_Recv", "prepare")}

    events = json.loads(report_text("--export", "trace").stdout)["traceEvents"]
    starts, ends = ({event["id"]: event for event in events
                     if event["ph"] == phase and event["name"] == "message"} for phase in "sf")
    assert len(starts) == 10
    assert all(starts[key]["ts"] <= end["ts"] and starts[key]["pid"] != end["pid"]
               for key, end in ends.items())
    assert report_text("--export", "paje").stdout.count(" message k") == 2 * 10
    links = exported_links(report_text, tmp_path)
    assert links["message"] == 10 and links["arrival"] >= 2

    alone = report("--messages", "--rank=0")
    assert pairs(alone) == {(1, 0): (5, 40)}
    assert alone["messages"][0]["late_sender_ns"] is None


def test_a_storm_is_folded_but_its_one_long_wait_is_kept(job, report):
    job("storm", ranks=2)
    result = report("--messages")
    assert pairs(result) == {(1, 0): (20000, 160000)}
    assert result["messages"][0]["late_sender_ns"] > 100 * MS
    assert report("--sql", "SELECT count(*) AS n FROM messages")["rows"][0]["n"] < 20000


def test_the_rarer_calls_are_matched_too(job, report):
    sizes = range(1, int(job("ways", ranks=2, source="mpi_rarities.c")) + 1)
    result = report("--messages")
    assert pairs(result)[1, 0] == (len(sizes), sum(sizes)) and not result.warns("MPI")
    rows = report("--sql", "SELECT * FROM messages")["rows"]
    sent = {row["bytes"]: row["time_ns"] for row in rows if row["kind"] == "send"}
    assert {row["bytes"]: row["other_ns"] for row in rows if row["kind"] == "receive"} == sent
    assert Counter(row["function"].partition("_")[2] for row in rows
                   if row["kind"] == "collective" and row["other_ns"] is not None) == {
        "Comm_idup": 2, "Comm_split": 2, "Barrier": 2, "Intercomm_merge": 2, "Barrier_init": 4,
        "Finalize": 2}


def test_a_send_that_waits_is_blamed_on_its_receiver(job, report):
    job("receiver", ranks=2, source="mpi_rarities.c")
    result = report("--messages")
    assert result["messages"][0]["late_receiver_ns"] > 400 * MS
    assert {(row["function"], row["blame"]["function"]) for row in result["findings"]
            if row["reason"] == "late-receiver"} >= {("MPI_Ssend", "usleep"),
                                                     ("MPI_Wait", "usleep")}


def test_what_is_not_followed_is_named(job, report):
    job("unfollowed", ranks=2, source="mpi_rarities.c")
    result = report("--messages")
    assert pairs(result) == {(1, 0): (1, 1)}
    assert result.warns("one-sided") and result.warns("neighbourhood")


def test_a_program_without_a_world_runs_as_alone(job, report):
    output = job("session", ranks=2, source="mpi_rarities.c")
    if not output:
        pytest.skip("this library has no sessions")
    # MPICH unbuffers the ranks' output, so a word and its line end may be parted.
    assert output.replace("\n", "") == "done" * 2 and report("--messages").warns("sessions")


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "MODULE_F08"])
def test_fortran(job, report, binding):
    job("", ranks=2, compiler="mpif90", source="mpi_messages.F90", flags=[f"-D{binding}"])
    result = report("--messages")
    assert pairs(result) == {(1, 0): (3, 48)}
    assert result["messages"][0]["late_sender_ns"] > 500 * MS
    assert result["waiting_calls"][0]["function"] == "MPI_Wait"
    assert result["waiting_calls"][0]["source"]["file"].endswith("mpi_messages.F90")
    assert sorted(row["count"] for row in result["waiting_calls"]
                  if row["function"] == "MPI_Barrier") == [200, 600]


@pytest.mark.parametrize("way, call, reason, outside", [
    ("recv", "MPI_Recv", "late-sender", True), ("barrier", "MPI_Barrier", "late-sender", False),
    ("test", "MPI_Test", "late-sender", False), ("iprobe", "MPI_Iprobe", "late-sender", False),
    ("send", "MPI_Send", "late-receiver", False)])
def test_the_other_views_pass_from_rank_to_rank(job, report, way, call, reason, outside):
    job(f"{way} 10 1000 50000", ranks=2, source="mpi_lateness.c", outside=outside)
    waits = report("--waits")
    wait, = (row for row in waits["waits"] if (row["function"], row["reason"]) == (call, reason))
    assert wait["blame"]["function"] == "beta" and not waits.warns("one part's effect")
    assert report("--messages")["waiting_calls"][0]["late_ns"] > 300 * MS
    late, early = (report("--what-if", f"main:{name}=100") for name in ("beta", "alpha"))
    assert late["wall_ns"] - late["predicted_wall_ns"] > 300 * MS
    assert early["wall_ns"] - early["predicted_wall_ns"] < 100 * MS


def test_a_library_without_lines_is_told_by_its_functions(report, report_text, tmp_path):
    run(["mpicc.openmpi", "-O2", "-shared", "-fPIC", "-Dmain=solve", "-o", "libsolver.so",
         PROGRAMS / "mpi_lateness.c"], tmp_path)
    compile_source(tmp_path, "main", "int solve(int, char **);"
                   "int main(int n, char **words) { return solve(n, words) != 0; }", "-lsolver")
    run([*LAUNCHERS["openmpi"], "-n", "3", RECORD, "-q", "./main", "barrier", "10", "1000",
         "50000"], tmp_path)
    result = report("--messages")
    call, = (row for row in result["waiting_calls"] if row["function"] == "MPI_Barrier")
    assert (call["within"], call["count"], call["blame"]["function"]) == ("solve", 30, "beta")
    assert 400 * MS < result["findings"][0]["wall_ns"] < call["late_ns"]
    assert "MPI_Barrier in solve waits" in report_text("--messages").stdout
    assert [row["blame"]["function"] for row in report("--waits")["waits"]
            if row["reason"] == "late-sender" and row["function"] == "MPI_Barrier"] == ["beta"]


PYTHON_JOB = """from mpi4py import MPI
import time
MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank:
    time.sleep(0.5)
    MPI.COMM_WORLD.send("late", dest=0)
else:
    print(MPI.COMM_WORLD.recv(source=1))
"""


def test_a_library_that_python_loads_is_followed(report, tmp_path):
    pytest.importorskip("mpi4py")
    (tmp_path / "job.py").write_text(PYTHON_JOB)
    command = [*LAUNCHERS["openmpi"], "-n", "2", RECORD, "-q", sys.executable, "job.py"]
    assert run(command, tmp_path).stdout == "late\n"
    result = report("--messages")
    call, = (row for row in result["waiting_calls"] if row["function"] == "MPI_Mprobe")
    assert pairs(result)[1, 0][0] == 1
    assert (call["where"], call["late_rank"]) == ("job.py:8", 1)


def test_a_diff_finds_the_rank_that_became_late(job, report, tmp_path):
    job("recv 10 20000 20000", ranks=2, source="mpi_lateness.c")
    (tmp_path / "scaler.data").rename(tmp_path / "base")
    job("recv 10 20000 90000", ranks=2, source="mpi_lateness.c")
    result = report("--diff", "base", "scaler.data", "--messages")
    first = result["findings"][0]
    assert (first["cause"], first["reason"]) == ("own-code", "late-sender")
    assert "beta" in json.dumps(first["stack"])
    assert [(row["from"], row["to"]) for row in result["messages"]] == [(1, 0)]
    assert [row["function"] for row in result["waiting_calls"]].count("MPI_Recv") == 1


def test_the_page_draws_the_matrix_of_ranks(job, report_text, tmp_path):
    job("chain")
    report_text("--html", "page.html")
    page = Browser()
    try:
        page.open(tmp_path / "page.html")
        assert "of waiting for the sender" in page.text("#rank-matrix")
        page.click("#rank-matrix .choice span", "Bytes")
        assert page.texts("#rank-matrix .mark") == ["40", "40"]
        assert page.complaints() == []
    finally:
        page.driver.quit()


def test_a_late_rank_without_a_cpu_is_not_told_to_share_its_work(report, tmp_path):
    run(["mpicc.openmpi", "-O2", "-g", "-o", "main", PROGRAMS / "mpi_lateness.c"], tmp_path)
    run([*LAUNCHERS["openmpi"], "-n", "4", RECORD, "-q", "env", "OMPI_MCA_mpi_yield_when_idle=0",
         "taskset", "-c", min(os.sched_getaffinity(0)), "./main", "barrier", 10, 1000, 100000],
        tmp_path)
    assert report("--messages")["findings"][0]["remedy"] == "Give each rank a CPU of its own."
