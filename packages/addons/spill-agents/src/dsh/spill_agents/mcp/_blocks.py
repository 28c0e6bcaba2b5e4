"""Reads and replaces the text of one content block: a text, or an embedded resource that holds text."""

import base64
import re
from email.message import Message

from dsh.spill_agents.mcp._json import Json

_TEXT_TYPE = re.compile(
    r"\s*(text/[^;]+|application/([^;]*[-+.])?((nd)?json(l|-seq)?|xml|yaml|toml|csv|sql|sh|javascript))\s*(;|$)",
    re.IGNORECASE,
)


def text_of(block: object) -> str | None:
    """Return the text that a block holds. For a blob of text, that is still its base64."""
    match block:
        case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
            return text
        case {"type": "resource", "resource": {"blob": str(blob), "mimeType": str(mime_type)}}:
            return blob if _TEXT_TYPE.match(mime_type[:256]) else None
    return None


def with_text(block: Json, text: str) -> Json:
    if block["type"] == "text":
        return block | {"text": text}
    fields = {name: value for name, value in block["resource"].items() if name != "blob"}
    return block | {"resource": fields | {"text": text}}


def is_text_blob(block: Json) -> bool:
    return (
        text_of(block) is not None
        and block["type"] == "resource"
        and not isinstance(block["resource"].get("text"), str)
    )


def decoded(block: Json) -> Json:
    """Return a resource with `text` in place of its `blob`. Bytes that do not decode are kept as escapes."""
    resource = block["resource"]
    header = Message()
    header["content-type"] = resource["mimeType"]
    try:
        data = base64.b64decode("".join(resource["blob"].split()), validate=True)
        return with_text(block, data.decode(header.get_content_charset("utf-8"), "backslashreplace"))
    except (ValueError, LookupError):
        # It is not what it claims to be, so it is bounded and saved as it came.
        return with_text(block, resource["blob"])
