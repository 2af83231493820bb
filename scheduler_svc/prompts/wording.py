"""Loads the templates."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("scheduler_svc.prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.md.j2").render(values).strip()


def remark(name: str, *arguments: object) -> str:
    return str(getattr(_TEMPLATES.get_template("remarks.md.j2").module, name)(*arguments))
