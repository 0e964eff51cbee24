"""The manual's pages, in a form that the Help button can open in a web browser."""

import re
from functools import cache
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingUtils
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QTextDocument

DOCS = Path(__file__).parents[1] / "docs"
_STYLE = """<meta charset="utf-8"><style>
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; line-height: 1.45 }
body, pre span, p span, li span { font-size: 11pt !important }
table { border-collapse: collapse; margin: 1rem 0 }
td { border: 1px solid #cfd6d1; padding: .3rem .6rem }
h2, h3 { margin: 1.6rem 0 .4rem !important } img { max-width: 100% }
</style></head>"""


def page_address(name: str) -> str:
    """Only the desktop has the fonts that Qt needs to turn Markdown into HTML."""
    if QgsApplication.platform() != "desktop":
        return (DOCS / f"{name}.md").as_uri()
    return (_rendered() / f"{name}.html").as_uri()


@cache
def _rendered() -> Path:
    folder = Path(QgsProcessingUtils.tempFolder(), "Landfuse manual")
    folder.mkdir(parents=True, exist_ok=True)
    pictures = QUrl.fromLocalFile(str(DOCS / "pictures")).toString()
    for page in DOCS.glob("*.md"):
        document = QTextDocument()
        document.setMarkdown(page.read_text(encoding="utf-8"))
        html = re.sub(r'(href="[\w-]+)\.md', r"\1.html", document.toHtml())
        html = html.replace('src="pictures', f'src="{pictures}').replace("</head>", _STYLE)
        (folder / f"{page.stem}.html").write_text(html, encoding="utf-8")
    return folder
