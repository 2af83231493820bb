"""Reads the operator's list of tests: the only commands that the runner executes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from rootward.errors import CallerError
from rootward_app.inputs.table import ForgivingSection, Text, must_be, named, read_table

COMMAND = 'a list of words, such as ["pytest", "-q"]. No shell is used'


@dataclass(frozen=True)
class ListedTest:
    description: str
    command: Sequence[str]
    timeout_seconds: float
    environment: Mapping[str, str]
    # Where it runs when the order names no revision.
    folder: Path
    # What is checked out when the order names one.
    repo: Path | None
    # The operator's leave to run it on code that a model wrote.
    model_patches: bool = False


class _Test(ForgivingSection):
    description: Text = ""
    command: Annotated[list[str], Field(min_length=1), must_be(COMMAND)] = Field([], validate_default=True)
    timeout_seconds: Annotated[
        float, Field(gt=0, strict=True, allow_inf_nan=True), must_be("a number above 0, not {value!r}")
    ] = 300
    environment: Annotated[dict[str, str], must_be('a table of NAME = "text"')] = Field({})

    @model_validator(mode="after")
    def _is_described(self) -> Self:
        if not self.description:
            raise ValueError("description is missing. The model chooses a test by it.")
        return self


class _TestsFile(ForgivingSection):
    repo: Text = ""
    model_patches: Annotated[StrictBool, must_be("true or false, not {value!r}")] = False
    tests: Annotated[
        dict[str, _Test],
        named(lambda name: f"test {name!r}"),
        # Anything else, such as [[tests]], gets the advice for a file without tests.
        BeforeValidator(lambda tests: tests if isinstance(tests, dict) else {}),
    ] = Field({})


def read_tests(path: Path) -> dict[str, ListedTest]:
    file, folder = _TestsFile.checked(read_table(path), f"{path}:"), path.resolve().parent
    repo = (folder / Path(file.repo).expanduser()).resolve() if file.repo else None
    if repo and not repo.is_dir():
        raise CallerError(f"{path}: repo {repo} is not a folder.")
    if not file.tests:
        raise CallerError(f"{path}: it lists no test. Add a [tests.NAME] table with a description and a command.")
    return {
        name: ListedTest(**dict(test), folder=repo or folder, repo=repo, model_patches=file.model_patches)
        for name, test in file.tests.items()
    }
