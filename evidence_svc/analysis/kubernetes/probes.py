"""Whether a failing probe is at fault itself: by its port, its protocol, its path or its timing."""

import re

from evidence_svc.analysis.kubernetes.failing_pod import FailingPod
from evidence_svc.analysis.kubernetes.fault import CONVINCING, LIKELY, SURE, VAGUE, Fault, counted, listed, said
from evidence_svc.store.kubernetes.parts import Container, Probe, quantity

HASTY_SECONDS = 20  # less than the 30 s that a probe with default settings allows
STARVED_CORES = 0.05
_OTHER_PROTOCOL = re.compile(
    r"malformed HTTP|HTTP response to HTTPS|HTTP request to an HTTPS|tls: |transport connection broken|frame too large"
    r"|server preface|does not implement the grpc health|Unimplemented|http2:|status(?:code| code):? (?:415|426|505)"
)
_NO_ANSWER = re.compile(r"refused|failed to connect|i/o timeout|no route")


def failure_of(failing: FailingPod, kind: str) -> str:
    """The latest message in which the probe reached the program, or else the latest."""
    failed = f"^(?:.*: )?{kind.capitalize()} probe (?:failed|errored)"
    answered = failing.event("Unhealthy", rf"{failed}(?!.*(?:{_NO_ANSWER.pattern}))")
    latest = failing.event("Unhealthy", failed)
    return answered if _OTHER_PROTOCOL.search(answered) or "statuscode" in answered else latest


def probe_fault(failing: FailingPod, container: Container, kind: str, restarts: int = 0) -> Fault | None:
    """None if the probe is sound as far as can be seen, and has not been seen to fail."""
    probe, message = container.probes.get(kind), failure_of(failing, kind)
    outcome = (
        "the pod is never Ready" if kind == "readiness" else f"the kubelet restarts it ({counted(restarts, 'time')})"
    )
    words = f", so {outcome}" + (f": {said(message, 170)}" if message else "")
    if not probe:
        return Fault(f"{kind} probe", f"fails its {kind} probe", words[5:], "", VAGUE) if message else None
    subject = f"the {kind}Probe of container {container.name}"
    found = _port(failing, container, kind, message) or _request(failing, container, kind, message)
    found = found or (_timing(container, kind, message) if message or restarts else None)
    if found:
        wrong, clause, advice, size = found
        claim = f"has a {kind} probe with the wrong {wrong}"
        return Fault(f"{kind} probe", claim, f"{subject} {clause}{words}", f"{advice}: {failing.edit}.", size)
    if not message:
        return None
    remedy = "Find in its log why the program does not answer the probe."
    return Fault(f"{kind} probe", f"fails its {kind} probe", f"{subject} ({probe}) fails{words}", remedy, VAGUE)


Finding = tuple[str, str, str, float]  # what is wrong, in what way, the advice, and how sure that is


def _number(container: Container, probe: Probe) -> str:
    return next((str(each.container_port) for each in container.ports if each.name == probe.port), probe.port)


def _passing(failing: FailingPod, container: Container, kind: str) -> list[tuple[str, Probe]]:
    """Its other probes that failed less than this one, as any may while the program starts."""

    def failures(of: str) -> int:
        return sum(each.count for each in failing.events if f"{of.capitalize()} probe" in each.message)

    others = container.probes.items()
    return [(other, probe) for other, probe in others if other != kind and failures(other) < max(1, failures(kind))]


