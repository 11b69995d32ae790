"""Usage: python3 -m tools.manual SHARE_DIRECTORY [EMULATOR...] DUCTILE"""

import json
import subprocess
import sys
from pathlib import Path

import jinja2

from tools.bindings.rendering import TEMPLATES

PAGES = {
    "mpiexec.1": "man/man1/mpiexec.1",
    "ductile.1": "man/man1/ductile.1",
    "completion.bash": "bash-completion/completions/ductile",
}


def as_roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-")


def main(share: str, *ductile: str) -> None:
    settings = json.loads(subprocess.check_output([*ductile, "settings", "--json"]))
    templates = TEMPLATES.overlay(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        # Bash has its own use for the usual "{#".
        comment_start_string="{##",
    )
    templates.filters["roff"] = as_roff
    for template, name in PAGES.items():
        path = Path(share, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(templates.get_template(template + ".jinja").render(settings))


if __name__ == "__main__":
    main(*sys.argv[1:])
