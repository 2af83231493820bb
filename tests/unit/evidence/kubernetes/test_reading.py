import base64
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_svc.analysis.kubernetes.detector import observations
from evidence_svc.sources.kubernetes.merging import merged
from evidence_svc.sources.kubernetes.reading import read_text
from evidence_svc.store.kubernetes.cluster import Cluster, stored_cluster
from evidence_svc.tools.contents import describe_contents
from evidence_svc.tools.kubernetes import ObjectArguments, describe_health, describe_object
from evidence_svc.tools.tool import Arguments, QueryFailedError
from tests.support.folders import loaded, notes, opened
from tests.support.kubectl_output import CLAIMS, EVENTS, NODE, POD, PODS, SERVICES, TEXTS
from tests.support.library_cluster import Library, ago
from tests.support.library_faults import FAULTS

FILES = {"get/pods.txt": PODS, "get/svc.txt": SERVICES, "get/events.txt": EVENTS, "pod.txt": POD, "node.txt": NODE}


def cluster_of(*texts):
    return Cluster(merged([findings for text in texts for findings in read_text("saved", text)]))


@pytest.mark.parametrize(
    "files",
    [
        FILES,
        {name: text.replace("\n", "\r\n").encode("utf-16") for name, text in FILES.items()},
        {"terminal": "".join(f"me@box:~$ kubectl -n shop get x\n{text}" for text in FILES.values())},
        {"all.json": json.dumps({f"kubectl get {name}": text for name, text in FILES.items()})},
    ],
)
def test_tables_and_descriptions_make_one_map_and_one_cause(tmp_path, files):
    telemetry = loaded(tmp_path, files)
    assert telemetry.rows("SELECT component, host FROM placement ORDER BY 1") == [("stock", "elm"), ("till", "elm")]
    assert telemetry.rows("FROM edges") == [("till", "stock", "declared")]
    [cause] = observations(telemetry)
    assert "checks port 8081, but the container listens on port 8080, 9090" in cause.text
    assert "Tr0ub4dor" not in str(telemetry.rows("FROM kubernetes") + telemetry.rows("FROM documents"))


def test_blank_cells_keep_their_columns():
    [claim] = cluster_of(CLAIMS).objects.values()
    assert (claim.phase, claim.volume, claim.storage_class, claim.age_seconds) == ("Pending", "", "fast", 120)


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(TEXTS))
    scraps = st.sampled_from(["", "\n", " ", "  ", ":", "/", "9" * 30, "<none>", "\t", "Name: x\n", "²", "(", "="])
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start] + draw(scraps | st.text(max_size=3)) + text[start + draw(st.sampled_from([0, 1, 9, 10**4])) :]
        )
    return text


@settings(max_examples=400)
@given(damaged())
def test_damage_to_one_text_spoils_no_other(text):
    whole = cluster_of(text, SERVICES.replace("till ", "other"), NODE.replace("elm", "oak"))
    assert whole.nodes["oak"].allocatable == {"cpu": "4"}
    assert any(key[::2] == ("Service", "other") for key in whole.objects)


@pytest.mark.parametrize("write", [lambda value: json.dumps(value, indent=2), yaml.safe_dump])
def test_a_list_that_is_cut_short_is_reported_and_its_start_is_used(tmp_path, write):
    text = write(json.loads(Library().as_files()["cluster.json"]))
    telemetry = loaded(
        tmp_path, {"cut.txt": text[: text.index("coredns")] + '"[', "odd.txt": "NAME   SYNCED\na      no\n"}
    )
    assert {"loans", "portal", "search", "ledger-db"} <= {app.name for app in stored_cluster(telemetry).apps}
    assert "cut short" in notes(telemetry)["cut.txt"]
    assert "unknown kind" in notes(telemetry)["odd.txt"]


def test_yaml_that_is_too_deep_is_left_out(tmp_path):
    telemetry = loaded(tmp_path, {"deep.yaml": "apiVersion: v1\na: " + "[a," * 100_000})
    assert "left out" in notes(telemetry)["deep.yaml"]


def test_a_secrets_values_are_stored_nowhere(tmp_path):
    value = base64.b64encode(b"plum").decode()
    metadata = {"name": "login", "annotations": {"last-applied": value}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": value}}
    telemetry = loaded(tmp_path, {"secret.yaml": yaml.safe_dump(secret)})
    stored = str(telemetry.rows("FROM kubernetes") + telemetry.rows("FROM documents"))
    assert ("login" in stored, value in stored) == (True, False)


def test_a_dump_gives_objects_and_logs(tmp_path):
    pods = [{key: each[key] for key in each.keys() - {"kind"}} for each in Library().items() if each["kind"] == "Pod"]
    mark = "logs for container main of pod library/ledger-db-0 ====\n"
    dump = json.dumps({"kind": "PodList", "items": pods}, indent=4) + f"\n==== START {mark}{ago(9)} up\n==== END {mark}"
    telemetry = loaded(tmp_path, {"dump.txt": dump})
    assert telemetry.rows("SELECT component, message FROM logs") == [("ledger-db", "up")]
    assert len(telemetry.rows("FROM placement")) == len(pods)


def test_a_refusal_in_saved_output_is_a_warning(tmp_path):
    source = opened(tmp_path, {"pods.txt": PODS, "nodes.txt": "Error from server (Forbidden): nodes is forbidden\n"})
    assert any("nodes is forbidden" in warning for warning in source.inspect().warnings)


def test_the_tools_show_an_object_and_what_is_unhealthy(tmp_path):
    FAULTS["wrong_tag_in_a_rollout"][0](cluster := Library())
    telemetry = loaded(tmp_path, cluster.as_files() | {f"notes/{n}.txt": "a" for n in range(50)} | {"z/last.txt": "a"})
    health = describe_health(telemetry, Arguments())
    assert "- `search` cannot pull its image" in health
    assert "Ready, with no fault found: `coredns`, `loans`, `portal`, `ledger-db`." in health
    shown = describe_object(telemetry, ObjectArguments(name="search"))
    assert len(shown) < 1200
    for part in (
        "Deployment search in library",
        "search:1.4 -> registry.example/search:14",
        "Failed x5",
        "0 ready endp",
    ):
        assert part in shown
    assert describe_object(telemetry, ObjectArguments(name="svc/search")).startswith("Service search")
    assert "It belongs to StatefulSet ledger-db." in describe_object(telemetry, ObjectArguments(name="ledger-db-0"))
    with pytest.raises(QueryFailedError, match=r"Nearest: `[A-Za-z]+/search`"):
        describe_object(telemetry, ObjectArguments(name="serch"))
    assert '"z/" (1): last.txt' in describe_contents(telemetry, Arguments()).text


def test_a_log_that_only_looks_like_kubernetes_stays_a_log(tmp_path):
    line = json.dumps({"kind": "order", "metadata": {}, "time": ago(9), "message": "paid"}) + "\n"
    files = {"till.log": line * 3, "boot.txt": f"{ago(9)} read this:\napiVersion: v1\n{ago(8)} [ready\n{ago(7)} up\n"}
    assert loaded(tmp_path, files).rows("SELECT DISTINCT kind FROM files") == [("logs",)]
