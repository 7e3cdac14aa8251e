from collections.abc import Callable

def find_leaks(
    operation: Callable[[], object],
    /,
    warmup: int,
    calls: int,
    ignore: tuple[bytes, ...],
    pad: bool,
    cycles: bool,
    fail_on_cycle: bool,
    colour: bool,
    progress: memoryview,
) -> tuple[str, str]: ...
