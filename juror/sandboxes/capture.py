"""Keep the start and the end of a stream, however long it is."""


class Capture:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._tail) - (self._limit - self._limit // 2))]

    @property
    def omitted(self) -> int:
        return max(0, self._size - self._limit)

    def data(self) -> bytes:
        gap = f"\n[{self.omitted} bytes omitted]\n".encode() if self.omitted else b""
        return bytes(self._head) + gap + bytes(self._tail)
