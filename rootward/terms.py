"""The terms by which two texts, such as a change and a failure, can be linked."""

import re

# Words that any log line or statement may hold, and that link nothing.
_COMMONPLACE = frozenset(
    """about add after all alter and any app application are at been backend before bytes can cannot change changed
    client column command commit completed config configuration could create current database default deploy
    deployed deployment done drop duration during env err error exception failed failure fatal false finished for
    from get global has host http https index info into its join level line localhost log message migration msg
    name new none not null old port post previous process public query release reload request requests return
    seconds select self server service set started starting statement status table that the this time total true
    type update url use user using value variables version warn warning was when where while will with
    """.split()  # noqa: SIM905
)
_CLOCK_OR_LOOPBACK = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d[.\d]*|127\.0\.0\.1|HTTP/[\d.]+|\[\d+\]")


def exact_terms(text: str) -> set[str]:
    """Values and compound names, which two texts seldom share by chance. A status or a round number is neither."""
    text = _CLOCK_OR_LOOPBACK.sub(" ", text)
    values = re.findall(r"(?<![\w.])(?:\d+(?:\.\d+)+|\d{4,})(?!\w)", text)
    names = re.findall(r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b", text)
    return {value for value in values if not value.endswith("000")} | {name.lower() for name in names}


def telling_words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]{3,}(?![a-z])|[A-Za-z][a-z]{2,}", text)} - _COMMONPLACE
