"""Redis and memcached."""

from stage import SOCKET, Broken, Screen, case, connect, serving, sh


@case("five KEYS scans among 150,000 GETs are the slowest requests")
def redis_keys() -> None:
    server = f"redis-server --port 0 --unixsocket {SOCKET} --save '' --enable-debug-command local"
    with serving(server):
        sh(f"redis-cli -s {SOCKET} debug populate 300000")
        for _ in range(5):
            sh(f"redis-benchmark -s {SOCKET} -t get -n 30000 -q")
            sh(f"redis-cli -s {SOCKET} keys 'absent*'")
    Screen("--tail").shows(r"keysCommand|stringmatchlen|dictNext") \
        .shows(r"(?<![\d.,])(5|five) (of|slow|requests)")


@case("one client fetches a value of 500 kB: the work is sendmsg, and the other threads idle")
def memcached_values() -> None:
    value = b"x" * 500_000
    with serving(f"memcached -s {SOCKET} -t 4"), connect() as client, \
            client.makefile("rb") as replies:
        client.sendall(b"set big 0 0 %d\r\n%s\r\n" % (len(value), value))
        if replies.readline() != b"STORED\r\n":
            raise Broken("memcached did not store the value")
        for _ in range(3000):
            client.sendall(b"get big\r\n")
            replies.readline()
            replies.read(len(value) + len(b"\r\nEND\r\n"))
    Screen().leads_with("sendmsg", r"sleep|pthread_cond|epoll_wait")
