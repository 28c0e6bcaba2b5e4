r"""Windows paths: where the default root is, and how a path is written.

People and models see `C:/Users/x`, which needs no escaping in JSON or a shell. Windows is given
`\\?\C:\Users\x`, which it takes literally and at any length.
"""

import ntpath
import os
import re
from pathlib import Path

_LITERAL, _LITERAL_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
# Other programs could not open a file below a directory with such a name.
_RESERVED = re.compile(
    r'(?:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[1-9¹²³]) *(?:\..*)?|.*[<>:"|?*\x00-\x1f].*|.*[^.][. ]+',
    re.IGNORECASE | re.DOTALL,
)


def default_root() -> str:
    # Only some versions of platformdirs let a variable move the folder, so we read the standard one.
    if ntpath.isabs(folder := os.environ.get("LOCALAPPDATA", "")):
        return ntpath.join(folder, "dsh-spill", "Cache")
    import platformdirs

    return platformdirs.user_cache_dir("dsh-spill", appauthor=False)


def earlier_default_roots() -> list[str]:
    return []


def real_path(path: str) -> Path:
    path = _without_prefix(path.replace("/", "\\"))
    for name in ntpath.splitdrive(path)[1].split("\\"):
        if _RESERVED.fullmatch(name):
            raise ValueError(f"Windows does not allow the name {name!r} in a path; choose another root")
    return Path(_without_prefix(os.path.realpath(literal(ntpath.abspath(path)))))


def path_below(root: Path, locator: str) -> str | None:
    locator = locator.replace("\\", "/")
    prefix = root.as_posix().rstrip("/") + "/"
    return locator[len(prefix) :] if locator[: len(prefix)].lower() == prefix.lower() else None


def literal(path: str | Path) -> str:
    """Return an absolute path in the form that has no limit of 260 characters."""
    text = os.fspath(path)
    return _LITERAL_SHARE + text[2:] if text.startswith("\\\\") else _LITERAL + text


def _without_prefix(path: str) -> str:
    if path.startswith(_LITERAL_SHARE):
        return "\\\\" + path.removeprefix(_LITERAL_SHARE)
    return path.removeprefix(_LITERAL)