def _port(failing: FailingPod, container: Container, kind: str, message: str) -> Finding | None:
    port = _number(container, container.probes[kind])
    if not port or (message and not _NO_ANSWER.search(message) and not re.search("port|Atoi|deadline", message)):
        return None
    declared = [str(each.container_port) for each in failing.spec.ports]
    logged = failing.logs.listening_ports(failing.app)
    passing = [_number(container, probe) for _, probe in _passing(failing, container, kind) if probe.port]
    if port in logged or port in passing or not (port.isdecimal() or "port" in message or "Atoi" in message):
        return None
    own = [str(each.container_port) for each in container.ports]
    if port in declared and logged and not set(logged) & set(declared) and "refused" in message and not passing:
        clause = f"checks port {port}, but the program's log says that it listens on port {listed(logged)}"
        return "port", clause, f"Make the program listen on {port}, or change the probes and the Service", LIKELY
    if port not in declared and (right := passing or own or logged):
        clause = f"checks port {port}, but the container listens on port {listed(right)}"
        return "port", clause, f"Set {kind}Probe's port to {right[0]}", SURE if message and (passing or own) else LIKELY
    return None


def _request(failing: FailingPod, container: Container, kind: str, message: str) -> Finding | None:
    probe = container.probes[kind]
    alike = [
        (other, each)
        for other, each in _passing(failing, container, kind)
        if _number(container, each) == _number(container, probe) and each.port
    ]
    differing = [(o, p) for o, p in alike if (p.handler, p.scheme) != (probe.handler, probe.scheme)]
    # An open TCP port says nothing about the protocol behind it.
    telling = [(other, each) for other, each in differing if not each.tcp_port]
    is_cut_off = differing and re.search(r"\bEOF\b|reset by peer", message)
    is_not_grpc = (
        probe.grpc_port and differing and "failed to connect" in message and probe.patience_seconds >= HASTY_SECONDS
    )
    is_outvoted = telling and not probe.tcp_port and "refused" not in message and "statuscode: 5" not in message
    if _OTHER_PROTOCOL.search(message) or is_cut_off or is_not_grpc or is_outvoted:
        right = "".join(f" (its {other}Probe uses {each})" for other, each in differing[:1])
        advice = f"Make {kind}Probe {differing[0][1] if differing else 'speak the protocol of the port, or tcpSocket'}"
        return (
            "protocol",
            f"uses {probe}, a protocol that the port does not speak{right}",
            advice,
            SURE if message else LIKELY,
        )
    if re.search(r"statuscode: (?:40[0135]|404)", message):
        paths = [each.path for _, each in alike if each.http_port and each.path != probe.path]
        advice = f"Set {kind}Probe's path to {paths[0] if paths else 'one that answers 200 without credentials'}"
        return "path", f"asks for the HTTP path {probe.path}, which the program does not serve to it", advice, SURE
    if probe.command and re.search("(?i)not found|no such file|permission denied", message):
        return "command", f"runs {said(' '.join(probe.command), 80)}, which cannot work", "Correct the command", SURE
    return None


def _timing(container: Container, kind: str, message: str) -> Finding | None:
    probe = container.probes[kind]
    settings = (
        f"initialDelaySeconds {probe.initial_delay_seconds}, periodSeconds {probe.period_seconds}, "
        f"failureThreshold {probe.failure_threshold}"
    )
    cpu = container.limits.get("cpu")
    starved = f", with resources.limits.cpu at only {cpu}" if 0 < quantity(cpu) <= STARVED_CORES else ""
    has_waited = kind == "liveness" and container.startup_probe
    is_unanswered = not message or _NO_ANSWER.search(message) or "statuscode: 503" in message
    is_hasty = probe.patience_seconds < HASTY_SECONDS
    if kind != "readiness" and not has_waited and (is_unanswered or is_hasty):
        clause = f"gives up after {probe.patience_seconds} s ({settings}), before the program has started{starved}"
        advice = "Raise initialDelaySeconds or failureThreshold" + ", or add a startupProbe" * (kind == "liveness")
        return "timing", clause, advice, CONVINCING if is_hasty else LIKELY
    if re.search("(?i)timeout|deadline|timed out", message) and not _NO_ANSWER.search(message):
        clause = f"gets no answer within timeoutSeconds {probe.timeout_seconds}{starved}"
        advice = "Raise the CPU limit" if starved else "Raise timeoutSeconds, unless the program is overloaded"
        return "timing", clause, advice, LIKELY if starved else VAGUE
    return None
