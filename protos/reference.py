"""Writes the API reference from the protos' comments: python -m protos.reference FILE."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet

PROTOS = Path(__file__).parent
# The stored formats in journal/v1 are no part of the API.
PACKAGES = ("investigation", "gateway", "evidence", "consolidator", "common")
HEADER = """# API reference

Generated from `protos/` by `make stubs`. [Calling Rootward](calling.md) shows how to use it.
"""

Comments = dict[tuple[int, ...], str]


def reference() -> str:
    files = _compiled()
    lines = [HEADER]
    for package in PACKAGES:
        name = f"rootward.{package}.v1"
        lines.append(f"## {name}\n")
        for file in sorted((file for file in files if file.package == name), key=lambda file: not file.service):
            comments = {tuple(at.path): _cell(at.leading_comments) for at in file.source_code_info.location}
            lines += [*_services(file, comments), *_messages(file, comments), *_enums(file, comments)]
    return "\n".join(lines)


def _compiled() -> list[FileDescriptorProto]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "descriptors")
        options = [f"-I{PROTOS}", "--include_source_info", f"--descriptor_set_out={out}"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *options, *map(str, sorted(PROTOS.rglob("*.proto")))]
        subprocess.run(command, check=True)
        return list(FileDescriptorSet.FromString(out.read_bytes()).file)


def _services(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, service in enumerate(file.service):
        at = (file.SERVICE_FIELD_NUMBER, index)
        yield _heading(file, service.name, comments[at]) + "\n| RPC | Takes | Returns | |\n|---|---|---|---|"
        for number, method in enumerate(service.method):
            takes = "stream of " * method.client_streaming + _link(method.input_type)
            returns = "stream of " * method.server_streaming + _link(method.output_type)
            yield f"| `{method.name}` | {takes} | {returns} | {comments[*at, service.METHOD_FIELD_NUMBER, number]} |"
        yield ""


def _messages(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, message in enumerate(file.message_type):
        at = (file.MESSAGE_TYPE_FIELD_NUMBER, index)
        yield _heading(file, message.name, comments[at])
        if message.field:
            yield "| Field | Type | |\n|---|---|---|"
            for number, field in enumerate(message.field):
                comment = comments[*at, message.FIELD_FIELD_NUMBER, number]
                yield f"| `{field.name}` | {_type(message, field)} | {comment} |"
            yield ""


def _enums(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, enum in enumerate(file.enum_type):
        at = (file.ENUM_TYPE_FIELD_NUMBER, index)
        yield _heading(file, enum.name, comments[at]) + "\n| Value | |\n|---|---|"
        for number, value in enumerate(enum.value):
            yield f"| `{value.name}` | {comments[*at, enum.VALUE_FIELD_NUMBER, number]} |"
        yield ""


def _type(message: DescriptorProto, field: FieldDescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{nested.name}"):
            return "map of " + " to ".join(_type(nested, part) for part in nested.field)
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    prefix = "repeated " if field.label == field.LABEL_REPEATED else "optional " * field.proto3_optional
    return prefix + (_link(field.type_name) if field.type_name else scalar)


def _heading(file: FileDescriptorProto, name: str, comment: str) -> str:
    return f"### {file.package.split('.')[1]}.{name}\n\n{comment}\n"


def _link(full_name: str) -> str:
    _, root, package, *_, name = full_name.split(".")
    return f"[{name}](#{package}{name.lower()})" if root == "rootward" else name


def _cell(comment: str) -> str:
    return " ".join(comment.split()).replace("|", r"\|").replace("<", "&lt;")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference())
