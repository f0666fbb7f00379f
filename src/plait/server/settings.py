"""What the operator chose: on the command line, or in the environment variables that Weaviate reads."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from plait.errors import InvalidInput, shown, unsupported
from plait.limits import MAX_RESULTS
from plait.models.names import HOSTED, parse


class Role(IntEnum):
    NONE = 0
    READER = 1
    WRITER = 2


@dataclass(frozen=True)
class Embedders:
    """What the text2vec modules stand for."""

    local: str | None = "default"
    hosted: tuple[str, ...] = ()  # such as "openai:text-embedding-3-small"

    def __post_init__(self) -> None:
        for name in self.hosted:
            if parse(name).provider not in HOSTED:
                raise InvalidInput(f"--allow-embedder takes openai:MODEL or ollama:MODEL, not {shown(name)}")


@dataclass(frozen=True)
class Settings:
    db: Path
    host: str = "127.0.0.1"
    port: int = 8080
    grpc_port: int = 50051
    workers: int = 1
    shards: int | None = None
    ray_address: str | None = None
    replicas: int = 0
    embedder: Embedders = field(default_factory=Embedders)
    allow_rerank: bool = False
    allowed_hosts: tuple[str, ...] = ()
    tls: tuple[Path, Path] | None = None  # certificate and key
    keys: dict[str, Role] = field(default_factory=dict, repr=False)
    anonymous: Role = Role.WRITER
    default_limit: int | None = None
    auto_schema: bool = True
    default_vectorizer: str = "none"
    node_name: str = "node1"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Environment:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def text(self, name: str, default: str = "") -> str:
        return self._variables.get(name, "").strip() or default

    def items(self, name: str) -> list[str]:
        return [item.strip() for item in self.text(name).split(",") if item.strip()]

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "on", "enabled", "1", "false", "off", "disabled", "0"):
            raise InvalidInput(f"{name} must be true or false, not {shown(value)}")
        return value in ("true", "on", "enabled", "1")

    def limit(self, name: str) -> int | None:
        if (value := self.text(name)) and not (value.isdecimal() and 0 < float(value) <= MAX_RESULTS):
            raise InvalidInput(f"{name} must be a whole number from 1 to {MAX_RESULTS:,}, not {shown(value)}")
        return int(value) if value else None

    def role_of(self, user: str) -> Role:
        if self.flag("AUTHORIZATION_RBAC_ENABLED") or self.flag("AUTHORIZATION_ENABLE_RBAC"):
            return Role.WRITER if user in self.items("AUTHORIZATION_RBAC_ROOT_USERS") else Role.NONE
        readers, writers = (self.items(f"AUTHORIZATION_ADMINLIST_{name}") for name in ("READONLY_USERS", "USERS"))
        if not self.flag("AUTHORIZATION_ADMINLIST_ENABLED", bool(readers or writers)):
            return Role.WRITER
        return Role.READER if user in readers else Role.WRITER if user in writers else Role.NONE

    def keys(self) -> dict[str, Role]:
        if self.flag("AUTHENTICATION_OIDC_ENABLED"):
            raise unsupported("OIDC; unset AUTHENTICATION_OIDC_ENABLED and use API keys")
        keys, users = (self.items(f"AUTHENTICATION_APIKEY_{name}") for name in ("ALLOWED_KEYS", "USERS"))
        if not self.flag("AUTHENTICATION_APIKEY_ENABLED", bool(keys)):
            keys, users = [], []
        elif not keys or len(users) not in (0, 1, len(keys)):
            raise InvalidInput("AUTHENTICATION_APIKEY_ALLOWED_KEYS needs keys, and _USERS one user or one for each")
        owners = users if len(users) > 1 else (users or [""]) * len(keys)
        return {
            **{key: self.role_of(user) for key, user in zip(keys, owners, strict=True)},
            **dict.fromkeys(self.items("PLAIT_API_KEY"), Role.WRITER),
            **dict.fromkeys(self.items("PLAIT_READ_ONLY_KEY"), Role.READER),
        }

    def anonymous(self, host: str, keys: dict[str, Role]) -> Role:
        wanted = self.flag("AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED", not keys)
        if not keys and not (wanted and is_loopback(host)):
            reason = "anonymous access is off" if is_loopback(host) else f"{host} can be reached from other machines"
            raise InvalidInput(f"{reason}, so the server needs an API key; set PLAIT_API_KEY")
        return self.role_of("anonymous") if wanted and is_loopback(host) else Role.NONE
