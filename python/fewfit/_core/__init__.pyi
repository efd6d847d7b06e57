from collections.abc import Callable

def instruction_set() -> str: ...

class Execution:
    def __init__(
        self, threads: int, on_progress: Callable[[float], object] | None = None
    ) -> None: ...
    @property
    def threads(self) -> int: ...
