"""Runbooks say what to look at, not what happened. They reach no table, so that nothing can cite them."""

from collections.abc import Sequence

from evidence_svc.sources.files.listing import FILE_FAULTS, File
from rootward.redaction import Redactor

MAX_GUIDANCE_CHARACTERS = 8000
MAX_RUNBOOKS = 20
# Well past the cut, so that a secret that straddles it is whole when it is masked.
_READ_CHARACTERS = 8 * MAX_GUIDANCE_CHARACTERS


def guidance(runbooks: Sequence[File], redactor: Redactor) -> str:
    """Each runbook under its name. Short ones are whole, and long ones share the room that is left."""
    texts = {file.name: redactor.text(f"Runbook {file.name}:\n{_text(file)}") for file in runbooks[:MAX_RUNBOOKS]}
    more = [f"{len(runbooks) - MAX_RUNBOOKS} more runbooks are left out."] if len(runbooks) > MAX_RUNBOOKS else []
    room = MAX_GUIDANCE_CHARACTERS - sum(map(len, more)) - 2 * len(texts)
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        texts[name] = _shortened(texts[name], room // (len(texts) - done))
        room -= len(texts[name])
    return "\n\n".join([*texts.values(), *more])


def _text(file: File) -> str:
    try:
        text = file.text(_READ_CHARACTERS)
    except FILE_FAULTS as error:
        return f"[It cannot be read: {error}]"
    return "[It is not plain text.]" if "\0" in text or text.startswith("%PDF") else text.strip()


def _shortened(text: str, room: int) -> str:
    remark = "\n[The rest is left out.]"
    return text if len(text) <= room else text[: room - len(remark)] + remark
