"""Stages a plain-text log. Lines with no time of their own, such as a stack trace, belong to the entry above them."""

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.delimited import stage_lines
from evidence_svc.sources.files.line_formats import COLOUR, LOGFMT, LineFormat
from evidence_svc.sources.files.listing import File
from evidence_svc.sources.files.nested import flatten_records
from evidence_svc.sources.files.table import Staged
from evidence_svc.store.quoting import literal

# Container runtimes put a time before every line, also within a stack trace.
_STACK_LINE = r'^\s+(?:at \S|\.\.\. \d+ (?:more|common)|File ".*", line \d)|^\t|^Caused by: |^Traceback \(most recent'
_PAIR = r'([\w.@/-]+)=("(?:[^"\\]|\\.)*"|[^\s"]*)'
_SPENT_GROUPS = ("priority", "request")


def stage_plain_log(database: Database, staged: str, file: File, layout: LineFormat) -> Staged:
    stage_lines(database, staged, [file])
    _split_into_entries(database, file, layout)
    database.note([file.name], f"read as {layout.name}")
    if layout == LOGFMT:
        return _stage_logfmt(database, staged, file)
    cells = {name: name for name in layout.groups if name not in _SPENT_GROUPS} | layout.derived
    cells["message"] = f"concat_ws(chr(10), {cells['message']}, continuation)"
    columns = ", ".join(f"nullif({sql}, '') AS c{position}" for position, sql in enumerate(cells.values()))
    database.run(f"CREATE OR REPLACE TEMP TABLE {staged} AS SELECT ? AS file, {columns} FROM entries", file.name)
    _clear(database)
    return Staged(staged, [file.name], [(name,) for name in cells])


def _split_into_entries(database: Database, file: File, layout: LineFormat) -> None:
    """Make the view `entries`, with a column for each of the format's groups and one for the lines that follow."""
    groups = ", ".join(f'parts.{name} AS "{name}"' for name in layout.groups)
    # Where several programs write in turn, the entry above may be another's.
    has_one_writer = layout.multiline and not {"service", "pod"}.intersection(layout.groups)
    is_stack_line = f"regexp_matches(parts.message, {literal(_STACK_LINE)})" if has_one_writer else "false"
    plain = f"if(contains(line, chr(27)), regexp_replace(line, '{COLOUR}', '', 'g'), line)"
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE parsed AS
        SELECT position, {groups},
            CASE WHEN parts.{"message" if layout == LOGFMT else "time"} = '' THEN line
                WHEN {is_stack_line} THEN {"parts.message" if has_one_writer else "NULL"} END AS follower
        FROM (SELECT *, regexp_extract(line, {literal("^" + layout.pattern)}, {layout.groups}) AS parts
            FROM (SELECT rowid AS position, {plain} AS line FROM lines));
        DROP TABLE lines;
        CREATE OR REPLACE TEMP TABLE followers AS
        SELECT entry.position, string_agg(line.follower, chr(10) ORDER BY line.position) AS continuation,
            count(*) AS lines, arg_min(line.follower, line.position) AS first
        FROM (FROM parsed WHERE follower IS NOT NULL) line
        ASOF LEFT JOIN (SELECT position FROM parsed WHERE follower IS NULL AND {layout.multiline}) entry
            ON line.position > entry.position GROUP BY entry.position;
        CREATE OR REPLACE TEMP VIEW entries AS
        SELECT parsed.*, continuation FROM parsed LEFT JOIN followers USING (position) WHERE follower IS NULL"""
    )
    for lines, first in database.run("SELECT lines, first FROM followers WHERE position IS NULL"):
        database.count_broken(file.name, lines, f"not part of an entry, such as {database.example(first)}")


def _stage_logfmt(database: Database, staged: str, file: File) -> Staged:
    """Each line becomes a JSON object. One with no message is its own message."""
    value = """CASE WHEN pair.value ^@ '"' AND json_valid(pair.value) THEN pair.value
        ELSE to_json(trim(pair.value, '"'))::VARCHAR END"""
    member = f"""'"' || if(pair.key = 'message', 'msg', pair.key) || '":' || {value}"""
    database.run(
        f"""CREATE OR REPLACE TEMP TABLE records AS
        SELECT ? AS file, '{{' || concat_ws(',', array_to_string([{member} FOR pair IN pairs], ','),
            CASE WHEN NOT list_has_any([pair.key FOR pair IN pairs], ['msg', 'message'])
                THEN '"msg":' || to_json(message)::VARCHAR END,
            '"stacktrace":' || to_json(chr(10) || continuation)::VARCHAR) || '}}' AS record
        FROM (SELECT *, regexp_extract_all(message, {literal(_PAIR)}, ['key', 'value']) AS pairs FROM entries)""",
        file.name,
    )
    _clear(database)
    return flatten_records(database, staged, [file.name])


def _clear(database: Database) -> None:
    database.run("DROP VIEW entries; DROP TABLE parsed; DROP TABLE followers")
