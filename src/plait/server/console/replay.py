"""The lab as one file: its page, styles and scripts, with the answers that the server gave."""

import base64
import hashlib
import re

import msgspec

from plait.server.console.pages import FORBIDDEN, STATIC

IMPORT = re.compile(r'^import [^;]+ from "\./([\w.]+)";\n', re.MULTILINE)
STYLESHEET = re.compile(r'<link rel="stylesheet" href="static/([\w.]+)">')
LINKED = re.compile(r"^ *<(?:link|script) .*\n", re.MULTILINE)


def _read(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def _joined(name: str, seen: set[str]) -> str:
    """A module after those that it imports. The lab's modules share no top-level name, so they can be one."""
    if name in seen:
        return ""
    seen.add(name)
    source = _read(name)
    return "".join(_joined(needed, seen) for needed in IMPORT.findall(source)) + IMPORT.sub("", source)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def replay_page(recording: object) -> str:
    page = _read("lab.html")
    style, script = "".join(map(_read, STYLESHEET.findall(page))), _joined("lab.js", set())
    data = msgspec.json.encode(recording).decode().replace("<", "\\u003c")  # so that no text can end its element
    policy = f"{FORBIDDEN}; script-src {_hash(script)}; style-src {_hash(style)}"
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f'<script type="application/json" id="recording">{data}</script>\n<script type="module">{script}</script>\n'
    )
    return LINKED.sub("", page).replace("</head>", head + "</head>")
