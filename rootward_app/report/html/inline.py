"""The only markup that prose gets: a name in backticks is set as code, and an ID of the case becomes a link."""

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from rootward.report import phrases
from rootward.report.inert import inert


def coded(text: str) -> Markup:
    """For text that is itself a link or a button, and so can hold no link."""
    pieces = phrases.QUOTED_NAME.split(inert(text))
    return Markup().join(_code(piece) if index % 2 else piece for index, piece in enumerate(pieces))


@pass_context
def linked(context: Context, text: str, kinds: str = "EH") -> Markup:
    """Link the IDs whose letter is in `kinds`."""
    parts: list[str] = []
    for index, piece in enumerate(phrases.QUOTED_NAME.split(inert(text))):
        if index % 2:
            parts.append(_code(piece))
        else:
            words = enumerate(phrases.CASE_REFERENCE.split(piece))
            parts += (_link(context, word) if at % 2 and word[0] in kinds else word for at, word in words)
    return Markup().join(parts)


def _code(name: str) -> Markup:
    return Markup("<code>{}</code>").format(name)


def _link(context: Context, name: str) -> str:
    case, case_url = context["case"], context["case_url"]
    if all(each.id != name for each in (case.evidence if name.startswith("E") else case.hypotheses)):
        return name
    target = f"{case_url}/evidence/{name}" if case_url and name.startswith("E") else f"#{name}"
    return Markup('<a href="{}">{}</a>').format(target, name)
