"""Remembers each request of the client until its reply comes, since a reply names no method or tool."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from dsh.spill_cli._proxy.wire import Json, id_key, member, string

# Nothing says when a cancelled request or a task is over, so only the latest are kept.
_REMEMBERED = 4096

_K = TypeVar("_K")
_V = TypeVar("_V")


class Request(NamedTuple):
    id: object
    method: str
    tool: str


class OpenRequests:
    """The requests that the server has yet to answer, and the tool behind each task.

    Both reading threads use it. Each step is one dictionary operation, so it needs no lock.
    """

    def __init__(self) -> None:
        self._open: dict[Hashable, Request] = {}
        self._cancelled: OrderedDict[Hashable, Request] = OrderedDict()
        self._tasks: OrderedDict[str, str] = OrderedDict()

    def open(self, request: Json) -> None:
        params = member(request, "params")
        method = string(request, "method")
        tool = string(params, "name") if method == "tools/call" else self.tool_of(params)
        self._open[id_key(request["id"])] = Request(request["id"], method, tool)

    def cancel(self, request_id: object) -> None:
        """Stop expecting a reply. One that comes all the same is still recognised."""
        key = id_key(request_id)
        if request := self._open.pop(key, None):
            _remember(self._cancelled, key, request)

    def close(self, reply: Json) -> Request | None:
        """Return the request that `reply` answers, and forget it."""
        key = id_key(reply.get("id"))
        request = self._take(key)
        if request is None and isinstance(key, str):
            # The official clients take "7" for a reply to 7.
            with suppress(ValueError):
                request = self._take(int(key))
        result = member(reply, "result")
        if request and request.method == "tools/call" and ("task" in result or "taskId" in result):
            _remember(self._tasks, string(member(result, "task") or result, "taskId"), request.tool)
        return request

    def close_all(self) -> Iterator[Request]:
        for key in self._open.copy():
            if request := self._open.pop(key, None):
                yield request

    def tool_of(self, task: Json) -> str:
        """Return the tool that started a task, or a stand-in if that was not seen."""
        return self._tasks.get(string(task, "taskId"), "task")

    def _take(self, key: Hashable) -> Request | None:
        return self._open.pop(key, None) or self._cancelled.pop(key, None)


def _remember(recent: OrderedDict[_K, _V], key: _K, value: _V) -> None:
    recent[key] = value
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
