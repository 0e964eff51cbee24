"""Write the tool reference from what each tool says of itself."""

import re
from collections.abc import Iterator
from typing import Any

from qgis.core import QgsApplication

from ..algorithms import TOOLS
from ..algorithms.help_pages import DOCS
from ..algorithms.tool import Tool

PAGE = DOCS / "tools.md"
_INTRODUCTION = """# Tool reference

`./dev reference` writes this page from the tools. In a script, a tool's id is `landfuse:` and the name
under its title. A choice is given by its number. A list takes the parameter several times.

```sh
qgis_process run landfuse:stack -- INPUT=image.tif INPUT=lidar.tif OUTPUT=stack.tif
```"""


def text() -> str:
    return "\n\n".join([_INTRODUCTION, *(part for kind in TOOLS for part in _parts(kind()))]) + "\n"


def _parts(tool: Tool) -> Iterator[str]:
    tool.initAlgorithm()
    yield f"## {tool.TITLE}"
    summary = re.sub("</?b>", "**", tool.shortDescription())
    yield f"`{tool.ID}`. {summary} [More]({tool.PAGE}.md)."
    rows = ["| Name | Meaning | Default |", "|---|---|---|"]
    for item in tool.parameterDefinitions():
        options = enumerate(item.options()) if item.type() == "enum" else ()
        listed = "; ".join(f"`{number}` {option}" for number, option in options)
        about = f"{item.description()}. {item.help()} {listed}".strip()
        rows.append(f"| `{item.name()}` | {about} | {_default(item)} |")
    rows += [
        f"| `{item.name()}` | {item.description()}. | returned |"
        for item in tool.outputDefinitions()
        if not tool.parameterDefinition(item.name())
    ]
    yield "\n".join(rows)


def _default(item: Any) -> str:
    if (value := item.defaultValue()) is not None:
        return f"{value:g}" if isinstance(value, float) else str(value).lower().strip("[]")
    required = not item.checkValueIsAcceptable(None)
    return " ".join(["required"] * required + ["output"] * item.isDestination())


if __name__ == "__main__":
    application = QgsApplication([], False)
    PAGE.write_text(text(), encoding="utf-8")
