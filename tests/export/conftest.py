import pytest
from browser import Browser

from support import ROOT, cli


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="session")
def snapshot_of(tmp_path_factory):
    """Runs a program, given as `refscope run` takes it, and returns the snapshot's path."""

    def snapshot_of(*program):
        path = tmp_path_factory.mktemp("snapshot") / "heap.snapshot"
        result = cli("run", "-o", path, *program)
        assert result.returncode == 0, result.stderr
        return path

    return snapshot_of


@pytest.fixture(scope="session")
def shop(snapshot_of):
    return snapshot_of(ROOT / "examples/shop.py")


@pytest.fixture(scope="session", params=['</script>"\n', '<!--<img src=x>&lt;\\"];\\n'])
def hostile(request, snapshot_of):
    """A name, and a snapshot where it is a class with live and garbage instances that hold much."""
    source = f"""if True:
        import gc
        gc.disable()
        Hostile = type({request.param!r}, (), {{}})
        def make():
            made = Hostile()
            made.me, made.load = made, bytes(1_000_000)
            return made
        KEPT = [make(), make(), make()]
        make()
    """
    return f"__main__.{request.param}", snapshot_of("-c", source)
