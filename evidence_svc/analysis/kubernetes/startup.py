"""The steps on the node before a container runs: volumes are mounted, the image is pulled, its settings are found."""

import re
from difflib import get_close_matches

from evidence_svc.analysis.kubernetes.admission import quota_against
from evidence_svc.analysis.kubernetes.failing_pod import FailingPod
from evidence_svc.analysis.kubernetes.fault import LIKELY, SURE, Fault, kubectl, listed, said
from evidence_svc.store.kubernetes.objects import ConfigMap, Object

_PULLING = "ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError|RegistryUnavailable"
_MISSING = re.compile(r'(secret|configmap)s? \\?"([^"\\]+)\\?" not found', re.IGNORECASE)
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) \S*?([\w.-]+)(?:\s|$)")
# What a registry's answer means: its pattern, the mechanism, the explanation, and the remedy.
_PULL_ANSWERS = [
    (
        r"no such host|server misbehaving|name resolution|lookup \S+",
        "image registry",
        "the registry's host name does not resolve in DNS",
        "Correct the registry in the image, or the nodes' DNS",
    ),
    (
        r"toomanyrequests|429 |rate limit",
        "image pulls",
        "the registry limits the rate of pulls",
        "Pull with credentials, or from a mirror",
    ),
    (
        r"x509|tls:|HTTP response to HTTPS",
        "image registry",
        "the registry's TLS certificate is not accepted",
        "Make the nodes trust the registry, or use another",
    ),
    (
        r"no match for platform|no matching manifest",
        "image",
        "the image is not built for the node's platform",
        "Use an image for the node's architecture",
    ),
    (
        r"not found|manifest unknown|NotFound|name unknown|invalid reference|InvalidImageName|couldn't parse image",
        "image",
        "the image reference is wrong: no such name or tag exists",
        "Correct the image's name or tag",
    ),
    (
        r"repository does not exist",
        "image",
        "the image's repository does not exist, or it is private and needs an imagePullSecret",
        "Correct the image's name, or add imagePullSecrets",
    ),
    (
        r"authoriz|authenticat|denied|Forbidden|\b40[13]\b|credentials",
        "image pull secret",
        "the registry refuses access without valid credentials",
        "Add a valid imagePullSecret, or correct the image if it names the wrong repository",
    ),
    (
        r"timeout|refused|unreachable|no route|deadline",
        "image registry",
        "the registry cannot be reached from the node",
        "Correct the registry in the image, or the nodes' route to it",
    ),
    (
        r"Never",
        "imagePullPolicy",
        "imagePullPolicy is Never, and the image is not on the node",
        "Set imagePullPolicy to IfNotPresent",
    ),
]


def startup_fault(failing: FailingPod) -> Fault | None:
    return _image(failing) or _configuration(failing) or _mount(failing) or _sandbox(failing)


def _image(failing: FailingPod) -> Fault | None:
    if not (waiting := failing.waiting(_PULLING)):
        return None
    container, message = waiting
    message = failing.event("Failed|InspectFailed|ErrImageNeverPull", '(?i)image.* "') or message or failing.pod.status
    image = container.image or "".join(re.findall(r'image "([^"]+)"', message)[:1])
    answer = re.sub(r'"[^"]*"|https?://\S+', "", message.replace(image, "") if image else message)
    unknown = ("image", "the pull fails", "Check the image's name and the registry's credentials")
    name, meaning, remedy = next((rest for pattern, *rest in _PULL_ANSWERS if re.search(pattern, answer)), unknown)
    if name == "image pull secret" or failing.event("FailedToRetrieveImagePullSecret"):
        meaning += _pull_secrets(failing)
    tail = re.sub(r'^.*(?:reference|image) "[^"]*": ', "", message)
    text = f"container {container.name} is in {failing.pod.status} on {image}; {meaning}: {said(tail, 190)}"
    return Fault(name, "cannot pull its image", text, f"{remedy}: {failing.edit}.")


def _pull_secrets(failing: FailingPod) -> str:
    if found := re.search(r"\((.+?)\)", failing.event("FailedToRetrieveImagePullSecret")):
        return f", and the imagePullSecret {found[1]} does not exist"
    secrets = failing.spec.image_pull_secrets
    if secrets is None:
        return " (an imagePullSecret)"
    return f" (imagePullSecrets: {listed(s.name for s in secrets)})" if secrets else ", and it has no imagePullSecrets"


