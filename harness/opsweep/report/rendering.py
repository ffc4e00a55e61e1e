"""What every page shares: templates that escape all text, and styles and scripts inlined."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from opsweep import __version__
from opsweep.results import wording
from opsweep.text import clipped, counted, one_line, printable

_FOLDER = Path(__file__).parent
_WEB_ADDRESS = re.compile(r"""(?<![^\s(])(https?://[^\s<>"']*[^\s<>"'.,;:)])""", re.IGNORECASE)


def script_json(value: object) -> str:
    """JSON, in ASCII, that cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _linked(text: str) -> Markup:
    """Web addresses become links, and nothing else does."""
    link = Markup('<a href="{0}" rel="noreferrer">{0}</a>')
    parts = _WEB_ADDRESS.split(printable(text))
    return Markup().join(link.format(part) if at % 2 else escape(part) for at, part in enumerate(parts))


def _view(**state: object) -> str:
    """A link to a state of the page, as scripts/address.js reads it."""
    return "#" + urlencode(state, quote_via=quote, errors="backslashreplace")


def _inlined(folder: str, *names: str) -> Markup:
    return Markup("".join((_FOLDER / folder / name).read_text(encoding="utf-8") for name in names))


def _script_hash(script: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        counted=counted,
        clipped=clipped,
        linked=_linked,
        script_hash=_script_hash,
        script_json=lambda value: Markup(script_json(value)),
    )
    environment.globals.update(
        wording=wording, one_line=one_line, view=_view, inlined=_inlined, version=__version__
    )
    return environment


def load_templates() -> None:
    """Compiles, ahead of their use, those that every report needs."""
    for name in ("page", "parts", "report", "backends", "matrix", "failures", "backend_notes"):
        _environment().get_template(f"{name}.html")


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))
