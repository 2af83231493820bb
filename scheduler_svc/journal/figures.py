"""A result's figures are stored as a text, so that they are hashed, exported and deleted like any other."""

from google.protobuf import json_format

from rootward.common.v1.figure_pb2 import Figures


def as_text(figures: Figures) -> str:
    if not figures.ByteSize():
        return ""
    return json_format.MessageToJson(figures, preserving_proto_field_name=True, indent=None, sort_keys=True)


def from_text(text: str) -> Figures:
    """An imported case can hold anything here, and its results must stay readable."""
    try:
        return json_format.Parse(text, Figures(), ignore_unknown_fields=True)
    except json_format.ParseError:
        return Figures()
