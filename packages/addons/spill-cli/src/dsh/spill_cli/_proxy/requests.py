"""Remembers each request of the client until its reply comes, since a reply names no method or tool."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from dsh.spill_agents.mcp import dump_json
from dsh.spill_cli._proxy.wire import Json, id_key, member, stateless_meta, string

# Nothing says when a cancelled request or a task is over, so only the latest are kept,
_REMEMBERED = 4096
# and their arguments only up to this many characters of JSON.
_REMEMBERED_ARGUMENTS = 4096

_K = TypeVar("_K")


class Request(NamedTuple):
    id: object
    method: str
    tool: str = ""
    """The tool whose output the reply holds. For a resource, it is the method."""
    arguments: Json | None = None
    stateless: bool = False


class OpenRequests:
    """The requests that the server has yet to answer, and the call behind each task.

    Both reading threads use it. Each step is one dictionary operation, so it needs no lock.
    """

    def __init__(self) -> None:
        self._open: dict[Hashable, Request] = {}
        self._cancelled: OrderedDict[Hashable, Request] = OrderedDict()
        self._tasks: OrderedDict[str, Request] = OrderedDict()

    def open(self, message: Json) -> None:
        request_id, method, params = message["id"], string(message, "method"), member(message, "params")
        if method == "tools/call":
            request = Request(request_id, method, string(params, "name"), member(params, "arguments"))
        elif method == "resources/read":
            request = Request(request_id, method, method, {"uri": string(params, "uri")})
        elif method.startswith("tasks/"):
            request = self.about_task(request_id, method, params)
        else:
            request = Request(request_id, method, stateless=bool(stateless_meta(message)))
        self._open[id_key(request_id)] = request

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
            _remember(self._tasks, string(member(result, "task") or result, "taskId"), request)
        return request

    def close_all(self) -> Iterator[Request]:
        for key in self._open.copy():
            if request := self._open.pop(key, None):
                yield request

    def about_task(self, request_id: object, method: str, task: Json) -> Request:
        """Describe a message about a task, with the call that started it. An unseen tool is named "task"."""
        call = self._tasks.get(string(task, "taskId")) or Request(None, method, "task")
        return call._replace(id=request_id, method=method)

    def _take(self, key: Hashable) -> Request | None:
        return self._open.pop(key, None) or self._cancelled.pop(key, None)


def _remember(recent: OrderedDict[_K, Request], key: _K, request: Request) -> None:
    recent[key] = request._replace(arguments=None)
    with suppress(RecursionError):
        if len(dump_json(request.arguments)) <= _REMEMBERED_ARGUMENTS:
            recent[key] = request
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
