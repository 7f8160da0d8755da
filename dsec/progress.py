"""Progress by stage, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._notes: list[str] = []
        self.seconds: dict[str, float] = {}
        self.warnings: list[str] = []

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, self._notes = time.perf_counter(), []
        with self._console.status(name):
            yield
        self.seconds[name] = round(time.perf_counter() - start, 2)
        self._console.print(f"{name:<22}{self.seconds[name]:>7.1f} s  {'; '.join(self._notes)}".rstrip())

    def note(self, text: str) -> None:
        """Shown beside the running stage when it ends."""
        self._notes.append(text)

    def warn(self, text: str) -> None:
        """Shown now, and kept in the manifest."""
        self.warnings.append(text)
        self._console.print(f"Warning: {text}", style="yellow")
