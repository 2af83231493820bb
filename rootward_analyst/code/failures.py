"""Whether a test run shows the failure that was reported, whichever test runner printed it.

A failure is what went wrong (an exception with its message, or the values expected and found) and in which tests.
"""

import re
from dataclasses import dataclass

MAX_LINE_CHARACTERS = 400
# Source code that a traceback quotes. It is the same whatever went wrong in it.
_QUOTED_CODE = re.compile(r'^ *File ".*, line \d+.*\n {4}.*|^ *> .*|^ *\d+ \|.*', re.MULTILINE)
_COLOUR = re.compile(r"(?:\x1b|\\x1b)\[[\d;]*m")
# What differs from one run or revision to the next, though the failure is the same.
_VOLATILE = re.compile(
    r"""
      \d{4}-\d\d-\d\d\S* | \b\d\d:\d\d:\d\d\S*              # dates and times
    | \b\d+(?:\.\d+)?\ ?(?:[nµum]?s|sec\w*)\b               # durations
    | \b0x[0-9a-f]{6,} | @[0-9a-f]{5,} | \b[0-9a-f]{8}[0-9a-f-]*\b | :\d{4,5}\b   # addresses, IDs, ports
    | (?<![\w.~-])[\w.~-]*(?:[/\\][\w.@~-]+)+(?::\d+)*      # paths
    | \b[\w-]+\.[a-z]{1,5}(?::\d+|\(\d+,\d+\))+ | \bline\ \d+   # places in a file
    """,
    re.VERBOSE | re.IGNORECASE,
)
# The message starts at the match. What stands before it is a log's prefix or the test's name.
_EXCEPTION = re.compile(
    r"\b\w+(?:Error|Exception|Failure)(?::|\s*$|\ \[)"
    r"|\b(?:panic|fatal error):|\b[Aa]ssertion\b.*failed|Segmentation fault"
)
_VALUES = re.compile(
    r"^E {2,}|\b(?:expected|want(?:ed)?|got|actual|received)(?::|\ (?![=+!<>-]=?\ ))"
    r"|^\s*(?:left|right):|_test\.go:\d+: ",
    re.IGNORECASE,
)
_TROUBLE = re.compile(r"\b(?:error|fail|fatal|panic|abort)|\bnot ok\b|[✕✗✖●]", re.IGNORECASE)
_TEST_NAME = re.compile(
    r"^test (\S+) \.\.\. FAILED|--- FAIL: (\S+)|(?:[✕✗✖●]|\bnot ok \d+(?: -)?) +(.+)"
    r"|\b(test_\w+|test[A-Z]\w*|\w+_test)\b(?![./]\w)"
)
_WORD = re.compile(r"-?\d+(?:\.\d+)?|\w+")
# A line of these words alone ends every failing run.
_SUMMARY = frozenset(
    """a and assertions cancelled code command completed during e elapsed err error errors examples exit exited fail
    failed failing failure failures fatal filtered finished ignored in lib make measured npm ok out pass passed passing
    process rerun result run runs skipped status suite suites test tests time to total warning warnings with""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Failure:
    # By its words alone, each line as it was printed.
    messages: dict[str, str]
    tests: frozenset[str]

    def __bool__(self) -> bool:
        return bool(self.messages or self.tests)

    @property
    def headline(self) -> str:
        return next(iter(self.messages.values()), f"✕ {min(self.tests).strip()}" if self.tests else "")

    def shows_in(self, output: str) -> bool:
        """Other tests may fail as well. But one of these must, and most of what was said must be said again."""
        if not self:  # A run that fails without a word is unlike one that says why.
            return not failure_in(output)
        lines = _lines(output)
        said = "".join(map(_words, lines))
        again = sum(message in said for message in self.messages)
        failing = _failing_tests(lines)
        if self.tests and not self.tests & failing and (failing or not self.messages):
            return False
        return not self.messages or again > len(self.messages) * 2 / 3


def failure_in(output: str, title: str = "") -> Failure:
    """If the title names some of the failing tests, the incident is about those."""
    lines = _lines(output)
    precise = [
        line[found.start() :] if (found := _EXCEPTION.search(line)) else line
        for line in lines
        if _EXCEPTION.search(line) or _VALUES.search(line)
    ]
    vague = [line for line in lines if _TROUBLE.search(line) and not _TEST_NAME.search(line)]
    tests = _failing_tests(lines)
    return Failure(
        _messages(precise) or _messages(vague), frozenset({name for name in tests if name in _words(title)} or tests)
    )


def failure_headed(headline: str) -> Failure:
    """Return as much of a failure as its headline keeps."""
    return failure_in(headline) or Failure(_messages([headline]), frozenset())


def _lines(output: str) -> list[str]:
    text = "\n".join(line[:MAX_LINE_CHARACTERS].rstrip() for line in _COLOUR.sub("", output).splitlines())
    return _QUOTED_CODE.sub("", text).splitlines()


def _failing_tests(lines: list[str]) -> set[str]:
    found = (name for line in lines if _TROUBLE.search(line) for name in _TEST_NAME.finditer(line))
    return {words for name in found if _says_something(words := _words("".join(name.groups(""))))}


def _messages(lines: list[str]) -> dict[str, str]:
    # A line that the runner cut short ends in a part of a word.
    texts = (re.sub(r"^E {2,}|\S*\.\.\.$", "", line).strip() for line in lines)
    by_words = {_words(text): text for text in texts}
    return {words: text for words, text in by_words.items() if _says_something(words)}


def _says_something(words: str) -> bool:
    return any(word not in _SUMMARY and not word.lstrip("-").isdigit() for word in words.split())


def _words(line: str) -> str:
    """Between spaces, so that one is found in another only word for word."""
    return f" {' '.join(_WORD.findall(_VOLATILE.sub(' ', line).lower()))} "
