"""SQL that takes what varies out of messages, statements and paths, so that alike ones can be counted together."""

_VARIABLE = r"""[\w.:/+-]*\d[\w.:/+-]*|=[^\s,;)\]]+|"[^" ]*"|''[^'' ]*''"""
_LOCATION = r"\w\.[A-Z]\w+#\d+|\w+\.(?:java|kt|py|go|js|ts|rb|cs|rs|cc|cpp|php):\d+"
# Some loggers write the error into a JSON context after the message.
_IN_CONTEXT = r'^([^{\n]*?) ?\{.*?"(?:error|exception|err)":"((?:[^"\\]|\\.)+)"'
_THROWN = r"[\w.$]*(?:Error|Exception)\b"


def template_sql(text: str) -> str:
    return f"left(regexp_replace(left({text}, 300), '{_VARIABLE}', '*', 'g'), 200)"


def route_sql(url: str) -> str:
    """The first step of a path, which the client and the server both know."""
    return rf"nullif(regexp_extract({url}, '^(?:\w+://[^/]*)?(?:/api)?(?:/v\d+)?(/[A-Za-z_-]*)', 1), '')"


def decisive_line_sql(message: str) -> str:
    """The line that says what went wrong: last in a slow log and in Python, after `Caused by` in Java, else first."""
    return rf"""CASE WHEN contains({message}, '{{"') AND regexp_matches({message}, '{_IN_CONTEXT}')
            THEN regexp_replace(left({message}, 1000), '{_IN_CONTEXT}(?s:.*)', '\1: \2')
        WHEN NOT contains({message}, chr(10)) THEN {message} ELSE coalesce(
        CASE WHEN {message} ^@ '# ' THEN nullif(regexp_extract({message}, 'Query_time: [\d.]+'), '') || ' '
             || regexp_extract({message}, '\n(.+)\s*$', 1) END,
        CASE WHEN contains({message}, 'Traceback (most recent call last)')
             THEN regexp_extract_all({message}, '\n  .*\n([A-Za-z_][\w.]*(?::.*)?)', 1)[-1] END,
        regexp_extract_all({message}, '\nCaused by: (.*)', 1)[-1],
        regexp_extract_all({message}, '\n[ \t]*({_THROWN}.*)', 1)[1],
        regexp_replace(left({message}, 600), '\s*\n\s+at (?s:.*)', '')) END"""


def pattern_sql(message: str) -> str:
    """A routine line that names its place in the code belongs to that statement. Others go by their fixed words."""
    place = f"nullif(regexp_extract(left({message}, 160), '{_LOCATION}'), '')"
    return f"""coalesce(level, '') || ' ' || coalesce(CASE WHEN NOT {IS_ERROR_SQL} THEN {place} END,
                                                       {template_sql(decisive_line_sql(message))})"""


_ERROR_WORDS = r"(?i)\b(err|error|warn|warning|fatal|severe|crit|critical|panic|exception)\b"
IS_ERROR_SQL = f"regexp_matches(coalesce(level, left(message, 120)), '{_ERROR_WORDS}')"


def gist_sql(message: str) -> str:
    """A line without its clock and its trace identifiers."""
    noise = r"^[\d\s:.,TZ/+-]{8,}|(?i)\b(trace|span)_?id[:=] ?\w+"
    return f"regexp_replace(left({message}, 600), '{noise}', '', 'g')"
