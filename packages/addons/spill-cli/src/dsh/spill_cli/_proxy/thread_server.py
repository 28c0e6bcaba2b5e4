"""Runs a function in a thread behind two pipes, so that the proxy can treat it like a child process."""

import os
from collections.abc import Callable, Iterator
from typing import Self

from dsh.spill_cli._proxy.pipes import read_lines, start_thread
from dsh.spill_cli._terminal import warn

Send = Callable[[bytes], None]


class ThreadServer:
    """`serve` gets the lines that come in and a function that sends one. It returns when the lines end."""

    def __init__(self, serve: Callable[[Iterator[bytes], Send], None]) -> None:
        its_stdin, self.stdin = os.pipe()
        self.stdout, its_stdout = os.pipe()

        def run() -> int:
            with open(its_stdout, "wb") as output:

                def send(line: bytes) -> None:
                    output.write(line)
                    output.flush()

                try:
                    # The relay has refused any line that is over the limit.
                    serve((line for line in read_lines(its_stdin) if isinstance(line, bytes)), send)
                except Exception as error:
                    warn(f"the connection failed: {error!r}")
                    return 1
            return 0

        self._status = start_thread(run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        """The thread ends with the process."""

    def wait(self) -> int:
        return self._status.result()

    def terminate(self) -> None:
        """The end of its input has already asked it to stop."""
