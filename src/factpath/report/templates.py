"""The pages' templates, scripts and styles."""

from pathlib import Path
from typing import Any

import jinja2

WEB_DIRECTORY = Path(__file__).with_name("web")
# The report inlines these files, and the explorer loads them over HTTP.
SHARED_SCRIPTS = ("elements.js", "reasons.js", "table.js")
SHARED_STYLES = ("base.css", "reasons.css")


def read_assets(*names: str | Path) -> str:
    """Concatenate files. Each of `names` is relative to `WEB_DIRECTORY`, or an absolute path."""
    return "\n".join((WEB_DIRECTORY / name).read_text("utf-8") for name in names)


def render_template(template_name: str, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(WEB_DIRECTORY), autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    environment.filters |= {"number": "{:,.0f}".format, "percent": "{:.0%}".format, "decimal": "{:.2f}".format}
    return environment.get_template(template_name).render(values)
