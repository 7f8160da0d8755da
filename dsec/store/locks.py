"""One writer at a time for a local folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from dsec.errors import DsecError
from dsec.store.files import Location


@contextmanager
def exclusive(folder: Location, wait_seconds: float = 0) -> Iterator[None]:
    """The system frees the lock when its process dies. Object stores have no such lock."""
    if not folder.is_local:
        yield
        return
    try:
        lock = FileLock((folder / ".lock").path).acquire(timeout=wait_seconds)
    except Timeout:
        raise DsecError(f"Another dsec run is using {folder}. Wait for it to end, or choose another folder.") from None
    with lock:
        yield
