"""Builds an obstore store from a URL, arguments and the environment. It sends no request."""

import os
import re
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from dsh.spill_s3._errors import is_panic

_OPT_IN = "DSH_SPILL_S3_MACHINE_CREDENTIALS"
_URL = re.compile(r"s3://([A-Za-z0-9._-]+)(?:/([^?#]*))?")
_ENDPOINT = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?(?:/[\w./~%-]*)?", re.ASCII | re.I)
# In order of precedence.
_ENDPOINT_NAMES = ("endpoint_url_s3", "endpoint_url", "endpoint")
_KEY_NAMES = ("access_key_id", "secret_access_key")
_TOKEN_NAMES = ("session_token", "token")
# obstore takes these as keywords too, but a store that was given one can no longer report its settings.
_CLIENT_OPTION = re.compile(
    r"allow_http|allow_invalid_certificates|default_content_type|randomize_addresses|user_agent"
    r"|(connect_|read_)?timeout|(http[12]|pool|proxy)_\w+"
)
# Enough for a dropped keep-alive connection or a passing 503, and over within a second or two.
_RETRIES = {"max_retries": 3}


def build_store(url: str, options: Mapping[str, Any], *, machine_credentials: bool | None) -> S3Store:
    """Return the store, or raise `ValueError`. No message repeats the URL, an endpoint or a key."""
    match = _URL.fullmatch(url)
    if match is None or not url.isprintable():
        raise ValueError("write the store's URL as s3://BUCKET/PREFIX, with no endpoint, key or query in it")
    given = _settings({**(options.get("config") or {}), **options})
    given.pop("config", None)
    environment = _settings(aws_variables())

    if machine_credentials is None:
        machine_credentials = os.environ.get(_OPT_IN, "").lower() in ("1", "true", "yes")
    if "credential_provider" not in given:
        foreign_token = _remove_foreign_token(given, environment)
        _check_keys(environment | given, machine_credentials)
        if foreign_token:
            # obstore reads the variable too, and would add the token to any keys but a provider's.
            keys = {name: (environment | given)[name] for name in _KEY_NAMES}
            given["credential_provider"] = partial(dict, keys, expires_at=None)

    # We time out on lack of progress, so obstore's 30 s for a whole request must not apply.
    client: dict[str, Any] = {"timeout": timedelta(days=1)}
    if endpoint := _endpoint(given, environment):
        # obstore prefers this name to the others, so under another a variable could override an argument.
        given["aws_endpoint_url_s3"] = endpoint
        client["allow_http"] = environment.get("allow_http", endpoint.lower().startswith("http:"))
    client |= {name: given.pop(name) for name in list(given) if _CLIENT_OPTION.fullmatch(name)}
    if bundle := environment.get("ca_bundle"):
        client["root_certificate"] = _read_bundle(bundle)
    given["client_options"] = client | given.get("client_options", {})
    given.setdefault("retry_config", _RETRIES)
    try:
        return S3Store(match[1], prefix=match[2] or None, **given)
    except (BaseError, ValueError) as error:
        raise ValueError(f"bad S3 settings: {str(error).splitlines()[0]}") from None


def aws_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("AWS_")}


def bucket_of(store: S3Store) -> str:
    """Return the name of the bucket that a store uses."""
    from_environment = os.environ.get("AWS_BUCKET") or os.environ.get("AWS_BUCKET_NAME")
    try:
        bucket = store.config.get("bucket", from_environment)
    except BaseException as error:
        if not is_panic(error):
            raise
        # The caller gave obstore a client option as a keyword. Only the repr names such a store's bucket.
        bucket = match[1] if (match := re.search(r'bucket="([^"]+)"', repr(store))) else None
    if not bucket:
        raise ValueError("cannot tell this S3Store's bucket; build it with a bucket, and use client_options")
    return bucket


def _remove_foreign_token(given: Mapping[str, Any], environment: dict[str, Any]) -> bool:
    """Remove the environment's session token if the caller gave other keys. Tell whether there was one."""
    key = given.get("access_key_id")
    if not key or key == environment.get("access_key_id") or any(name in given for name in _TOKEN_NAMES):
        return False
    return bool([environment.pop(name) for name in _TOKEN_NAMES if name in environment])


def _settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Give each setting one name, since obstore takes any case, with or without `aws_`."""
    return {name.lower().removeprefix("aws_"): value for name, value in values.items() if value is not None}


def _check_keys(settings: Mapping[str, Any], machine_credentials: bool) -> None:
    missing = [f"AWS_{name.upper()}" for name in _KEY_NAMES if not settings.get(name)]
    if len(missing) == 1:
        raise ValueError(f"only one of the two S3 keys is set; set {missing[0]} too")
    # With no keys obstore would ask the cloud's metadata address, and use whatever role answers.
    if missing and not machine_credentials:
        raise ValueError(
            f"there are no S3 keys; set {' and '.join(missing)}, or opt into this machine's own "
            f"credentials with {_OPT_IN}=1 (in Python, machine_credentials=True)"
        )
    for name in (*_KEY_NAMES, "session_token", "region", "default_region"):
        # These go into headers, where obstore panics at a stray line ending.
        if not str(settings.get(name, "")).isprintable():
            raise ValueError(f"AWS_{name.upper()} holds a line ending or another control code; remove it")


def _endpoint(given: dict[str, Any], environment: Mapping[str, str]) -> str | None:
    """Take the endpoint out of `given`, or else find it in `environment`."""
    found = [given.pop(name) for name in _ENDPOINT_NAMES if name in given]
    found += [environment[name] for name in _ENDPOINT_NAMES if name in environment]
    if found and not _ENDPOINT.fullmatch(found[0]):
        raise ValueError("write the S3 endpoint (AWS_ENDPOINT_URL) as https://HOST[:PORT], or unset it")
    return found[0] if found else None


def _read_bundle(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read the file that AWS_CA_BUNDLE names: {error.strerror}") from None
