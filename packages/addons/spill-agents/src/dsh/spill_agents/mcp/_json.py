"""Reads and writes JSON so that each number keeps its digits.

A number that Python would round or respell is held as its text. The standard encoder cannot write raw
text, so it writes such a number as a string between two random marks, which are then removed.
"""

import json
import secrets
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

Json = dict[str, Any]

_MARK = secrets.token_hex(8)


@dataclass(frozen=True, slots=True, repr=False)
class _Number:
    text: str

    def __repr__(self) -> str:
        return self.text

    def __float__(self) -> float:
        return float(self.text)


def _integer(text: str) -> int | _Number:
    return int(text) if len(text) < 100 and text != "-0" else _Number(text)


def _marked(number: object) -> str:
    if not isinstance(number, _Number):
        raise TypeError(f"a {type(number).__name__} is not a JSON value")
    return f"{_MARK}<{number.text}>{_MARK}"


def _by_value(text: str) -> tuple[Decimal]:
    # In a tuple, because to Python a bare 1 equals `true`.
    return (Decimal(text),)


_decode_to_compare = json.JSONDecoder(parse_float=_by_value, parse_int=_by_value).decode
_decode = json.JSONDecoder(parse_float=_Number, parse_int=_integer).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_marked).encode


def parse_json(text: str) -> Any:
    """Do `json.loads`, but hold each fraction or huge number in an object that `dump_json` writes exactly.

    `float()` gives such an object's value.
    """
    return _decode(text)


def dump_json(value: object) -> str:
    """Return compact JSON for plain values, and for those of `parse_json`."""
    return _encode(value).replace(f'"{_MARK}<', "").replace(f'>{_MARK}"', "")


def is_json_of(text: str, value: object) -> bool:
    """Tell whether `text` is `value` as JSON, whatever its spacing, order of keys and spelling of numbers."""
    try:
        return bool(_decode_to_compare(text) == _decode_to_compare(dump_json(value)))
    except (ValueError, ArithmeticError, RecursionError):
        return False
