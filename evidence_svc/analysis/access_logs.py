"""Access-log lines summed up like spans, so that a proxy or an untraced service is measured as a traced one is."""

from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import SLICES
from evidence_svc.analysis.span_groups import Slice, SpanGroup
from evidence_svc.analysis.templates import route_sql
from evidence_svc.store.telemetry import Telemetry

STATUS_SQL = """try(try_cast(attributes ->> '$."http.response.status_code"' AS INT))"""
_HOUSEKEEPING = "/(metrics|health.*|ready.*|live.*|ping|.*_status)"


def access_groups(telemetry: Telemetry) -> list[SpanGroup]:
    """A group's `peer` is the upstream that the lines name. Its times are 0 where they give none."""
    time = clock(telemetry)
    rows = telemetry.rows(f"""
        WITH lines AS (
            SELECT component, {route_sql('''attributes ->> '$."url.path"' ''')} AS route, {STATUS_SQL} AS code,
                   attributes ->> 'upstream' AS upstream, try_cast(attributes ->> 'duration_ms' AS DOUBLE) AS ms,
                   {time.slice_sql("time")} AS slice, time, message
            FROM logs WHERE contains(attributes, 'http.response.status_code') AND component IS NOT NULL),
        slices AS (
            SELECT component, route, upstream, if(code >= 400, code, NULL) AS status, slice,
                   min(if(code >= 400, left(message, 300), NULL)) AS quote,
                   [count(*), {time.seconds_sql("min(time)")}, coalesce(median(ms), 0)] AS figures
            FROM lines WHERE slice < {SLICES} AND code IS NOT NULL
                         AND NOT regexp_full_match(coalesce(route, ''), '{_HOUSEKEEPING}') GROUP BY ALL)
        SELECT component, route, upstream, status, arg_max(quote, slice), list(slice ORDER BY slice),
               list(figures ORDER BY slice)
        FROM slices GROUP BY ALL ORDER BY ALL""")
    return [
        SpanGroup(
            component,
            route or "",
            "entry",
            {
                index: Slice(int(count), first, ms, 0.0)
                for index, (count, first, ms) in zip(slices, figures, strict=True)
            },
            peer=upstream,
            route=route,
            status=status,
            error=(status or 0) >= 500,
            statement=quote,
        )
        for component, route, upstream, status, quote, slices, figures in rows
    ]
