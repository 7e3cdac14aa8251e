"""Attaches and dumps against a threaded server that is answering requests. `make soak` does 200."""

import os
import shutil
import socket
import sys
import threading

import pytest
from services import children, service, status, wait_until

import refscope
from support import cli

ROUNDS = int(os.environ.get("REFSCOPE_SOAK_ROUNDS", "2"))
CLIENTS = 3

SERVER = """
import hashlib, refscope, signal, socketserver, zlib

class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        verb, _, rest = self.rfile.readline().strip().partition(b" ")
        if verb == b"dump":
            refscope.dump(rest).wait()
        else:  # keeps malloc busy, with the GIL and without
            rest = zlib.decompress(zlib.compress(rest * 2000))[: len(rest)]
        self.wfile.write(rest)

signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD", file=__import__("sys").stderr))
socketserver.ThreadingTCPServer.request_queue_size = 128
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
ready(server.server_address[1])
server.serve_forever()
"""


def request(port, verb, text):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(f"{verb} {text}\n".encode())
        with connection.makefile() as reply:
            assert reply.read() == text


def keep_asking(port, should_stop, outcomes):
    while not should_stop.wait(0.002):
        try:
            request(port, "echo", str(len(outcomes)))
            outcomes.append(None)
        except Exception as error:
            outcomes.append(error)


def take_sessions(path):
    types = refscope.load(path).census().types
    path.unlink()
    return next(row.count for row in types if row.type == "__main__.Session")


@pytest.mark.skipif(sys.version_info < (3, 14) and not shutil.which("gdb"), reason="needs gdb")
def test_the_server_never_notices(tmp_path):
    path, should_stop, outcomes = tmp_path / "a", threading.Event(), []
    with service(SERVER) as server:
        port = int(server.words[0])
        descriptors = len(os.listdir(f"/proc/{server.pid}/fd"))
        clients = [
            threading.Thread(target=keep_asking, args=(port, should_stop, outcomes))
            for _ in range(CLIENTS)
        ]
        for client in clients:
            client.start()
        try:
            for _ in range(ROUNDS):
                result = cli("attach", server.pid, "--no-report", "-o", path)
                assert (result.returncode, result.stderr) == (0, "")
                assert take_sessions(path) == 1234
                request(port, "dump", str(path))
                assert take_sessions(path) == 1234
        finally:
            should_stop.set()
            for client in clients:
                client.join()
        wait_until(lambda: status(server.pid, "Threads") == "1")
        assert children(server.pid) == []
        assert len(os.listdir(f"/proc/{server.pid}/fd")) == descriptors
    print(f"{ROUNDS} attaches and {ROUNDS} dumps during {len(outcomes):,} requests")
    assert set(outcomes) == {None}
    assert server.errors == ""
