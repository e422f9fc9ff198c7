"""A real MPI job, through shared memory. The machine must be otherwise idle."""

from harness import PROGRAMS, RECORD, run

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
          "--mca", "oob_tcp_if_include", "lo"]


def test_a_slow_rank_and_a_stall_stand_out(tmp_path, report):
    run(["mpicc", "-O1", "-o", "ranks", PROGRAMS / "mpi_ranks.c"], tmp_path)
    run([*MPIRUN, "-n", "4", RECORD, "./ranks", "2"], tmp_path)
    assert report().count("MPI_Barrier") == 4 * 100

    first = report("--rank=1", "--waits")["waits"][0]
    assert (first["waits_for"], first["reason"]) == ("message", "spinning")

    overview = report("--overview")
    assert [group["members"] for group in overview["groups"] if group["odd"]] == ["rank 2"]
    best = overview["spatiotemporal"]["partitions"][overview["spatiotemporal"]["best"]]
    assert "rank 2" in {overview["nodes"][block["node"]]["name"] for block in best["blocks"]}
    stall = overview["disturbances"][0]
    assert (stall["name"], stall["state"]) == ("rank 0", "[sleep]")
    assert 150e6 < stall["to_ns"] - stall["from_ns"] < 500e6
