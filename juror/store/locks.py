"""Tell whether a process is at work on a study. The system frees the lock if that process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from juror.errors import JurorError
from juror.store.database import Store

#: ``is_running`` holds the lock for an instant, which must not make a resume fail.
_WAIT_SEC = 1


@contextmanager
def only_process(store: Store, study_id: str) -> Iterator[None]:
    """Refuse if another process is at work on the study. Its id is that of its first run."""
    lock = FileLock(store.locate(f"{study_id}/.lock"), timeout=_WAIT_SEC)
    try:
        lock.acquire()
    except Timeout as error:
        raise JurorError(f"run {study_id} is still going in another process.") from error
    try:
        yield
    finally:
        lock.release()


def is_running(store: Store, study_id: str) -> bool:
    """It makes no file, and asks for a shared lock, so that two who ask do not see each other."""
    try:
        file = os.open(store.locate(f"{study_id}/.lock"), os.O_RDONLY | os.O_NONBLOCK)
    except (JurorError, OSError):
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(file)
    return False
