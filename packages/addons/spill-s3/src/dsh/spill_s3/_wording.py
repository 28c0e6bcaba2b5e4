"""The messages that may reach a model. None holds an endpoint, a credential or a server's own message."""

import re

from obstore.exceptions import AlreadyExistsError, PermissionDeniedError, UnauthenticatedError

HINT = "This is an S3 object, not a local file. Search it or read it in parts with an S3 client."

# obstore raises one type for all of these, so only its message tells them apart.
_CAUSES = {
    "<Code>NoSuchBucket</Code>": "the bucket does not exist; create it, or check its name",
    "incorrectly configured region": "the bucket is in another region; set AWS_REGION",
    "HTTP error: builder error": "the client refuses the endpoint; one without TLS needs allow_http",
    "HTTP error:": "the connection failed; check the server, its address and its certificate",
}


def failed(error: Exception) -> str:
    """Name the cause of one of obstore's errors."""
    text = str(error)
    answer = re.search(r"<Code>([A-Za-z]{1,40})</Code>", text) or re.search(r"status code: (\d{3})\b", text)
    code = f" ({answer[1]})" if answer else ""
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        cause = f"access was denied{code}; check the credentials and their permissions"
    elif isinstance(error, AlreadyExistsError):
        cause = "the new object's name is taken, and nothing is overwritten"
    else:
        other = f"the request failed{code}; the dsh.spill_s3 logger gives the detail at DEBUG"
        cause = next((cause for sign, cause in _CAUSES.items() if sign in text), other)
    return f"cannot use the S3 store: {cause}"


def stalled(seconds: float) -> str:
    return f"cannot use the S3 store: no progress for {seconds:g} s; check the server and the network"
