"""What a hypothesis that a person wrote is about."""

import re

from rootward.facts.telemetry import Examination

_TOPICS = {
    "CPU": r"cpu|throttl",
    "memory": r"memory|heap|\boom",
    "the disk": r"disk|space|volume",
    "a lock": r"\b(dead)?lock",
    "connections": r"connection|pool",
    "a certificate": r"certificate|\btls|\bssl",
    "credentials": r"password|credential|authenticat",
    "the network": r"network|packet|\bdns",
    "a release": r"releas|deploy|version|commit|rollout",
}


def component_in(statement: str, spellings: dict[str, str]) -> str:
    words = (word.rstrip(".:") for word in re.findall(r"[\w.:-]+", statement.lower()))
    return next((spellings[word] for word in words if word in spellings), "")


def topics_not_seen(statement: str, found: Examination) -> list[str]:
    """Return the causes that the statement speaks of, unless an observation speaks of one of them too."""
    statement = statement.replace(found.component, "")
    seen = " ".join([found.claim, *found.evidence, found.trigger])
    topics = [topic for topic, words in _TOPICS.items() if re.search(words, statement, re.IGNORECASE)]
    return [] if any(re.search(_TOPICS[topic], seen, re.IGNORECASE) for topic in topics) else topics
