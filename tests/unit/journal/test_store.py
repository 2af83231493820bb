"""The same tests on SQLite and PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from rootward.binding import text_hash
from rootward.common.v1.policy_pb2 import Policy
from rootward.errors import LimitError
from rootward.investigation.v1.case_pb2 import CASE_STATE_CANCELLED, CASE_STATE_FRAMING, CASE_STATE_PAUSED
from rootward.journal.v1.event_pb2 import CaseCancelled, CaseCreated, CasePaused, CaseResumed, Event
from scheduler_svc.api.policy import filled_in
from scheduler_svc.journal.cases import now
from scheduler_svc.journal.store import ConflictError, NoSuchCaseError, Store
from scheduler_svc.journal.tables import open_journal
from scheduler_svc.journal.work_queue import CaseKey, WorkQueue

PAUSE, RESUME, CANCEL = (
    {"case_paused": CasePaused()},
    {"case_resumed": CaseResumed()},
    {"case_cancelled": CaseCancelled()},
)


@pytest.fixture
def database(database_url):
    engine = open_journal(database_url)
    yield engine
    engine.dispose()


@pytest.fixture
def store(database):
    return Store(database, "acme")


def first(case_id, request_id=""):
    created = CaseCreated(case_id=case_id, policy=filled_in(Policy()))
    return Event(sequence=1, time=now(), case_created=created, request_id=request_id)


def add(store, state, kind, texts=(), most_running=None):
    return store.append(state, [Event(sequence=state.sequence + 1, time=now(), **kind)], texts, most_running)


def attempts(work, times):
    with ThreadPoolExecutor(times) as pool:
        return [future.exception() for future in [pool.submit(work, number) for number in range(times)]]


def test_a_case_loads_as_it_was_written(store):
    created = store.create(first("a"))
    paused = add(store, created, PAUSE)
    assert store.load("a") == store.load("a", known=created) == paused


def test_only_one_of_many_workers_wins_a_step_and_the_others_leave_nothing(store):
    state = store.create(first("a"))
    errors = attempts(lambda number: add(store, state, PAUSE, [f"text {number}"]), 8)
    assert sorted(type(error).__name__ for error in errors) == ["ConflictError"] * 7 + ["NoneType"]
    with pytest.raises(NoSuchCaseError):
        store.text("a", text_hash(f"text {next(n for n, error in enumerate(errors) if error)}"))
    assert store.load("a").sequence == 2


def test_any_text_is_stored_once_and_comes_back_whole(store, database):
    odd = "NUL \0, ünïcode 😀, 'quotes'; DROP TABLE journal_texts; %s"
    add(store, add(store, store.create(first("a", request_id=odd)), PAUSE, [odd, odd]), RESUME, [odd])
    assert store.text("a", text_hash(odd)) == odd
    assert store.case_of_request(odd) == "a"
    with database.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM journal_texts")) == 1


@pytest.mark.parametrize("case_id", ["", "nobody", "a\0", "a" * 10_000])
def test_an_unknown_case_is_not_found(store, case_id):
    with pytest.raises(NoSuchCaseError):
        store.load(case_id)


def test_tenants_can_use_the_same_ids_and_see_nothing_of_each_other(store, database):
    other = Store(database, "globex")
    add(store, store.create(first("a", request_id="r")), PAUSE, ["secret"])
    assert (other.page([], None, 10), other.case_of_request("r")) == ([], None)
    theirs = other.create(first("a", request_id="r"))
    with pytest.raises(NoSuchCaseError):
        other.text("a", text_hash("secret"))
    other.delete(theirs)
    assert store.load("a").sequence == 2


def test_pages_are_newest_first_and_filter_by_state(store):
    for name, kind in zip("abcde", (PAUSE, CANCEL, None, PAUSE, CANCEL), strict=True):
        state = store.create(first(name))
        if kind:
            add(store, state, kind)
    page = store.page([CASE_STATE_PAUSED, CASE_STATE_CANCELLED], None, 3)
    assert [case_id for _, case_id in page] == ["e", "d", "b"]
    assert [case_id for _, case_id in store.page([], page[1][0], 10)] == ["c", "b", "a"]
    assert [case_id for _, case_id in store.page([CASE_STATE_FRAMING], None, 10)] == ["c"]


def test_deleting_leaves_no_row_and_a_stale_copy_cannot_bring_the_case_back(store, database):
    state = add(store, store.create(first("a")), CANCEL, ["evidence"])
    store.delete(state)
    with pytest.raises(NoSuchCaseError):
        store.load("a", known=state)
    with pytest.raises(ConflictError):
        add(store, state, PAUSE)
    with database.connect() as connection:
        for table in ("journal_cases", "journal_events", "journal_texts"):
            assert connection.scalar(text(f"SELECT count(*) FROM {table}")) == 0


def test_the_limit_on_running_cases_holds_in_a_race(store, database):
    errors = attempts(lambda number: store.create(first(f"c{number}"), most_running=3), 8)
    assert sum(error is None for error in errors) == 3
    assert {type(error) for error in errors if error} == {LimitError}
    Store(database, "globex").create(first("theirs"), most_running=3)
    add(store, store.load(f"c{errors.index(None)}"), CANCEL, most_running=1)
    store.create(first("one-more"), most_running=3)


def test_a_due_case_goes_to_one_worker_until_its_lease_ends(store, database):
    store.create(first("a"))
    add(store, store.create(first("at-rest")), CANCEL)
    key, ours, theirs = CaseKey("acme", "a"), WorkQueue(database, 60), WorkQueue(database, 0)
    assert theirs.take_due(overdue=time.time()) == []
    assert (ours.take_due(), theirs.take_due(), ours.renew([key])) == ([key], [], [key])
    ours.release(key)
    assert theirs.take_due() == [key]
    assert ours.take_due() == [key]
    assert theirs.renew([key]) == []


def test_an_imported_case_is_not_due_until_it_is_started(store, database):
    event, queue = first("a"), WorkQueue(database, 60)
    state = Store(database, "elsewhere").create(event)
    queue.take_due()
    store.import_case(state, [event], [])
    assert queue.take_due() == []
    store.start(state)
    assert queue.take_due() == [CaseKey("acme", "a")]


def test_only_ended_cases_can_expire(store, database):
    add(store, store.create(first("ended")), CANCEL)
    add(store, store.create(first("paused")), PAUSE)
    queue = WorkQueue(database, 0)
    assert queue.ended_before(time.time() - 60) == []
    assert queue.ended_before(time.time() + 60) == [CaseKey("acme", "ended")]
