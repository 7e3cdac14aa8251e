"""The recipes of docs/production.md, as printed there, under the real servers."""

import contextlib
import importlib.util
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import pytest
from services import children, count, wait_until

from support import ROOT, run

pytestmark = pytest.mark.once

# Dask, for one, finds its own address by connecting a socket to a public one.
STAY_ON_LOOPBACK = """
import sys
def refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "127.0.0.1"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise OSError(f"{host} is not on loopback")
sys.addaudithook(refuse_other_hosts)
"""

SESSIONS = """
class Session: pass
SESSIONS = []
def leak(): SESSIONS.extend(Session() for _ in range(100))
"""


def needs(name):
    return pytest.mark.skipif(not importlib.util.find_spec(name), reason="see make test-recipes")


def recipe(heading):
    page = (ROOT / "docs/production.md").read_text()
    return re.search(rf"### {heading}\n.*?```python\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "dumps").mkdir()
    (tmp_path / "sitecustomize.py").write_text(STAY_ON_LOOPBACK)
    (tmp_path / "sessions.py").write_text(SESSIONS)
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))


@contextlib.contextmanager
def server(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def dump_by_signal(pid, folder):
    os.kill(pid, signal.SIGRTMIN + 7)
    [path] = wait_until(lambda: list(folder.glob(f"dumps/refscope-{pid}-*")))
    return path


@needs("gunicorn")
@pytest.mark.parametrize("options", [[], ["--preload"], ["--preload", "--threads=4"]])
def test_gunicorn(tmp_path, options):
    (tmp_path / "gunicorn.conf.py").write_text(recipe("gunicorn"))
    (tmp_path / "web.py").write_text("""import os, sessions
def app(environment, start_response):
    sessions.leak()
    start_response("200 OK", [])
    return [b"%d" % os.getpid()]
""")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask():
            with opener.open(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=30) as reply:
                return int(reply.read())

        address = f"--bind=fd://{listener.fileno()}"
        with server("gunicorn", address, *options, "web:app", pass_fds=[listener.fileno()]):
            worker = ask()
            assert count(dump_by_signal(worker, tmp_path), "sessions.Session") == 100
            assert ask() == worker


@needs("celery")
def test_celery(tmp_path):
    app = """
import os, celery, celery.signals, sessions
app = celery.Celery(broker="memory://")
@celery.signals.worker_process_init.connect
def start(**_):
    sessions.leak()
    open(f"{os.getpid()}.ready", "w").close()
"""
    (tmp_path / "tasks.py").write_text(recipe("Celery") + app)
    with server("celery", "-A", "tasks", "worker", "--concurrency=1") as master:
        worker = int(wait_until(lambda: list(tmp_path.glob("*.ready")))[0].stem)
        assert count(dump_by_signal(worker, tmp_path), "sessions.Session") == 100
        assert worker in children(master.pid)


@needs("distributed")
def test_dask(tmp_path):
    source = f"""
import os, time, distributed, sessions
options = dict(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
    client.run(sessions.leak)
    before = client.run(os.getpid)
    exec({recipe("Dask")!r})
    while len(os.listdir("dumps")) < 2: time.sleep(0.05)
    assert client.submit(sum, [1, 2]).result() == 3
    assert client.run(os.getpid) == before
"""
    result = run(sys.executable, "-c", source, timeout=120)
    assert result.returncode == 0, result.stderr
    paths = [tmp_path / f"dumps/worker-{name}.snapshot" for name in (0, 1)]
    assert [count(path, "sessions.Session") for path in paths] == [100, 100]
