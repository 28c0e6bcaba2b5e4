"""Turns one side's lines into messages, and sends on each line that needs no change.

A batch is cut into its messages as text, so one that is nested too deeply to parse does not take the
others with it. A message that cannot be parsed is refused, with an error to the side that would wait.
"""

from collections.abc import Callable
from typing import Any

from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES, Ends, Outlet
from dsh.spill_cli._proxy.wire import Json
from dsh.spill_cli._terminal import warn

Handler = Callable[[Json, bytes], bool]
"""Gets a message and its line. Returns `True` if it takes over the delivery."""

_STRAY_BYTES = 1000


class Direction:
    """The way from `sender` to the other side. `back` leads to the sender, and `onward` to the other.

    `on_lost_batch` gets the error for a batch that is over the limit, whose ids cannot be known.
    """

    def __init__(
        self,
        sender: str,
        handle: Handler,
        *,
        back: Outlet,
        onward: Outlet,
        on_lost_batch: Callable[[str], None],
    ) -> None:
        self._sender = sender
        self._handle = handle
        self._back = back
        self._onward = onward
        self._on_lost_batch = on_lost_batch

    def receive(self, line: bytes | Ends) -> None:
        if isinstance(line, Ends):
            self._refuse(line, f"is over the limit of {MAX_MESSAGE_BYTES // 2**20} MiB")
        elif not line.startswith(b"{") and (parts := wire.split_batch(line)):
            rest = [part for part in parts if not self._take(part + b"\n")]
            if rest:
                self._onward.send(line if len(rest) == len(parts) else b"[%b]\n" % b",".join(rest))
        elif not self._take(line):
            self._onward.send(line)

    def _take(self, line: bytes) -> bool:
        """Handle one message, and tell whether the line must not be sent on as it is."""
        try:
            message: Any = wire.parse(line)
            # Stray output of a server would break the client. A client's bad line is the server's to answer.
            if self._sender == "server" and not (isinstance(message, dict) and "jsonrpc" in message):
                if stray := line[:_STRAY_BYTES].decode(errors="replace").strip():
                    warn(f"the server wrote a line that is not MCP: {stray}")
                return True
            return isinstance(message, dict) and self._handle(message, line)
        except RecursionError:
            self._refuse(Ends.of(line), "is nested too deeply")
            return True

    def _refuse(self, ends: Ends, fault: str) -> None:
        text = f"refused a message from the {self._sender}, which {fault}"
        warn(text)
        envelope = wire.envelope(*ends)
        if wire.is_batch(ends.head):
            self._on_lost_batch(f"dsh-spill {text}.")
        elif "id" in envelope:
            error = wire.serialize(wire.error_reply(envelope["id"], f"dsh-spill {text}."))
            (self.receive if wire.is_reply(envelope) else self._back.send)(error)
