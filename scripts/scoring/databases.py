"""PostgreSQL and SQLite."""

import contextlib
import os
import signal
from pathlib import Path

from stage import Screen, case, compare, run, serving, sh


def postgres_program(name: str) -> Path:
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


def create_cluster(statements: str) -> None:
    os.environ.update(PGHOST=os.getcwd(), PGDATABASE="postgres", PGDATA="cluster")
    sh(f"{postgres_program('initdb')} --no-sync --auth=trust")
    with open("cluster/postgresql.conf", "a") as settings:
        settings.write(f"listen_addresses = ''\nunix_socket_directories = '{os.getcwd()}'\n"
                       "fsync = off\nautovacuum = off\n")
    alter(statements)


def alter(statements: str) -> None:
    Path("alter.sql").write_text(statements + "\n")
    sh(f"{postgres_program('postgres')} --single -c exit_on_error=on postgres <alter.sql")


def postgres(options: str = "") -> contextlib.AbstractContextManager[None]:
    return serving(str(postgres_program("postgres")), options, stop=signal.SIGINT,
                   ready=lambda: run(str(postgres_program("pg_isready")))[0] == 0)


def pgbench(script: str, options: str) -> None:
    Path("bench.sql").write_text(script)
    sh(f"{postgres_program('pgbench')} -n -f bench.sql {options}")


@case("without its index, each query is a scan: slower, marked or not, and the gate fails")
def postgres_index() -> None:
    create_cluster("CREATE TABLE t AS SELECT generate_series(1, 200000) AS id, 0 AS n;"
                   "CREATE INDEX by_id ON t (id); ANALYZE t;")
    for side in "base", "new":
        for name, marks in (side, ""), (f"{side}-marked", "--request recv,send"):
            with postgres(f"-o {name} {marks}"):
                pgbench("\\set id random(1, 200000)\nSELECT n FROM t WHERE id = :id;", "-T2")
        alter("DROP INDEX IF EXISTS by_id;")
    Screen("--diff base new").says_slower()
    gate = Screen("--diff --fail-above 5 base-marked new-marked").says_slower()
    gate.require(gate.status == 3, f"the gate's status is {gate.status}")


@case("six clients update one row, and spend most of each transaction waiting for its lock")
def postgres_row_lock() -> None:
    create_cluster("CREATE TABLE t AS SELECT 0 AS n;")
    with postgres():
        pgbench("BEGIN;\nUPDATE t SET n = n + 1;\nSELECT pg_sleep(0.007);\nCOMMIT;", "-c6 -T2")
    Screen("--waits").leads_with(r"ProcSleep|LockAcquire|XactLock|LockTuple|heap_(update|lock)",
                                 r"\bselect\b|ServerLoop|\w+erMain")


@case("each insert now commits by itself: slower, by the journal's system calls")
def sqlite_commits() -> None:
    inserts = "DROP TABLE IF EXISTS t; CREATE TABLE t (n);" + "INSERT INTO t VALUES (1);" * 300
    Path("base.sql").write_text(f"BEGIN; {inserts} COMMIT;")
    Path("new.sql").write_text(inserts)
    compare("sqlite3 base.db '.read base.sql'", "sqlite3 new.db '.read new.sql'") \
        .says_slower().shows(r"fdatasync|fsync|pwrite|unlink")
