"""--inject on arm64: the landing puts a thread back as it was, and running code is patched."""

import pytest

from arm64.guest import NEWEST_CPU
from harness import PROGRAMS

WAYS = {"read": "1 EDOM", "poll": "1 EDOM", "epoll": "1 EDOM", "unblocked-handler": "1 EDOM",
        "spin": "1 EDOM", "sleep": "-1 EINTR", "suspend": "-1 EINTR"}
RESTART_SYSCALL = "128"
SCRIPT = f"""
mkfifo in answers said
start() {{ "$@" <in >answers & pid=$!; exec 3>in 4<answers; read -r line <&4; }}
finish() {{ exec 3>&- 4<&-; wait $pid; }}
ask() {{ printf %s "$1" >&3; read -r line <&4; }}

start ./main threads
for round in 1 2; do
    scaler-record -p $pid --inject 2>said & recorder=$!
    exec 5<said; read -r line <&5; echo "$line"
    ask c; ask o; ask t
    kill $recorder; wait $recorder; exec 5<&-
    scaler-report --json >out/profile$round
    ask c; ask h; echo $line >out/hooks$round
done
finish

for way in {" ".join(WAYS)}; do
    start ./state $way
    for round in 1 2; do scaler-record -q -p $pid --inject --duration 10ms; done
    cat /proc/$pid/syscall >out/$way.call
    case $way in spin | sleep | suspend) kill -USR1 $pid ;; *) printf x >&3 ;; esac
    cat <&4 >out/$way
    finish
done

start ./state read
echo 3 >/proc/sys/kernel/yama/ptrace_scope  # of the emulated machine, which now ends
scaler-record -p $pid --inject 2>out/refusal || true
"""


@pytest.mark.parametrize("cpu", ["cortex-a57", NEWEST_CPU])
def test_a_running_process_is_joined_twice(compile, guest, cpu):
    compile("libstep.so", "joinee-library.c")
    compile("main", "joinee.c", "-lstep", *["-fno-plt"] * (cpu == NEWEST_CPU))
    compile("state", "joinee-state.c", PROGRAMS / "joinee-spin.S")
    output = guest(SCRIPT, cpu=cpu)
    for turn in "12":
        assert output.profile(f"profile{turn}").count("step") == 3000
        assert output.text(f"hooks{turn}") == "0\n"
    assert {way: output.text(way).strip() for way in WAYS} == WAYS
    assert output.text("sleep.call").split()[0] == RESTART_SYSCALL
    assert "Yama" in output.text("refusal") and "ptrace_scope is 3" in output.text("refusal")
