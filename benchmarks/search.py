"""How long a search takes among 10,000 and among 100,000 cases: the best of 21, side by side.

    python -m benchmarks.search [--postgres URL_FOR_10000 URL_FOR_100000]

Only the index's rows are written, since a search reads no others. Words follow Zipf's law; a case begins every minute.
"""

import argparse
import random
import time
from itertools import accumulate
from tempfile import TemporaryDirectory

from sqlalchemy import insert

from rootward.investigation.v1.case_pb2 import CASE_STATE_CLOSED, CASE_STATE_NEEDS_REVIEW
from scheduler_svc.journal.search import Search
from scheduler_svc.journal.store import Store
from scheduler_svc.journal.tables import CaseRow, TermRow, open_journal
from scheduler_svc.journal.terms import exact

SIZES = (10_000, 100_000)
WORDS = [f"w{rank}" for rank in range(1, 20_001)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SEARCHES = {
    "a common word": Search(["w1"]),
    "a word of one case": Search(["c7"]),
    "a word of no case": Search(["absent"]),
    "two common words": Search(["w2", "w5"]),
    "a common and a rare word": Search(["w1", "w5000"]),
    "two words that seldom meet": Search(["w100", "w101"]),
    "a component and a state": Search([exact("component", "part-3")], [CASE_STATE_NEEDS_REVIEW]),
    "an old hour": Search(period=(60_000, 63_600)),
    "a word in an old day": Search(["w1"], period=(60_000, 146_400)),
}


def filled(url: str, size: int) -> Store:
    engine, dice = open_journal(url), random.Random(1)
    with engine.begin() as connection:
        for first in range(1, size, 1000):
            cases, terms = [], []
            for number in range(first, first + 1000):
                state, key = (
                    CASE_STATE_NEEDS_REVIEW if dice.random() < 0.2 else CASE_STATE_CLOSED,
                    {"tenant": "t", "number": number},
                )
                cases.append(
                    key | {"id": f"c{number}", "status": state, "sequence": 1, "updated": 0, "began": number * 60}
                )
                own = {f"c{number}", exact("component", f"part-{dice.randrange(30)}")}
                terms += [key | {"term": term} for term in own.union(dice.choices(WORDS, cum_weights=WEIGHTS, k=20))]
            connection.execute(insert(CaseRow), cases)
            connection.execute(insert(TermRow), terms)
        if engine.dialect.name == "postgresql":  # As its autovacuum soon would.
            connection.exec_driver_sql("ANALYZE")
    return Store(engine, "t")


def milliseconds(store: Store, search: Search) -> float:
    started = time.perf_counter()
    store.search(search, None, 21)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--postgres", nargs=2, metavar="URL", help="two empty databases")
    with TemporaryDirectory() as scratch:
        urls = parser.parse_args().postgres or [f"sqlite:///{scratch}/{size}.db" for size in SIZES]
        stores = list(map(filled, urls, SIZES))
        for name, search in SEARCHES.items():
            rounds = [[milliseconds(store, search) for store in stores] for _ in range(21)]
            small, large = map(min, zip(*rounds, strict=True))
            print(f"{name:<28}{small:7.1f} ms{large:7.1f} ms{large / small:6.1f}x")


if __name__ == "__main__":
    main()
