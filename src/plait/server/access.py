"""Who may do what. Every protocol asks here."""

import hashlib
from urllib.parse import urlsplit

from plait.errors import Error
from plait.server.settings import Role, Settings, is_loopback


class Unauthenticated(Error):
    """No key, or not one of the server's."""


class Forbidden(Error):
    """The caller may not do this."""


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so the time taken says nothing about them."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Access:
    def __init__(self, settings: Settings) -> None:
        self._roles = {_digest(key): role for key, role in settings.keys.items()}
        self._anonymous, self._local = settings.anonymous, is_loopback(settings.host)
        self._hosts = {host.lower() for host in settings.allowed_hosts}

    def require(self, needed: Role, authorization: str | None) -> None:
        if not (authorization and self._roles):
            if (role := self._anonymous) == Role.NONE:
                raise Unauthenticated("this server needs an API key, sent as 'Authorization: Bearer KEY'")
        else:
            scheme, _, key = authorization.partition(" ")
            if scheme.lower() != "bearer" or (digest := _digest(key.strip())) not in self._roles:
                raise Unauthenticated("invalid api key")
            role = self._roles[digest]
        if role < needed:
            raise Forbidden("this API key is read-only" if role == Role.READER else "this API key's user has no role")

    def refuse_other_sites(self, host: str, origin: str | None, fetch_site: str | None) -> None:
        """A page on another site must not use the browser to reach us, directly or by pointing its own name here."""
        try:
            name, source = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
        except ValueError:
            raise Forbidden("the Host or Origin header cannot be read") from None
        if self._local and not (is_loopback(name) or name in self._hosts):
            raise Forbidden(f"this server is not known as {name[:100]!r}; start it with --allow-host to change that")
        if (origin is not None and source.lower() != host.lower()) or fetch_site in ("cross-site", "same-site"):
            raise Forbidden("pages from other sites may not call this server")
