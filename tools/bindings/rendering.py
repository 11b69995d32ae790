"""Writes a generated file. One that has not changed is left alone, so that it is not compiled again."""

from pathlib import Path
from typing import Any

import jinja2

from .constants import ABI_TITLES, ABIS

HEADER_FOLDERS = {abi: "." if abi == "standard" else f"ductile/{abi}" for abi in ABIS}

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals["titles"] = ABI_TITLES


def render(template: str, path: Path, **values: Any) -> None:
    text = TEMPLATES.get_template(template + ".jinja").render(values)
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
