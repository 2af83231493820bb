"""Takes the Kubernetes files out of a folder, and puts their objects into the tables and onto the map."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from evidence_svc.sources.files.database import Database, UnusableFileError
from evidence_svc.sources.files.listing import FILE_FAULTS, File
from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.sources.kubernetes.masking import Masker
from evidence_svc.sources.kubernetes.merging import merged
from evidence_svc.sources.kubernetes.reading import is_kubernetes, read_text
from evidence_svc.sources.kubernetes.shell import connection_checks
from evidence_svc.store.kubernetes.addresses import addresses
from evidence_svc.store.kubernetes.cluster import Cluster
from evidence_svc.store.kubernetes.objects import Pod, Service
from rootward.workloads import service_of_pod

KIND = "kubernetes"
LIVE = "live-kubernetes"
MAX_FILE_BYTES = 256 * 10**6
MAX_DOCUMENT_CHARACTERS = 2 * 10**6
OPENING_BYTES = 2**14
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_OUTPUT_BY_COMMAND = re.compile(r'\s*\{\s*"[^"\n]*kubectl [^\n]*?"\s*:\s*"')
# A Secret's values are only encoded, which masking cannot be sure to see.
_NOT_FOR_SEARCHES = re.compile(r"""\bkind["']?: *["']?Secret""")
_CHECKS = re.compile(r"connect|reach|netcat|\bnc\b", re.IGNORECASE)


def load_kubernetes(database: Database, files: Sequence[File], live: Findings | None = None) -> list[File]:
    """Return the files that are left for other loaders, with the pod logs that were found inside the rest."""
    texts: list[Findings] = []
    logs: list[tuple[str, Findings]] = []
    others = []
    if live:
        texts, logs = [live], [(LIVE, live)]
        database.kinds[LIVE], database.rows[LIVE] = KIND, len(live)
    for file in files:
        try:
            found = _read(database, file) if _is_ours(file) else None
        except FILE_FAULTS as error:
            database.leave_unused(file.name, str(error))
            continue
        if found is None:
            others.append(file)
        texts += found or []
        logs += [(file.name, findings) for findings in found or [] if findings.logs]
    if not texts:
        return others
    cluster = Cluster(merged(texts))
    others = [file for file in others if not _took_checks(database, file, cluster)]
    _store(database, cluster)
    _join_the_map(database, cluster)
    return [*others, *_log_files(database, cluster, logs)]


def _is_ours(file: File) -> bool:
    if file.hint.kind not in ("", "document") or file.hint.columns or file.suffix in _TABLE_SUFFIXES:
        return False
    with suppress(*FILE_FAULTS):  # The loader of tables says what is wrong with it.
        opening = file.text(OPENING_BYTES)
        return bool(_OUTPUT_BY_COMMAND.match(opening)) or is_kubernetes(opening, from_the_start=".log" in file.name)
    return False


def _read(database: Database, file: File) -> list[Findings] | None:
    database.check_time()
    if file.unpacked_bytes > MAX_FILE_BYTES:
        raise UnusableFileError(
            f"Kubernetes output is read up to {MAX_FILE_BYTES // 10**6} MB; save each namespace apart"
        )
    text = file.text(MAX_FILE_BYTES)
    outputs = {file.name: text}
    if _OUTPUT_BY_COMMAND.match(text):
        try:
            outputs = {command: output for command, output in json.loads(text).items() if isinstance(output, str)}
        except ValueError:
            return None
    found = [findings for title, output in outputs.items() for findings in read_text(title, output)]
    is_damaged = any(each.problems for each in found) and is_kubernetes(text[:OPENING_BYTES], from_the_start=True)
    if not any(found) and not is_damaged:
        return None  # It only looked like Kubernetes, as an audit log does.
    kept = {n: t for n, t in outputs.items() if len(t) <= MAX_DOCUMENT_CHARACTERS and not _NOT_FOR_SEARCHES.search(t)}
    mask = database.redactor.text
    database.insert("documents", [(file.name, mask(name), mask(output)) for name, output in kept.items()])
    database.rows[file.name] = sum(map(len, found))
    database.kinds[file.name] = KIND if database.rows[file.name] else "documents"
    for problem, count in Counter(problem for findings in found for problem in findings.problems).most_common(5):
        database.note([file.name], mask(problem) + (f" ({count} times)" if count > 1 else ""))
        database.broken_rows[file.name] += count
    return found


def _took_checks(database: Database, file: File, cluster: Cluster) -> bool:
    if file.hint.kind or file.suffix not in ("", ".txt") or not _CHECKS.search(Path(file.name).name):
        return False
    with suppress(*FILE_FAULTS):
        text = file.text(MAX_DOCUMENT_CHARACTERS)
        services = {each.name for each in (*cluster.all(Service, "Service"), *cluster.absent)}
        services |= {app.name for app in cluster.apps}
        if checks := list(connection_checks(text, services, cluster.nodes)):
            cluster.state.checks += checks
            database.insert("documents", [(file.name, file.name, database.redactor.text(text))])
            database.kinds[file.name], database.rows[file.name] = KIND, len(checks)
            return True
    return False


def _store(database: Database, cluster: Cluster) -> None:
    masker = Masker(database.redactor)
    rows = [
        (
            section,
            *(getattr(part, name, None) for name in ("kind", "namespace", "name")),
            json.dumps(masker.fields(part)),
        )
        for section, part in cluster.state.parts()
    ]
    database.insert("kubernetes", rows)


def _join_the_map(database: Database, cluster: Cluster) -> None:
    kinds = {app.namespace: "namespace" for app in cluster.apps}
    kinds |= {app.component: "service" for app in cluster.apps}
    kinds |= dict.fromkeys([*cluster.nodes, *cluster.pods_on], "host")
    database.insert("components", sorted(kinds.items()))
    placed = [(app.component, pod.name, pod.node) for app in cluster.apps for pod in app.pods if pod.node]
    database.insert("placement", placed)
    calls = {
        (app.component, callee.component, "declared")
        for app in cluster.apps
        for address in addresses(cluster, app)
        if address.service and not address.is_for_telemetry
        for callee in cluster.behind(address.service)
        if callee is not app
    }
    database.insert("edges", sorted(calls))


def _log_files(database: Database, cluster: Cluster, sources: list[tuple[str, Findings]]) -> Iterator[File]:
    """A log is known by its file's name, so each workload gets one."""
    logs: defaultdict[str, list[str]] = defaultdict(list)
    for origin, findings in sources:
        for namespace, name, text in findings.logs:
            pod = cluster.get(Pod, "Pod", namespace, name)
            app = cluster.app_of(pod) if pod else None
            if text.strip():
                logs[f"{origin}/{namespace}/{app.name if app else service_of_pod(name)}.log"].append(
                    text.rstrip() + "\n"
                )
    for name, texts in logs.items():
        path = Path(mkdtemp(dir=database.scratch), "pod.log")
        yield File(
            path, name, False, path.write_bytes(database.redactor.text("".join(texts)).encode(errors="replace")), ()
        )
