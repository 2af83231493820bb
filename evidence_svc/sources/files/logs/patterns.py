"""The parts that patterns of log lines share. A pattern names one as `{time}`."""

import re
from functools import cache

from evidence_svc.sources.files.zones import AMBIGUOUS, OFFSETS

STAMP = "{stamp}"
# Words that are a level wherever they stand in capitals, and those that are one only in a level's place.
LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|SEVERE|CRITICAL|CRIT|EMERG|FATAL|PANIC"
_SHORT_LEVELS = (
    "INFORMATION|EMERGENCY|VERBOSE|ALERT|FINEST|FINER|FINE|DPANIC|DEBU|DBUG|ERRO|EROR|FATA|TRC|VRB|DBG|INF|WRN|ERR|FTL"
)
_OFFSET = r" ?[+-]\d\d:?\d\d\b(?: [A-Z]{3,4}\b(?<!INFO|WARN| ERR| INF| WRN| DBG| LOG))?"
# Groups are atomic, never possessive: before Python 3.11.5, a possessive group kept what a failed repeat had read.
_PARTS = {
    "clock": r"\d?\d:\d\d:\d\d(?>(?:[.,]\d++|:\d{3}\b)?)",
    # An offset of hours alone, as PostgreSQL writes it, could be a number in the message if a word followed.
    "zone": rf"(?>(?:Z|{_OFFSET}|[+-][01]\d\b| [+-][01]\d(?= \W)| (?:UTC|GMT|{'|'.join([*OFFSETS, *AMBIGUOUS])})\b"
    r"| (?:Africa|America|Asia|Australia|Europe|Pacific)/[\w/]++)?)",
    "month": "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)",
    "iso": r"\d{4}-\d\d-\d\dT{clock}{zone}",
    "yearless": r"{month} [ \d]?\d {clock}",
    "time": r"(?>\d{1,4}+[./-]\d\d?+[./-]\d{1,4}+(?:T|,? {1,2}|[_-]){clock}(?>(?: [AP]M\b)?){zone}"
    r"|(?:[A-Z][a-z]{2},? )?\d\d?[ /-]{month}[ /-]\d{4}[ :]{clock}{zone}"
    r"|(?:[A-Z][a-z]{2} )?{month} [ \d]?\d {clock}{zone} 20\d\d\b"
    r"|(?:[A-Z][a-z]{2} )?{month} \d\d?,? \d{4} {clock}(?>(?: [AP]M\b)?){zone}|{yearless}"
    r"|20\d{6}[ T-]{clock}{zone}|1\d{9}(?>(?:\.\d++|\d{3})?)(?=[\s\]:]))",
    "stamp": r"\[?+(?P<time>{time})\]?+",
    "level": f"(?:{_SHORT_LEVELS}|{LEVELS})(?![\\w-])",
    "any_level": f"(?i:{_SHORT_LEVELS}|{LEVELS}|fail)(?![\\w-])",
    # In small letters a level must be set apart, or it may be the first word of a sentence.
    "marked_level": r"(?:[\[<(] *+(?={any_level} *+[\]>):])|(?={level}(?![.=/])|(?=[a-z]){any_level}(?:\t|: |  | \|))"
    r"(?!panic: ))(?P<level>[A-Za-z]++) *+[\]>)]?+[ \t]*+(?>(?:[:|]|-++(?= ))?)[ \t]*+",
    # What may stand between a time and a level: threads, processes and loggers, but no words of a sentence.
    "context": r"(?:(?:\[[^\]\n]{0,80}+\]|\([^)\n]{0,80}+\)|\{[\w-]*+\}"
    r"|[A-Za-z]*+[\d._:=@#/-][^\s|]{0,80}+|\w++(?= ++[|-] ))"
    r"[ \t|:-]*+){1,4}?",
    "program": r"(?:/\S*/)?(?P<service>[A-Za-z(][^\s:\[]*+)(?: [A-Z][\w ]{0,30}(?=\[))?(?:\[(?P<process_id>\d++)\])?"
    r"(?: ?(?:\([^)]{0,200}\)|<\w++>))?: ?",
    "request": r'"(?P<request>(?>(?:[^"\\]|\\.)*))" (?P<status>\d{1,3})\b',
    "combined": r"(?=[^\"]*+\")(?:\S++,? ){0,3}?(?P<client_address>\S++) \S++ (?P<user>\S*+) "
    r"\[?(?P<time>{time})\]? {request}"
    r'(?>(?: (?P<bytes>\d++|-))?)(?>(?: "(?P<referrer>[^"]*+)" "(?P<user_agent>[^"]*+)")?)',
}
_PART = re.compile(rf"\{{({'|'.join(_PARTS)})\}}")
_GROUP = re.compile(r"\\.|\[\^?\]?(?:[^\]\\]|\\.)*\]|(\(\?P<\w+>|\((?!\?))")


@cache
def expanded(pattern: str) -> str:
    return _PART.sub(lambda part: expanded(_PARTS[part[1]]), pattern)


def without_groups(pattern: str) -> str:
    return _GROUP.sub(lambda found: "(?:" if found[1] else found[0], pattern)
