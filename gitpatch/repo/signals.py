"""Hold back the signals that stop a program, so that they take effect between two writes."""

import signal
from contextlib import suppress
from typing import Any

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class DeferredSignals:
    """A block in which a signal is only noted. Leaving the block raises it again."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "DeferredSignals":
        # Only the main thread may set handlers, and only it is interrupted.
        with suppress(ValueError):
            for number in _STOP_SIGNALS:
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.received is not None:
            signal.raise_signal(self.received)

    def _note(self, number: int, frame: object) -> None:
        self.received = number
