"""The search index, on SQLite and PostgreSQL."""

import random

import pytest
from sqlalchemy import text

from rootward.common.v1.answer_pb2 import Diagnosis, Suspect
from rootward.investigation.v1.case_pb2 import CASE_STATE_CANCELLED
from rootward.journal.v1.event_pb2 import CaseClosed, CaseConcluded
from scheduler_svc.journal import search
from scheduler_svc.journal.search import Search
from scheduler_svc.journal.store import Store, index_older_cases
from scheduler_svc.journal.tables import open_journal
from scheduler_svc.journal.terms import exact, words_in
from tests.unit.journal.test_store import CANCEL, add, first


@pytest.fixture
def database(database_url):
    engine = open_journal(database_url)
    yield engine
    engine.dispose()


def created(store, case_id, title, start=0):
    event = first(case_id)
    event.case_created.incident.title = title
    event.case_created.incident.start.seconds = start
    return store.create(event)


def found(store, words="", component=""):
    terms = words_in(words) | ({exact("component", component)} if component else set())
    return [case_id for _, case_id in store.search(Search(terms), None, 100)]


def test_a_case_is_found_by_its_verdict_then_by_its_correction_and_never_by_another_tenant(database):
    store = Store(database, "acme")
    state = created(store, "a", "Checkout time-outs in Zürich \0 100%")
    verdict = Diagnosis(root_cause="The pool is full.", suspects=[Suspect(component="orders-db")])
    state = add(store, state, {"case_concluded": CaseConcluded(diagnosis=verdict)})
    assert found(store, "ZÜRICH pools checkouts", "Orders-DB") == ["a"]
    assert found(store, "checkout cache") == found(store, component="orders") == []
    state = add(store, state, {"case_closed": CaseClosed(component="balancer", note="A stale route.")})
    assert (found(store, "stale", "balancer"), found(store, component="orders-db")) == (["a"], [])
    assert found(Store(database, "globex"), "checkout") == []
    store.delete(state)
    with database.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM journal_terms")) == 0


@pytest.mark.parametrize("few", [4, 1000])
def test_pages_hold_exactly_the_cases_that_meet_every_condition(database, monkeypatch, few):
    monkeypatch.setattr(search, "FEW", few)
    store, dice, cases = Store(database, "acme"), random.Random(1), []
    for number in range(30):
        words, start, is_cancelled = set(dice.sample("wxyz", 3)), dice.randrange(100), dice.random() < 0.5
        state = created(store, f"c{number}", " ".join(words), start)
        if is_cancelled:
            add(store, state, CANCEL)
        cases.insert(0, (state.id, words, start, is_cancelled))
    for _ in range(20):
        wanted, since, cancelled = dice.sample("wxyz", dice.randrange(3)), dice.randrange(50), dice.random() < 0.5
        query, pages = Search(wanted, [CASE_STATE_CANCELLED] * cancelled, (since, since + 50)), []
        while page := store.search(query, pages[-1][0] if pages else None, 4):
            pages += page
        assert [case_id for _, case_id in pages] == [
            case_id
            for case_id, words, start, is_cancelled in cases
            if words >= set(wanted) and since <= start < since + 50 and is_cancelled >= cancelled
        ]


def test_cases_from_before_the_index_are_added_to_it(database):
    store = Store(database, "acme")
    created(store, "a", "Slow orders")
    with database.begin() as connection:
        connection.execute(text("DELETE FROM journal_terms"))
        connection.execute(text("UPDATE journal_cases SET began = NULL"))
    assert found(store, "order") == []
    index_older_cases(database)
    assert found(store, "order") == ["a"]
