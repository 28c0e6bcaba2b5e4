"""The HTTP client under the SDK's transport. It makes a failure fail one request, and no more.

The transport ends for good at the first network error, and hides the status of an HTTP error. But it
passes on a JSON-RPC error in a response's body, so each failure becomes such a response here. The
transport itself follows redirects, and only within the origin, so the headers go nowhere else.
"""

import asyncio
import json
from contextlib import aclosing
from typing import Any

import httpx2

from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.http.address import Address
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES
from dsh.spill_cli._terminal import warn

_SESSION = "mcp-session-id"
_VERSION = "mcp-protocol-version"
_CONNECT_SECONDS = 30
_UNAUTHORIZED = (
    "OAuth is not supported; give a valid token with --header 'Authorization: Bearer ${TOKEN}', "
    "or use the client's own connection"
)


class _TooLargeError(Exception):
    pass


class Client(httpx2.AsyncClient):
    def __init__(self, address: Address) -> None:
        super().__init__(
            headers=address.headers,
            # A tool may take any time. The MCP client has its own deadline, and cancels.
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            # A proxy from the environment could read the headers of plain HTTP.
            trust_env=address.origin.startswith("https:"),
        )
        self._origin = address.origin
        self._renewing = asyncio.Lock()
        self._renewed_session: str | None = None
        self.handshake: wire.Json | None = None
        """The client's `initialize` request, with which an expired session is replaced."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if self._renewed_session and _SESSION in request.headers:
            request.headers[_SESSION] = self._renewed_session
        if request.method != "POST":  # The transport copes when a GET or DELETE fails.
            return await super().send(request, **options)
        try:
            response = await self._post(request)
            # A server that does not know the session has not run the request, so it is safe to repeat.
            if response.status_code == 404 and _SESSION in request.headers and await self._renew(request):
                response = await self._post(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            return self._failure(request, f"cannot be reached: {str(error) or 'timed out'}")
        except httpx2.HTTPError as error:
            text = f"broke the connection ({type(error).__name__}); the request may or may not have run"
            return self._failure(request, text)
        except _TooLargeError:
            return self._failure(request, f"sent a reply over the limit of {MAX_MESSAGE_BYTES // 2**20} MiB")
        status = (
            f"answered HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
        )
        if response.status_code == 401:
            return self._failure(request, f"{status}. {_UNAUTHORIZED}")
        if response.is_error and not _is_protocol_error(response.content):
            # A server from before 2026 refuses the probe for that version, and the client then tries its own.
            expected = request.headers.get("mcp-method") == "server/discover"
            return self._failure(request, status, quiet=expected)
        return response

    async def _post(self, request: httpx2.Request) -> httpx2.Response:
        """Send a request, and read all of the response unless it is a stream of events or a redirect."""
        response = await super().send(request, stream=True, follow_redirects=False)
        content_type = response.headers.get("content-type", "").lower()
        if response.is_redirect or (response.is_success and content_type.startswith("text/event-stream")):
            return response
        body = bytearray()
        async with aclosing(response):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise _TooLargeError
        headers = {
            name: response.headers[name] for name in ("content-type", _SESSION) if name in response.headers
        }
        return httpx2.Response(response.status_code, headers=headers, content=bytes(body), request=request)

    async def _renew(self, refused: httpx2.Request) -> bool:
        """Put a new session in the headers of a request, as the protocol asks after a 404."""
        async with self._renewing:
            if self.handshake and self._renewed_session in (None, refused.headers[_SESSION]):
                await self._start_session(refused, self.handshake)
        if self._renewed_session is None or self._renewed_session == refused.headers[_SESSION]:
            return False
        refused.headers[_SESSION] = self._renewed_session
        return True

    async def _start_session(self, refused: httpx2.Request, handshake: wire.Json) -> None:
        async def post(message: wire.Json) -> httpx2.Response:
            request = self.build_request(
                "POST", refused.url, headers=headers, content=wire.serialize(message)
            )
            async with aclosing(await self._post(request)) as response:
                await response.aread()
            return response

        headers = {name: refused.headers[name] for name in ("accept", "content-type")}
        response = await post(handshake)
        if response.is_success and _SESSION in response.headers:
            headers[_SESSION] = response.headers[_SESSION]
            if _VERSION in refused.headers:
                headers[_VERSION] = refused.headers[_VERSION]
            await post({"jsonrpc": "2.0", "method": "notifications/initialized"})
            self._renewed_session = headers[_SESSION]
            warn(f"the server at {self._origin} has ended the session, so a new one was started")

    def _failure(self, request: httpx2.Request, cause: str, *, quiet: bool = False) -> httpx2.Response:
        text = f"the server at {self._origin} {cause}"
        if not quiet:
            warn(text)
        return httpx2.Response(502, json=wire.error_reply(None, f"dsh-spill: {text}."), request=request)


def _is_protocol_error(body: bytes) -> bool:
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return isinstance(reply, dict) and "jsonrpc" in reply and "code" in wire.member(reply, "error")
