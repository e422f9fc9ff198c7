"""Joins real programs with --inject, and checks that they come to no harm.

Under Yama this needs root, since the programs are not the recorder's descendants.
"""

import argparse
import contextlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import joined_hazards
import joined_servers
from measure import RECORD, positive


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/test-joining", description=__doc__)
    parser.add_argument("subjects", nargs="*", default=[*joined_servers.SERVERS, "hazards"])
    parser.add_argument("--joins", type=positive, default=50)
    options = parser.parse_args()
    servers = [name for name in options.subjects if name in joined_servers.SERVERS]
    cases = [case for case in joined_hazards.CASES
             if {"hazards", f"hazards/{case.name}"} & set(options.subjects)]
    if len(servers) + len(cases) < len(options.subjects):
        parser.error("there is no such subject")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Some servers run as another user, who must be able to read the shim.
        os.chmod(folder, 0o755)
        for name in ("scaler-record", "libscaler-shim.so"):
            shutil.copy(Path(RECORD).with_name(name), name)
        recorder = Path("scaler-record").resolve()
        passed = [joined_servers.try_all(servers, recorder, options.joins) if servers else True,
                  joined_hazards.try_all(cases, recorder) if cases else True]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
