"""Prices whole cases under each protocol. Run from the project's root: python -m benchmarks.cost"""

import argparse
import asyncio
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer

from benchmarks.cost import tables
from benchmarks.cost.caches import Measure
from benchmarks.cost.cases import BASELINE, LEAN, POLICIES, record_incidents, record_script
from benchmarks.cost.recording import Recording, read_recording
from benchmarks.cost.script import Script
from rootward.errors import RootwardError
from rootward_app.evaluation.scoring import read_labels

LENGTHS = (10, 20, 40)
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cost", description=__doc__)
    parser.add_argument("incidents", type=Path, nargs="?", default=Path("examples/shop"), help="a folder of incidents")
    parser.add_argument("--recordings", type=Path, metavar="DIR", help="keep the packages here, and reuse those it has")
    parser.add_argument("--tokenizer", default=TOKENIZER, help="a Hugging Face model's name, or a tokenizer.json")
    given = parser.parse_args()
    incidents = sorted(path.parent.resolve() for path in given.incidents.glob("*/incident.toml"))
    if not incidents:
        sys.exit(f"No folder in {given.incidents} has an incident.toml.")
    measure = _token_counter(given.tokenizer)
    print(f"Computed from recorded prompts and list prices, not billed. Tokens are those of {given.tokenizer}.")
    print("Costs are for one whole case; in brackets, the ratio to protocol 0.")
    with TemporaryDirectory() as scratch:
        folder = (given.recordings or Path(scratch)).resolve()
        try:
            _compare_scripts(folder / "script", measure)
            _compare_incidents(incidents, folder / "incidents", measure)
        except (RootwardError, RuntimeError) as error:
            sys.exit(str(error))


def _token_counter(name: str) -> Measure:
    try:
        tokenizer = (Tokenizer.from_file if Path(name).is_file() else Tokenizer.from_pretrained)(name).compile()
    except Exception as error:  # noqa: BLE001 - the library and the hub's client share no narrower type.
        sys.exit(f"The tokenizer {name} cannot be loaded: {error}\nWith no network, pass --tokenizer tokenizer.json.")
    return cache(lambda text: len(tokenizer.encode(text, add_special_tokens=False)))


def _compare_scripts(folder: Path, measure: Measure) -> None:
    def played(script: Script, variants: Iterable[str]) -> dict[str, dict[str, Recording]]:
        paths = {name: asyncio.run(record_script(replace(script), name, folder)) for name in variants}
        return {name: {script.name: read_recording(path)} for name, path in paths.items()}

    for queries in LENGTHS:
        runs = played(Script(queries), POLICIES)
        _show(f"The script, {queries} queries", tables.costs(runs, measure))
    _show("The same, by role", tables.roles(runs, measure))
    pair = {name: runs[name] for name in (BASELINE, LEAN)}
    _show("The same, against an append-only loop", tables.against_the_loop(pair))
    copying = pair | played(Script(queries, copies_findings=True), [BASELINE])
    _show("The same, if protocol 0 copied out every finding that it keeps", tables.costs(copying, measure))
    sparse = played(Script(queries, results_per_finding=4), pair)
    _show("The same, with a finding for one result in four", tables.costs(sparse, measure))
    _show("That, against an append-only loop", tables.against_the_loop(sparse))


def _compare_incidents(incidents: list[Path], folder: Path, measure: Measure) -> None:
    packages = asyncio.run(record_incidents(incidents, folder))
    runs = {name: {each: read_recording(path) for each, path in paths.items()} for name, paths in packages.items()}
    _show(f"{len(incidents)} incidents, with the built-in analyst", tables.costs(runs, measure))
    if len(incidents) > 1:
        _show("The same, each just after another", tables.warm(runs, measure))
    _show("Their accuracy", tables.accuracy(runs, read_labels(incidents[0].parent)))
    _show("Their cost by role", tables.roles(runs, measure))


def _show(title: str, table: str) -> None:
    print(f"\n## {title}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
