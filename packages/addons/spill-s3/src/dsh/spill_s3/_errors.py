"""Tells obstore's errors apart, and words them for a model: with no endpoint, credential or server's message.

An error is known by the name of its class, since a forked child has its own copy of each (see `_fork`).
"""

import re

FORKED = (
    "cannot use the S3 store: it could not be rebuilt after a fork; "
    "fork before the first request, or start workers with spawn"
)

# obstore raises one type for all of these, so only its message tells them apart.
_CAUSES = {
    "<Code>NoSuchBucket</Code>": "the bucket does not exist; create it, or check its name",
    "incorrectly configured region": "the bucket is in another region; set AWS_REGION",
    "HTTP error: builder error": "the client refuses the endpoint; one without TLS needs allow_http",
    "HTTP error:": "the connection failed; check the server, its address and its certificate",
}


def is_a(error: BaseException, *names: str) -> bool:
    return type(error).__name__ in names


def is_panic(error: BaseException) -> bool:
    """Tell whether obstore's Rust code gave up. Such an error is not an `Exception`."""
    return is_a(error, "PanicException")


def failed(error: Exception) -> str:
    """Name the cause of one of obstore's errors."""
    text = str(error)
    answer = re.search(r"<Code>([A-Za-z]{1,40})</Code>", text) or re.search(r"status code: (\d{3})\b", text)
    code = f" ({answer[1]})" if answer else ""
    if is_a(error, "PermissionDeniedError", "UnauthenticatedError"):
        cause = f"access was denied{code}; check the credentials and their permissions"
    elif is_a(error, "AlreadyExistsError"):
        cause = "the new object's name is taken, and nothing is overwritten"
    else:
        other = f"the request failed{code}; the dsh.spill_s3 logger gives the detail at DEBUG"
        cause = next((cause for sign, cause in _CAUSES.items() if sign in text), other)
    return f"cannot use the S3 store: {cause}"


def stalled(seconds: float) -> str:
    return f"cannot use the S3 store: no progress for {seconds:g} s; check the server and the network"
