"""A limit on the whole wait for a reply. A socket's timeout starts anew with each byte, so a trickle never hits it."""

import io
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")
_ERROR_BYTES = _BUFFER_BYTES = 65536


class Deadline:
    """Raises TimeoutError once a server has been waited for too long. The time spent storing does not count."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds

    @contextmanager
    def waiting(self) -> Iterator[None]:
        if self._left <= 0:
            raise TimeoutError
        started = monotonic()
        try:
            yield
        finally:
            self._left -= monotonic() - started

    def headers(self, send: Callable[[], T]) -> T:
        """Sends a request. Nothing can interrupt the reading of headers, so a late one is left to its thread."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(send())
            except Exception as error:
                outcome.set_exception(error)

        with self.waiting():
            threading.Thread(target=run, name="request", daemon=True).start()
            return outcome.result(self._left)

    def body(self, response: Any) -> io.BufferedReader:
        """The decoded body of an unread urllib3 response."""
        return io.BufferedReader(_TimedBody(response, self), _BUFFER_BYTES)

    def error_body(self, response: Any) -> bytes:
        return self.body(response).read(_ERROR_BYTES)


class _TimedBody(io.RawIOBase):
    def __init__(self, response: Any, deadline: Deadline) -> None:
        self._response, self._deadline = response, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._deadline.waiting():
            data = self._response.read1(len(buffer), decode_content=True)
        buffer[: len(data)] = data
        return len(data)
