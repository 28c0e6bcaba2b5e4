"""The naming and encoding rules that every store keeps, ready for a provider to call."""

import hashlib
import re
import secrets
from collections.abc import Iterator

from dsh.spill._types import SessionId

__all__ = ["artifact_name", "encode_chunks", "is_artifact_key", "session_name"]

# Small enough to stay in the processor's cache and to hand over the GIL often.
_CHUNK_CHARS = 128 * 1024
_KEY = re.compile(r"session-[0-9a-f]{16}/[0-9a-f]{16}-[A-Za-z0-9._-]{1,48}")


def session_name(session_id: SessionId) -> str:
    """Return `session-` and the first 16 hex digits of the id's SHA-256."""
    # Unlike an escape, surrogatepass gives different ids different bytes.
    return "session-" + hashlib.sha256(session_id.encode(errors="surrogatepass")).hexdigest()[:16]


def artifact_name(suggested_name: str) -> str:
    """Return 64 random bits in hex, a dash, and a short form of the hint that is safe in a path or shell."""
    safe = re.sub(r"(?:[^A-Za-z0-9._-]|\.{2,})+", "_", suggested_name[:256]).strip("._-")
    if len(safe) > 48:
        safe = f"{safe[:35].rstrip('.')}_{safe[-12:].lstrip('.')}"
    return f"{secrets.token_hex(8)}-{safe or 'output'}"


def is_artifact_key(key: str) -> bool:
    """Tell whether `key` has the form of a `session_name`, a slash and an `artifact_name`."""
    return _KEY.fullmatch(key) is not None


def encode_chunks(text: str) -> Iterator[bytes]:
    """Yield the bytes to store for `text`, a piece at a time so that memory stays flat."""
    for start in range(0, len(text), _CHUNK_CHARS):
        yield text[start : start + _CHUNK_CHARS].encode(errors="backslashreplace")
