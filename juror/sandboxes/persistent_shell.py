"""Keep one process for several commands, since starting it costs more than most commands do."""

from contextlib import closing, suppress

from juror.outcomes import Fault
from juror.sandboxes.base import Channel
from juror.sandboxes.frames import new_mark

_EXIT_WAIT_SEC = 10


class PersistentShell:
    """Holds a wrapper that is waiting for its next script."""

    def __init__(self, patience: float = 0.25) -> None:
        #: Seconds that a wrapper is given to offer itself again.
        self.patience = patience
        self.mark = new_mark()
        #: Whether the process stays after a command. Its commands share a session, so an
        #: agent's command must be its last.
        self.stays = True
        self._waiting: list[tuple[object, Channel]] = []

    def keep(self, identity: object, channel: Channel) -> None:
        self._waiting.append((identity, channel))

    def take(self, identity: object) -> Channel | None:
        """The waiting wrapper, if it has the same user and variables."""
        with suppress(IndexError):
            waiting_as, channel = self._waiting.pop()
            if waiting_as == identity:
                return channel
            _dismiss(channel)
        return None

    def close(self, *, wait: bool = True) -> None:
        """``wait`` until the wrapper has gone, so that nobody takes it for a leftover."""
        while self._waiting:
            _, channel = self._waiting.pop()
            if wait:
                _dismiss(channel)
            else:
                channel.close()


def _dismiss(channel: Channel) -> None:
    with closing(channel), suppress(OSError, Fault):
        channel.send(b"\n")
        channel.receive(_EXIT_WAIT_SEC)
