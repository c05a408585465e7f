"""A network camera's address, which may hold a password, and the name to show in its place."""

import re
from dataclasses import dataclass, field
from typing import TypeGuard
from urllib.parse import quote

from nosepose.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_START = re.compile(r"\s*([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?(?=[/?#]|$)")
# Cameras also take passwords as in /video?pwd=x, or /user=a_password=x.sdp.
_PLAIN_PATH = re.compile(r"(?:/[\w.~-]*(?=[/?#]|$))*")


def is_address(source: object) -> TypeGuard[str]:
    """Only a text can be one: a `Path` is always a file."""
    return isinstance(source, str) and bool(_START.match(source))


@dataclass(frozen=True)
class Address:
    name: str
    """For tables and messages: without the user, the password, or any parameter."""
    url: str = field(repr=False)

    @classmethod
    def of(cls, text: str) -> "Address":
        """No error repeats the text, since it cannot be told where a faulty one has its secret."""
        scheme, _, rest = text.strip().partition("://")
        if (scheme := scheme.lower()) not in SCHEMES:
            raise InputError(f"a camera's address starts with {'://, '.join(SCHEMES)}://")
        login, at, place = rest.rpartition("@")
        # A wrong guess at where the password ends would send part of it to a stranger.
        if re.search("[/?#]", login) and ("@" in login or _HOST.match(login)):
            raise InputError(
                "cannot tell where the password ends; in it, write / as %2F, ? as %3F "
                "and # as %23, and after the host write @ as %40"
            )
        host = _HOST.match(place)
        if not host or not 0 < int(host[1] or 1) < 2**16 or not place.isprintable():
            raise InputError(
                f"the address has no valid host and port; write {scheme}://USER:PASSWORD@HOST:PORT/PATH"
            )
        path = _PLAIN_PATH.match(place, host.end())
        assert path
        login = quote(login, safe="%:", errors="surrogateescape")
        return cls(f"{scheme}://{host[0]}{path[0]}", f"{scheme}://{login}{at}{place}")

    @property
    def is_encrypted(self) -> bool:
        return self.name.startswith(("https", "rtsps"))

    def __str__(self) -> str:
        return self.name
