"""Tells a workload's name from that of one of its pods."""

import re

# Kubernetes makes its random suffixes without vowels, so that they spell no words.
_RANDOM = "[b-df-hj-np-tv-xz0-9]"
DEPLOYMENT_POD = re.compile(rf"(.+)-(?:{_RANDOM}{{6,10}}|(?=[a-z]*\d)[a-z0-9]{{8,10}})-[a-z0-9]{{5}}", re.IGNORECASE)
_OTHER_POD = re.compile(rf"(.+)-(?:{_RANDOM}{{5}}|0|[1-9]\d?)", re.IGNORECASE)


def service_of_pod(pod: str) -> str:
    suffixed = DEPLOYMENT_POD.fullmatch(pod) or _OTHER_POD.fullmatch(pod)
    return suffixed[1] if suffixed else pod
