"""The Jinja environment. Every value is escaped, and only the style sheet and the script are trusted."""

import base64
import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rootward import words
from rootward.alerts import alert_details, alert_name
from rootward.common.v1.hypothesis_pb2 import Origin
from rootward.report import afterwards, phrases
from rootward.report.closing import closing
from rootward.report.inert import inert
from rootward.report.summary import headline, leading_hypothesis, particulars, summary
from rootward.report.verdict import is_overruled, own_verdict, reviewers_verdict
from rootward_app.report.html.charts import track
from rootward_app.report.html.inline import coded, linked
from rootward_app.report.hypotheses import whole_findings

STYLE = files(__package__).joinpath("style.css").read_text(encoding="utf-8")


def content_policy(*, script: str = "") -> str:
    """Allow the style sheet and this script, by their hashes, and nothing else."""
    allowed = [f"style-src {_hashed(STYLE)}", "img-src data:", "base-uri 'none'"]
    if script:
        allowed += [f"script-src {_hashed(script)}", "connect-src 'self'", "form-action 'self'"]
    return "; ".join(["default-src 'none'", *allowed])


@cache
def environment(*packages: str) -> Environment:
    """Templates are found in the `templates` folders of this package and of `packages`."""
    jinja = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (__package__, *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(
        style=Markup(STYLE),
        phrases=phrases,
        afterwards=afterwards,
        track=track,
        closing=closing,
        is_overruled=is_overruled,
        summary=summary,
        headline=headline,
        particulars=particulars,
        leading_hypothesis=leading_hypothesis,
        own_verdict=own_verdict,
        reviewers_verdict=reviewers_verdict,
        whole_findings=whole_findings,
        DIRECTION=words.DIRECTION.values,
        DISPOSITION=words.DISPOSITION.values,
        ORIGIN=words.Words(Origin).values,
    )
    jinja.filters.update(
        confidence=_spoken(words.CONFIDENCE),
        disposition=_spoken(words.DISPOSITION),
        role=_spoken(words.ROLE),
        state=_spoken(words.CASE_STATE),
        test_state=_spoken(words.TEST_STATE),
        alert_details=alert_details,
        alert_name=alert_name,
        arguments=_arguments,
        clipped=words.clipped,
        coded=coded,
        linked=linked,
        counted=phrases.counted,
        moment=phrases.moment,
        thousands="{:,}".format,
    )
    return jinja


def _spoken(enum: words.Words[Any]) -> Callable[[int], str]:
    return lambda value: phrases.spoken(enum.word(value))


def _arguments(text: str) -> list[tuple[str, str]]:
    try:
        return [(name, str(value)) for name, value in json.loads(text or "{}").items() if value is not None]
    except (ValueError, AttributeError):  # An imported case can hold anything here.
        return [("arguments", text)]


def _visible(value: object) -> object:
    """Control codes, and the marks that reorder text, are spelt out as in the terminal."""
    return inert(value) if type(value) is str else value


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
