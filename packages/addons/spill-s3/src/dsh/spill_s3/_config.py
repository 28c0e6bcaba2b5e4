"""Builds an obstore store from a URL, arguments and the environment. It sends no request."""

import os
import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

_OPT_IN = "DSH_SPILL_S3_MACHINE_CREDENTIALS"
_URL = re.compile(r"s3://([A-Za-z0-9._-]+)(?:/([^?#]*))?")
_ENDPOINT = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?(?:/[\w./~%-]*)?", re.ASCII | re.I)
# In order of precedence.
_ENDPOINT_NAMES = ("endpoint_url_s3", "endpoint_url", "endpoint")
_KEY_NAMES = ("access_key_id", "secret_access_key")
# Enough for a dropped keep-alive connection or a passing 503, and over within a second or two.
_RETRIES = {"max_retries": 3}


def build_store(url: str, options: Mapping[str, Any], *, machine_credentials: bool | None) -> S3Store:
    """Return the store, or raise `ValueError`. No message repeats the URL, an endpoint or a key."""
    match = _URL.fullmatch(url)
    if match is None or not url.isprintable():
        raise ValueError("write the store's URL as s3://BUCKET/PREFIX, with no endpoint, key or query in it")
    given = _settings({**(options.get("config") or {}), **options})
    given.pop("config", None)
    environment = _settings({name: value for name, value in os.environ.items() if name.startswith("AWS_")})

    if machine_credentials is None:
        machine_credentials = os.environ.get(_OPT_IN, "").lower() in ("1", "true", "yes")
    if "credential_provider" not in given:
        _check_keys(environment | given, machine_credentials)

    # We time out on lack of progress, so obstore's 30 s for a whole request must not apply.
    client: dict[str, Any] = {"timeout": timedelta(days=1)}
    if endpoint := _endpoint(given, environment):
        # obstore prefers this name to the others, so under another a variable could override an argument.
        given["aws_endpoint_url_s3"] = endpoint
        client["allow_http"] = environment.get("allow_http", endpoint.lower().startswith("http:"))
    if "allow_http" in given:
        client["allow_http"] = given.pop("allow_http")
    if bundle := environment.get("ca_bundle"):
        client["root_certificate"] = _read_bundle(bundle)
    given["client_options"] = client | given.get("client_options", {})
    given.setdefault("retry_config", _RETRIES)
    try:
        return S3Store(match[1], prefix=match[2] or None, **given)
    except (BaseError, ValueError) as error:
        raise ValueError(f"bad S3 settings: {str(error).splitlines()[0]}") from None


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