def _configuration(failing: FailingPod) -> Fault | None:
    if not (waiting := failing.waiting("CreateContainer(Config)?Error")):
        return None
    container, message = waiting
    message = message or failing.event("Failed", "^Error: ")
    if found := missing_reference(failing, message):
        return found
    text = f"container {container.name} is in {failing.pod.status}" + (f": {said(message)}" if message else "")
    if "runAsNonRoot" in message:
        remedy = f"Set securityContext.runAsUser to a user other than root: {failing.edit}."
        return Fault("securityContext", "has a securityContext that its image breaks", text, remedy)
    origins = listed(each.origin for each in (*container.env, *container.env_from) if each.origin)
    text += f"; its environment needs {origins}" if origins and not message else ""
    return Fault(
        "configuration", "cannot create its container", text, f"Correct what is named: {failing.edit}.", LIKELY
    )


def missing_reference(failing: FailingPod, message: str) -> Fault | None:
    cluster, namespace = failing.cluster, failing.app.namespace
    if found := _MISSING_KEY.search(message):
        key, kind, name = found.groups()
        holder = cluster.get(ConfigMap, kind, namespace, name)
        keys = f" (it has {listed(get_close_matches(key, holder.data, 3, 0))})" if holder and holder.data else ""
        text = f"{_user(failing, name, key)} refers to key {key}, which {kind} {name} lacks{keys}: {said(message)}"
        remedy = f"Add the key to {kind} {name}, or correct the reference: {failing.edit}."
        return Fault(f"{kind} reference", f"refers to a missing {kind} key", text, remedy)
    if not (found := _MISSING.search(message)):
        return None
    kind, name = "Secret" if found[1].lower() == "secret" else "ConfigMap", found[2]
    near = get_close_matches(name, [each.name for each in cluster.all(Object, kind, namespace) if each.name != name], 1)
    text = f"{_user(failing, name)} refers to {kind} {name}, which does not exist in {namespace}"
    text += f"{f' ({near[0]} does)' if near else ''}, so the container cannot start: {said(message)}"
    create = kubectl("-n", namespace, "create", *(["secret", "generic"] if kind == "Secret" else ["configmap"]), name)
    remedy = f"Create it with its keys ({create}), or correct the reference: {failing.edit}."
    missing = Fault(f"{kind} reference", f"refers to a missing {kind}", text, remedy)
    return (None if near else quota_against(cluster, failing.app, kind, name)) or missing


def _user(failing: FailingPod, name: str, key: str = "") -> str:
    variables = (each for container in failing.spec.all_containers for each in (*container.env, *container.env_from))
    users = [
        f"env {each.name}" if each.name else "envFrom"
        for each in variables
        if name in (each.secret, each.config_map) and key in ("", each.key)
    ]
    users += [
        f"volume {each.name}" for each in failing.spec.volumes if name in (each.secret_name, each.config_map_name)
    ]
    return listed(users, 1) or "the pod"


def _is_being_created(failing: FailingPod) -> bool:
    has_run = any(each.running or each.terminated or each.previous for each in failing.statuses)
    return not has_run and bool(
        re.fullmatch(r"ContainerCreating|PodInitializing|Pending|Init:0/\d+", failing.pod.status)
    )


def _mount(failing: FailingPod) -> Fault | None:
    reasons = "FailedMount|FailedAttachVolume|FailedMapVolume"
    message = failing.event(reasons, "^(?!Unable to attach or mount)") or failing.event(reasons)
    if not message or not _is_being_created(failing):
        return None
    # The kubelet often times out once on its own cache as a pod starts.
    size = LIKELY if "timed out waiting" in message else SURE
    remedy = f"Correct the volume's source ({failing.edit}), or free or repair the storage behind it."
    text = f"its pod is stuck in {failing.pod.status}: {said(message, 320)}"
    return missing_reference(failing, message) or Fault("volume", "cannot mount a volume", text, remedy, size)


def _sandbox(failing: FailingPod) -> Fault | None:
    message = failing.event("FailedCreatePodSandBox|NetworkNotReady|FailedCreatePodContainer")
    if not message or not _is_being_created(failing):
        return None
    if re.search("OOM-killed|memory limit too low|cannot allocate memory", message):
        limits = listed(each.limits["memory"] for each in failing.spec.containers if "memory" in each.limits)
        text = f"resources.limits.memory is {limits}, and the pod is OOM-killed as it is set up: {said(message)}"
        return Fault("memory limit", "has too low a memory limit", text, f"Raise the limit: {failing.edit}.")
    if re.search("sysctl|RuntimeHandler|no runtime for|hostname|seccomp", message):
        return Fault("pod settings", "cannot get a pod sandbox", said(message, 320), f"Correct it: {failing.edit}.")
    part = "network plugin (CNI)" if re.search("(?i)network|cni", message) else "container runtime"
    return Fault(
        part,
        f"has a failing {part}",
        f"it cannot set up a sandbox for pod {failing.pod.name}: {said(message, 300)}",
        f"Repair the {part} on the node, or drain it: {kubectl('drain', failing.pod.node or 'NODE')}.",
        owner=failing.pod.node or "",
        suffering=f"a pod of {failing.app} gets no sandbox on its node",
    )
