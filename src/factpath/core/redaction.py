"""Removal of credentials from URLs that are logged, stored or shown in an error message."""

import re

# The second alternative is a password with an unescaped `/`, `?` or `#`. The SSH user `git` is not a secret.
_USER_INFO = re.compile(r"(?<=://)(?!git@)(?:[^/?#]*@|[^/?#:\[]*:(?!\d*(?:[/?#]|$)).*?@)")
_CHAIN_SEPARATOR = re.compile(r"::(?=[\w+.-]+://)")
_URL_IN_TEXT = re.compile(r"://\S*[^\s'\".,:;)\]]")


def redact_url(url: str) -> str:
    """Return `url` without its user name, password and query, in each link of an fsspec chain. A path is unchanged."""
    if "://" not in url:
        return url
    return "::".join(_USER_INFO.sub("", link).partition("?")[0] for link in _CHAIN_SEPARATOR.split(url))


def redact_text(text: str) -> str:
    """Apply `redact_url` to each URL in `text`."""
    return _URL_IN_TEXT.sub(lambda match: redact_url(match[0]), text)


def redact_user_info(text: str) -> str:
    """Remove the user name and password of each URL in `text`. A query remains: an entity's IRI can have one."""
    return _URL_IN_TEXT.sub(lambda match: _USER_INFO.sub("", match[0]), text)
