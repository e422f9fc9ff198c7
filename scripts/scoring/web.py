"""nginx and gunicorn."""

from pathlib import Path

from stage import SOCKET, Broken, Screen, case, connect, serving, write_text

NGINX = f"""daemon off; pid nginx.pid; events {{}}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; access_log off;
    gzip on; gzip_comp_level 9; gzip_http_version 1.0;
    server {{ listen unix:{SOCKET}; root .; }}
}}
"""
APPLICATION = """import hashlib

def application(request, respond):
    if request["PATH_INFO"] == "/login":
        hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 200000)
    respond("200 OK", [])
    return [b"done"]
"""


def get(path: str) -> None:
    with connect() as client, client.makefile("rb") as reply:
        client.sendall(f"GET {path} HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n".encode())
        status = reply.read().partition(b"\r\n")[0]
    if b" 200 " not in status:
        raise Broken(f"GET {path}: {status!r}")


@case("nginx compresses each reply at level 9: the time is zlib's deflate")
def nginx_gzip() -> None:
    write_text("page.html", 10000)
    Path("nginx.conf").write_text(NGINX)
    with serving("nginx -p . -c nginx.conf -e error.log"):
        for _ in range(30):
            get("/page.html")
    Screen().leads_with(r"deflate|libz\.so", r"sigsuspend|epoll_wait|libc\.so")


@case("one request in 50 derives a key: the tail is OpenSSL's PBKDF2")
def gunicorn_login() -> None:
    Path("shop.py").write_text(APPLICATION)
    with serving(f"gunicorn --bind unix:{SOCKET} shop", "--request recv,close"):
        for n in range(1, 501):
            get("/" if n % 50 else "/login")
    Screen("--tail").leads_with(r"(?i:pbkdf2)|libcrypto", r"libc\.so|free CPU")
