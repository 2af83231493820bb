"""For each kind of sign: the fault that it suggests, the tool that shows more, and what to do about it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    claim: str  # follows the component's name
    title: str  # precedes it
    remedy: str
    tool: str = ""


_RECENT_CHANGES = (
    "Read what was deployed or configured just before the incident, and roll back only what explains this."
)

UNKNOWN = Fault("has a fault of its own", "Find and fix the fault in", _RECENT_CHANGES)
FAULTS = {
    "cpu": Fault(
        "is short of CPU",
        "Relieve the CPU pressure on",
        "Find the process or code path that uses the CPU (a profile, or top on the instance) and stop or fix it."
        " If the load is legitimate, raise the CPU limit or add instances.",
    ),
    "memory": Fault(
        "is running out of memory",
        "Stop the memory growth in",
        "Take a heap profile to find what is retained, and bound it. A restart or a higher limit only buys time.",
    ),
    "saturation": Fault(
        "has exhausted a limited resource",
        "Relieve the exhausted resource in",
        "Find what holds the resource or fills it (leaked or slow holders, a lowered limit) and fix that."
        " Raise the limit only if the demand is legitimate.",
    ),
    "latency": Fault(
        "answers slowly",
        "Remove the added latency in",
        f"{_RECENT_CHANGES} Otherwise trace a slow request to see whether the time goes into its code, its network"
        " path, throttling or a dependency that is not measured.",
        "calls",
    ),
    "own time": Fault(
        "spends far longer in its own work",
        "Speed up the slow operation in",
        f"Profile that operation, looking for lock waits, slow queries and untraced calls. {_RECENT_CHANGES}",
        "calls",
    ),
    "network": Fault(
        "loses time on the network, outside its own and its callers' code",
        "Repair the network path of",
        "Check its instances for delay and packet loss (interface queues, traffic shaping, proxy or sidecar) and for"
        " requests that queue before they are accepted. Moving an instance to another host tells the two apart.",
        "calls",
    ),
    "errors": Fault(
        "fails requests",
        "Stop the failing requests in",
        f"Read the errors of a failed request. {_RECENT_CHANGES}",
        "log_patterns",
    ),
    "error log": Fault(
        "runs into an error that was rare or absent before",
        "Fix the new error in",
        f"Start from the statement that reports the error, and the input that reaches it. {_RECENT_CHANGES}",
        "steps",
    ),
    "skipped step": Fault(
        "no longer reaches a usual step, as after an exception or an early return",
        "Restore the skipped step in",
        "Read the code that leads up to the missing step for a swallowed exception or an early return."
        f" {_RECENT_CHANGES}",
        "steps",
    ),
    "stopped calls": Fault(
        "breaks off requests before its usual calls",
        "Restore the missing calls at",
        "Read the code that leads up to the missing call for an exception or an early return, and check that the"
        f" callee can be reached. {_RECENT_CHANGES}",
        "steps",
    ),
    "silence": Fault(
        "has stopped running or reporting",
        "Bring back",
        "Look for a crash, an eviction or a failed start in its last log lines and its platform's events.",
        "log_patterns",
    ),
    "common factor": Fault(
        "is what the slow components have in common, which suggests a fault in its network",
        "Repair the network of",
        "Check its interfaces for delay and packet loss. Move the affected work elsewhere until that is mended.",
    ),
}
