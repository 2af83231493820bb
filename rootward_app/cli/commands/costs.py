"""`rootward costs`."""

import re
from collections import defaultdict
from datetime import date
from typing import Annotated

from typer import Option

from rootward.client import GatewayClient
from rootward.errors import CallerError
from rootward.gateway.v1.gateway_pb2 import Dimension, GetUsageRequest, GetUsageResponse, UsageGroup
from rootward.report import phrases
from rootward.usage import exact, total
from rootward_app.cli import options
from rootward_app.cli.location import Location
from rootward_app.report.output import print_json, print_note, print_text
from rootward_app.report.terminal import print_table

DIMENSIONS = {name.removeprefix("DIMENSION_").lower(): value for name, value in Dimension.items() if value}
# The scheduler's purpose is the protocol and the role.
DIMENSIONS["role"] = DIMENSIONS["purpose"]
PROTOCOL = re.compile(r"^protocol-\d+/")
FIGURES = ("Calls", "Attempts", "Input", "Cached", "Output", "Cache saved", "Model saved", "Cost")


async def costs(
    by: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help=f"Group by any of {', '.join(DIMENSIONS)}. Without it, day,model."),
    ] = None,
    since: Annotated[str, Option(metavar="YYYY-MM-DD", help="The first day, in UTC.")] = "",
    until: Annotated[str, Option(metavar="YYYY-MM-DD", help="The last day, included.")] = "",
    tenant: Annotated[str, Option(metavar="NAME", help="Only this tenant.")] = "",
    scope: Annotated[str, Option("--scope", metavar="SCOPE", help="Only this scope, such as a case's ID.")] = "",
    *,
    location: Location,
    as_json: options.AsJson = False,
) -> None:
    """Sum what model calls cost, from the gateway's ledger."""
    words = [word.strip().lower() for word in ",".join(by or ["day,model"]).split(",")]
    if unknown := [word for word in words if word not in DIMENSIONS]:
        raise CallerError(f"--by takes {', '.join(DIMENSIONS)}, not {unknown[0]!r}.")
    words = list({DIMENSIONS[word]: word for word in words}.values())
    _check_days(since, until)
    request = GetUsageRequest(
        tenant=tenant, scope=scope, first_day=since, last_day=until, group_by=[DIMENSIONS[word] for word in words]
    )
    async with location.gateway() as (address, credentials), GatewayClient(address, credentials) as client:
        usage = await client.usage(request)
    if "role" in words:
        _merge_protocols(usage, words.index("role"))
    if as_json:
        print_json(usage)
        return
    if not usage.total.attempts:
        print_text(f"No {'such ' if since or until or tenant or scope else ''}model calls in {location}.")
        return
    rows = [[*group.keys, *_figures(group)] for group in usage.groups]
    rows.append(["Total", *[""] * (len(words) - 1), *_figures(usage.total)])
    heads = [*map(str.capitalize, words), *FIGURES]
    if not usage.total.usage.model_savings_usd:
        for row in (heads, *rows):
            del row[-2]
    print_table(heads, rows, numeric_from=len(words))
    if usage.total.usage.estimated:
        print_text("~ marks token counts that include estimates.")
    if usage.truncated:
        print_note(f"Only the first {len(usage.groups):,} groups are listed; the total covers all.")


def _check_days(since: str, until: str) -> None:
    for flag, day in (("--since", since), ("--until", until)):
        try:
            is_valid = not day or date.fromisoformat(day).isoformat() == day
        except ValueError:
            is_valid = False
        if not is_valid:
            raise CallerError(f"{flag} must be a date such as 2026-01-31, not {day!r}.")
    if until and until < since:
        raise CallerError("--until must not be before --since.")


def _merge_protocols(usage: GetUsageResponse, column: int) -> None:
    """Turn the purposes in this column into roles, each with one group whatever its protocol."""
    alike: defaultdict[tuple[str, ...], list[UsageGroup]] = defaultdict(list)
    for group in usage.groups:
        group.keys[column] = PROTOCOL.sub("", group.keys[column])
        alike[tuple(group.keys)].append(group)
    merged = [
        UsageGroup(
            keys=keys,
            usage=total(group.usage for group in groups),
            attempts=sum(group.attempts for group in groups),
            cache_savings_usd=float(sum(exact(group.cache_savings_usd) for group in groups)),
        )
        for keys, groups in sorted(alike.items())
    ]
    del usage.groups[:]
    usage.groups.extend(merged)


def _figures(group: UsageGroup) -> list[str]:
    usage = group.usage
    tokens = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens)
    return [
        f"{usage.calls:,}",
        f"{group.attempts:,}",
        *(f"{'~' if usage.estimated and count else ''}{count:,}" for count in tokens),
        *(
            f"{'-' if saved < 0 else ''}{phrases.dollars(abs(saved))}"
            for saved in (group.cache_savings_usd, usage.model_savings_usd)
        ),
        phrases.money(usage),
    ]
