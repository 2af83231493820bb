import json

import pytest

from evidence_svc.sources.files import masking
from evidence_svc.sources.files.runbooks import MAX_GUIDANCE_CHARACTERS
from rootward.redaction import Redactor
from tests.support.folders import T, loaded, opened

METRICS = f"time,web-cpu\n{T},1\n"
SECRET = "made-up-7Qx91LmZ"
MASK = Redactor().text(f"token={SECRET}").removeprefix("token=")


def everything_in(telemetry):
    return str([telemetry.rows(f"FROM {table}") for (table,) in telemetry.rows("SHOW TABLES")])


def test_runbooks_are_guidance_and_in_no_table(tmp_path):
    runbooks = dict.fromkeys(["Runbooks/pool.csv", "web-runbook.md", "howto.txt"], f"Restart it. token={SECRET}")
    files = runbooks | {"runbook-service.csv": METRICS}
    source = opened(tmp_path, files, {"match": "howto.txt", "kind": "runbook"})
    assert source.guidance().count(f"Restart it. token={MASK}") == 3
    assert {report.name for report in source.inspect().reports if report.kind == "runbook"} == set(runbooks)
    shown = everything_in(source.subject) + source.overview().text + str([tool.description for tool in source.tools()])
    assert not any(text in shown for text in ["Restart", *runbooks])


def test_a_long_runbook_leaves_room_for_the_others(tmp_path):
    guidance = opened(tmp_path, {"m.csv": METRICS, "runbooks/a": "long " * 9000, "runbooks/b": "short"}).guidance()
    assert len(guidance) <= MAX_GUIDANCE_CHARACTERS
    assert guidance.endswith("[The rest is left out.]\n\nRunbook runbooks/b:\nshort")


LEAKS = {
    "message": {"l.csv": f"time,message\n{T},fine\n{T},sent token={SECRET}\n{T},bad token: expired\n"},
    "extra column": {"l.csv": f"time,message,password\n{T},fine,{SECRET}\n"},
    "escaped in an envelope": {"l.jsonl": json.dumps({"time": T, "log": f'{{"msg": "token\\u003d{SECRET}"}}'})},
    "stack trace": {"web.log": f"{T} failed\n  at db://app:{SECRET}@db\n"},
    "template": {"l.jsonl": json.dumps({"@t": T, "@mt": "Signed in with {Password}", "Password": SECRET})},
    "words after a pair": {"web.log": f"ts={T} level=info msg=sent authorization=Bearer {SECRET}\n"},
    "record with no message": {"deploy.jsonl": json.dumps({"time": T, "version": "2", "token": SECRET})},
    "a repeated cell": {"l.csv": "time,level,message,password\n" + f"{T},INFO,fine,{SECRET}\n" * 50},
    "operation": {"s.csv": f"time,trace_id,span_id,duration_ms,name\n{T},t,a,1,GET /?token={SECRET}\n"},
    "span attribute": {"s.csv": f"time,trace_id,span_id,duration_ms,api_key\n{T},t,a,1,{SECRET}\n"},
    "label": {"m.csv": f"time,service,url,hits\n{T},web,/?token={SECRET},1\n{T},web,/,2\n"},
    "document": {"env.txt": f"DB_PASSWORD={SECRET}\n"},
    "other table": {"users.csv": f"user,password\nkim,{SECRET}\nlee,\n"},
    "broken row": {"m.csv": METRICS + f"{T},1\n" * 2 + f"{'x' * 10} password={SECRET}{SECRET},1\n{T},token={SECRET}\n"},
}


@pytest.mark.parametrize("files", LEAKS.values(), ids=LEAKS)
def test_no_part_of_a_secret_is_stored(tmp_path, monkeypatch, files):
    monkeypatch.setattr(masking, "BATCH_TEXTS", 1)
    telemetry = loaded(tmp_path, files)
    stored = everything_in(telemetry)
    assert MASK in stored
    assert SECRET[:7] not in stored
    assert SECRET.encode() not in telemetry.database_path.read_bytes()


def test_masked_attributes_are_still_json(tmp_path):
    line = {"time": T, "message": "hi", "attributes": json.dumps({"password": 1234567890123, "user": "kim"})}
    [(attributes,)] = loaded(tmp_path, {"l.jsonl": json.dumps(line)}).rows("SELECT attributes FROM logs")
    assert "kim" in str(json.loads(attributes))
    assert "1234567890123" not in attributes


def test_another_redactor_is_not_answered_from_the_cache(tmp_path):
    opened(tmp_path, {"l.csv": f"time,message\n{T},for kim@example.com\n"})
    assert "kim@" not in everything_in(opened(tmp_path, {}, redactor=Redactor(personal_data=True)).subject)
