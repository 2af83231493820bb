"""Why a pod's PersistentVolumeClaim is not bound."""

from difflib import get_close_matches

from evidence_svc.analysis.kubernetes.admission import quota_against
from evidence_svc.analysis.kubernetes.failing_pod import FailingPod
from evidence_svc.analysis.kubernetes.fault import LIKELY, SURE, Fault, listed, said
from evidence_svc.store.kubernetes.cluster import Cluster
from evidence_svc.store.kubernetes.objects import Claim, PersistentVolume, StorageClass
from evidence_svc.store.kubernetes.parts import quantity, written

CLAIM = "PersistentVolumeClaim"
_RECREATE = "A claim's spec cannot be changed: delete the unbound claim and apply it again with"


def claim_fault(failing: FailingPod, message: str) -> Fault | None:
    cluster, namespace = failing.cluster, failing.app.namespace
    names = [volume.claim for volume in failing.spec.volumes if volume.claim]
    names += [name for name in message.split('"')[1::2] if name not in names]
    for name in names:
        claim = cluster.get(Claim, CLAIM, namespace, name)
        if not (claim and claim.phase) and f'"{name}" not found' in message:
            return quota_against(cluster, failing.app, CLAIM, name) or _missing(failing, name, message)
        if claim and claim.phase != "Bound" and (claim.phase or "unbound" in message):
            return _unbound(cluster, claim, message)
    if "unbound" in message:
        text = f"its claim {listed(names)} is not bound to a volume: {said(message)}"
        return Fault("volume claim", "waits for a volume", text, "Provide a volume that fits the claim.", LIKELY)
    return None


def _missing(failing: FailingPod, name: str, message: str) -> Fault:
    existing = [each.name for each in failing.cluster.all(Claim, CLAIM, failing.app.namespace) if each.name != name]
    near = get_close_matches(name, existing, n=1)
    text = f"claimName is {name}, but no such {CLAIM} exists{f' ({near[0]} does)' if near else ''}: {said(message)}"
    remedy = f"Create the claim, or correct claimName{f' to {near[0]}' if near else ''}: {failing.edit}."
    return Fault("volume claim", "names a missing volume claim", text, remedy)


def _unbound(cluster: Cluster, claim: Claim, message: str) -> Fault:
    events = cluster.events(claim)
    words = f": {said(events[0].message if events else message, 170)}" if events or message else ""
    stays = f", so the claim stays {claim.phase or 'unbound'}{words}"
    classes = {each.name: each for each in cluster.all(StorageClass, "StorageClass")}
    own = classes.get(claim.storage_class or "")
    volumes = [v for v in cluster.all(PersistentVolume, "PersistentVolume") if claim.volume in ("", v.name)]
    # The volume that was meant for it is the one that fits best, and a free one before one that is taken.
    misfits = min((_misfits(claim, volume) for volume in volumes), key=_distance, default=[])
    if claim.storage_class and not own and (classes or "not found" in words) and _lacks_class(claim, volumes):
        others = listed(each or '""' for each in [*(v.storage_class for v in volumes if not v.claim), *classes])
        text = f"{claim} has storageClassName {claim.storage_class}, but no such StorageClass exists"
        text += f" (there is {others})" if others else ""
        return _fault("storage class", text + stays, f"{_RECREATE} a storageClassName that exists.")
    if own and own.provisioner != "kubernetes.io/no-provisioner" and not claim.volume and not claim.selector:
        text = f"provisioner {own.provisioner} of StorageClass {own.name} has made no volume for {claim}"
        return _fault("provisioner", text + stays, "Check that the provisioner runs, and read its log.", LIKELY)
    if misfits:
        text = f"{claim} {'; it '.join(clause for _, clause, _ in misfits)}"
        return _fault(misfits[0][0], text + stays, misfits[0][2])
    text = f"no PersistentVolume {claim.volume or 'is available that'} fits {claim}"
    return _fault("volume", text + stays, "Create a volume that fits the claim, or give it a StorageClass.", LIKELY)


def _lacks_class(claim: Claim, volumes: list[PersistentVolume]) -> bool:
    """Volumes made by hand may share a class name that no StorageClass has."""
    return all(volume.storage_class != claim.storage_class for volume in volumes)


def _fault(name: str, text: str, remedy: str, size: float = SURE) -> Fault:
    return Fault(f"claim's {name}", "has a volume claim that cannot bind", text, remedy, size)


def _distance(misfits: list[tuple[str, str, str]]) -> float:
    return sum(1.5 if name == "binding" else 1 for name, _, _ in misfits)


def _misfits(claim: Claim, volume: PersistentVolume) -> list[tuple[str, str, str]]:
    """Each rule of binding that fails: its name, what is wrong, and the remedy."""
    found = []
    if volume.phase in ("Released", "Failed") or volume.claim not in ("", claim.name):
        state = f"is {volume.phase} and still reserved for" if volume.phase != "Bound" else "is already bound to"
        remedy = "Give the claim a volume of its own, or clear the volume's claimRef once its data may be reused."
        found.append(("binding", f"needs {volume}, which {state} another claim, {volume.claim}", remedy))
    if claim.storage_class is not None and claim.storage_class != (volume.storage_class or ""):
        theirs = volume.storage_class or '""'
        text = f"has storageClassName {claim.storage_class or 'unset'}, but the storage class of {volume} is {theirs}"
        found.append(("storage class", text, f"{_RECREATE} storageClassName {theirs}."))
    if volume.access_modes and not set(claim.access_modes) <= set(volume.access_modes):
        text = f"asks for access mode {listed(claim.access_modes)}, but {volume} offers {listed(volume.access_modes)}"
        found.append(("access mode", text, f"{_RECREATE} accessModes {listed(volume.access_modes)}."))
    if volume.capacity and quantity(claim.request) > quantity(volume.capacity):
        text = f"requests {claim.request} of storage, but the capacity of {volume} is {volume.capacity}"
        found.append(("size", text, f"{_RECREATE} a request of at most {volume.capacity}, or add a larger volume."))
    if claim.selector and volume.labels is not None and not claim.selector.matches(volume.labels):
        labels = written(volume.labels) or "none"
        text = f"has the selector {claim.selector}, but the labels of {volume} are {labels}"
        found.append(("selector", text, f"{_RECREATE} a selector for {labels}, or label the volume."))
    if claim.volume_mode != volume.volume_mode:
        text = f"has volumeMode {claim.volume_mode}, but {volume} has {volume.volume_mode}"
        found.append(("volume mode", text, f"{_RECREATE} volumeMode {volume.volume_mode}."))
    return found
