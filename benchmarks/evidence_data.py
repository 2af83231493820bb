"""Writes CSV files of spans and logs from a made-up shop, in which one service turns slow."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

FIRST = datetime(2024, 3, 5, 13, 30, tzinfo=UTC)
START = FIRST + timedelta(minutes=30)
END = START + timedelta(minutes=10)
FAULTY = "stock"
FILES_OF_EACH_KIND = 8
BYTES_PER_REQUEST = 2400

# Each request makes these spans: number, parent, service, operation, then its offset and duration in milliseconds.
_STEPS = """(VALUES (0, NULL, 'web', 'GET /checkout', 0, 60), (1, 0, 'web', 'call cart', 2, 14),
    (2, 1, 'cart', 'GetCart', 3, 12), (3, 0, 'web', 'call orders', 18, 38), (4, 3, 'orders', 'PlaceOrder', 19, 36),
    (5, 4, 'orders', 'call stock', 21, 16), (6, 5, 'stock', 'Reserve', 22, 14), (7, 4, 'payment', 'Charge', 40, 12)
    ) steps(step, parent, service, operation, offset_ms, usual_ms)"""
_SPANS = """SELECT trace_id, span_id, left(md5(trace_id || parent), 16) AS parent_id, pod, operation,
    microseconds * 1000 AS start_time_unix_nano, duration_us, if(noise % 997 = 0, 'ERROR', 'OK') AS status FROM work"""
_LOGS = """SELECT strftime(make_timestamp(microseconds), '%Y-%m-%dT%H:%M:%S.%fZ') AS timestamp, pod,
    'node-' || step % 3 AS node, if(noise % 997 = 0, 'ERROR', 'INFO') AS level, trace_id, span_id,
    'worker-' || noise % 16 AS thread,
    CASE noise % 4
        WHEN 0 THEN format('{} finished for customer {} with {} items', operation, noise % 99991, noise % 9)
        WHEN 1 THEN format('cache lookup key=order:{} hit={} took {}us', left(span_id, 8), noise % 3 > 0, noise % 900)
        WHEN 2 THEN format('request "{}" from 10.0.{}.{} took {} bytes', operation, step, noise % 250, noise % 9000)
        ELSE format('pool has {} idle connections of 32, longest wait {} ms', noise % 31, noise % 41)
    END AS message FROM work"""


def write_logs(folder: Path, files: int, lines: int, layout: str) -> None:
    folder.mkdir(parents=True)
    for file in range(files):
        with (folder / f"service{file}x.log").open("w", encoding="utf-8") as log:
            for line in range(lines):
                time, said = (
                    FIRST + (END - FIRST) * line / lines,
                    f"served order {file * lines + line} in {line % 97} ms",
                )
                record = {"time": f"{time:%FT%T.%fZ}", "level": "info", "thread": line % 16, "msg": said}
                log.write(f"{time:%F %T,000} INFO [main] {said}\n" if layout == "text" else f"{json.dumps(record)}\n")


def write_telemetry(folder: Path, size: int) -> None:
    """The same files on every run, of about `size` bytes in all."""
    folder.mkdir(parents=True)
    requests = size // BYTES_PER_REQUEST
    first, start, end = (int(time.timestamp() * 10**6) for time in (FIRST, START, END))
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        for part in range(FILES_OF_EACH_KIND):
            database.execute(
                f"""CREATE OR REPLACE TABLE work AS
                SELECT md5(request::VARCHAR) AS trace_id, left(md5(trace_id || step), 16) AS span_id, step, parent,
                    operation, (hash(span_id) >> 8)::BIGINT AS noise,
                    service || '-7d9c6b5f4d-' || ['bx2kq', 'm7wzt'][1 + request % 2] AS pod,
                    {first} + request * {(end - first) // requests} + offset_ms * 1000 AS microseconds,
                    usual_ms * 1000 + noise % 900
                        + if(microseconds > {start} AND step IN (0, 3, 4, 5, 6), 200000, 0) AS duration_us
                FROM range(?, ?) requests(request), {_STEPS} ORDER BY request, step""",
                [requests * edge // FILES_OF_EACH_KIND for edge in (part, part + 1)],
            )
            for kind, query in (("spans", _SPANS), ("logs", _LOGS)):
                database.sql(query).write_csv(str(folder / f"{kind}-{part}.csv"))
