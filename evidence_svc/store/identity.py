"""Gives one thing one name across files and sources, keeps its other spellings, and says what kind of thing it is."""

import re
from collections import Counter, defaultdict

from duckdb import DuckDBPyConnection

from evidence_svc.store.products import Product, product_called, product_measured_by

COMPONENT_COLUMNS = [
    ("spans", "component"),
    ("metrics", "component"),
    ("logs", "component"),
    ("metrics", "peer"),
    ("edges", "caller"),
    ("edges", "callee"),
    ("placement", "component"),
    ("placement", "host"),
    ("logs", "host"),
    ("components", "component"),
]
_ENDING = re.compile(r"[-_.](exporter|metrics|slow|audit|general|stderr|stdout)$", re.IGNORECASE)
_OF_METRICS = re.compile(r"[-_.](exporter|metrics)$", re.IGNORECASE)
_MACHINE = r"regexp_replace({}, ':\d+$', '')"


def spellings(connection: DuckDBPyConnection) -> list[tuple[str, str, str]]:
    """Each name in use with its table and column, most trusted first."""
    names = " UNION ALL ".join(
        f"SELECT {trust} AS trust, {column} AS name, count(*) AS uses FROM {table} GROUP BY ALL"
        for trust, (table, column) in enumerate(COMPONENT_COLUMNS)
    )
    found = connection.execute(f"SELECT name, trust FROM ({names}) WHERE name NOT NULL ORDER BY trust, uses DESC, name")
    return [(name, *COMPONENT_COLUMNS[trust]) for name, trust in found.fetchall()]


def identify(connection: DuckDBPyConnection) -> None:
    products = _products_by_metrics(connection)
    _name_hosts(connection, [name for name, product in products.items() if product.kind == "host"])
    products = {name: product for name, product in products.items() if product.kind != "host"}
    used = spellings(connection)
    products = {name: product for name, _, _ in used if (product := products.get(name) or product_called(name))}
    merged = _plain_spellings(used) | _product_spellings(used, products)
    for name, table, column in used:
        if merged[name] != name:
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [merged[name], name])
    for name, usual in merged.items():
        if name != usual:
            connection.execute("INSERT INTO aliases VALUES (?, ?)", [name, usual])
    for name, product in {merged[name]: product for name, product in products.items()}.items():
        connection.execute("INSERT INTO components VALUES (?, ?)", [name, product.kind])
        connection.execute("INSERT INTO products VALUES (?, ?)", [name, product.name])


def _products_by_metrics(connection: DuckDBPyConnection) -> dict[str, Product]:
    """An exporter's metrics say what it watches. A service with a few metrics of its Redis client is no Redis."""
    counts: defaultdict[str, Counter[Product | None]] = defaultdict(Counter)
    for component, metric in connection.execute(
        """SELECT DISTINCT component, split_part(metric, '{', 1) FROM metrics
        WHERE component NOT IN (SELECT component FROM spans WHERE component NOT NULL)
          AND NOT regexp_matches(metric, '^(go|process|promhttp|scrape|python)_|^up$') ORDER BY ALL"""
    ).fetchall():
        counts[component][product_measured_by(metric)] += 1
    return {name: product for name, count in counts.items() if (product := count.most_common(1)[0][0])}


def _name_hosts(connection: DuckDBPyConnection, jobs: list[str]) -> None:
    """A job of host metrics is as many hosts as it has targets, and what is scraped at their addresses runs there."""
    if not jobs:
        return
    address = _MACHINE.format("coalesce(instance, component)")
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE machines AS
        SELECT DISTINCT component AS job, instance AS target, {address} AS address,
               if(address IN ('localhost', '127.0.0.1'), component, address) AS host
        FROM metrics WHERE list_contains(?, component)""",
        [jobs],
    )
    connection.execute(
        f"""UPDATE metrics SET component = host FROM machines
        WHERE component = job AND instance IS NOT DISTINCT FROM target;
        INSERT INTO components SELECT DISTINCT host, 'host' FROM machines;
        CREATE OR REPLACE TEMP TABLE scraped AS SELECT DISTINCT component, instance, host
        FROM metrics JOIN machines ON {_MACHINE.format("instance")} = address
        WHERE component NOT IN (SELECT host FROM machines);
        DELETE FROM placement WHERE component IN (SELECT component FROM scraped);
        INSERT INTO placement FROM scraped"""
    )


def _plain_spellings(used: list[tuple[str, str, str]]) -> dict[str, str]:
    """Letter case tells no two things apart, and `x-exporter` is `x` where there is an `x`."""
    usual: dict[str, str] = {}
    for name, _, _ in used:
        usual.setdefault(name.casefold(), name)
    # What has spans is a service of its own, and so is a measured `x-audit`.
    own = {name for name, table, _ in used if table == "spans" or (table == "metrics" and not _OF_METRICS.search(name))}
    stems = {name: name if name in own else _ENDING.sub("", name) for name, _, _ in used}
    return {name: usual.get(stem.casefold()) or usual[name.casefold()] for name, stem in stems.items()}


def _product_spellings(used: list[tuple[str, str, str]], products: dict[str, Product]) -> dict[str, str]:
    """Join the names of one product, unless the data shows that several of it run."""
    groups: defaultdict[Product, list[str]] = defaultdict(list)
    for name, product in products.items():
        groups[product].append(name)
    measured = {name for name, table, column in used if (table, column) == ("metrics", "component")}
    merged: dict[str, str] = {}
    for names in groups.values():
        numbers = {tuple(re.findall(r"\d+", name)) for name in names} - {()}
        if len({name.casefold() for name in measured.intersection(names)}) <= 1 and len(numbers) <= 1:
            merged |= dict.fromkeys(names, _ENDING.sub("", names[0]))
    return merged
