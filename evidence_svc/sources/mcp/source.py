"""The tools of MCP servers, by allow-list. Each use is a connection of its own, so nothing is left running."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryFile
from typing import Any, TextIO, TypeVar

import anyio
import httpx2
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import ConfigDict, model_validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from evidence_svc.sources.config import McpConfig
from evidence_svc.sources.recent import Recent
from evidence_svc.sources.source import Inspection, Opened, Request, UnusableEvidenceError
from evidence_svc.tools.tool import Arguments, QueryFailedError, Tool
from rootward.common.v1.evidence_pb2 import SourceReport
from rootward.redaction import Redactor
from rootward.runtime.config_files import trust

LISTING_SECONDS = 600
MAX_DESCRIPTION_CHARACTERS = 600
MAX_COMPLAINT_CHARACTERS = 100_000
_OUTSIDE_REFERENCE = re.compile(r'"\$(ref|dynamicRef)": "(?!#)')

Answer = TypeVar("Answer")

# The SDK logs what a server sent, unmasked. Its failures reach us as exceptions, and are masked and reported.
logging.getLogger("mcp").setLevel(logging.CRITICAL)
logging.getLogger("httpx2").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Server:
    """One tenant's access to a server."""

    config: McpConfig
    tenant: str

    def ask(self, work: Callable[[Client], Awaitable[Answer]]) -> Answer:
        with TemporaryFile("w+", errors="replace") as complaints:
            try:
                return asyncio.run(self._ask(work, complaints))
            except TimeoutError as error:
                seconds = self.config.timeout_seconds
                raise QueryFailedError(f"{self.config.name} gave no answer in {seconds:g} s.") from error
            except Exception as error:  # The SDK passes on whatever its transports and task groups raise.
                complaints.seek(0)
                last_words = complaints.read(MAX_COMPLAINT_CHARACTERS).strip().rpartition("\n")[2]
                raise QueryFailedError(f"{self.config.name} failed: {_cause(error)}. {last_words}".strip()) from error

    async def _ask(self, work: Callable[[Client], Awaitable[Answer]], complaints: TextIO) -> Answer:
        with anyio.fail_after(self.config.timeout_seconds):
            # Checking a result against its schema would follow any reference that the server put there.
            async with Client(self._transport(complaints), validate_tool_results=False) as client:
                return await work(client)

    @asynccontextmanager
    async def _transport(self, complaints: TextIO) -> AsyncIterator[Any]:
        config = self.config
        if config.command:
            program, *arguments = config.command
            process = StdioServerParameters(command=program, args=arguments, env=config.process_environment())
            async with stdio_client(process, errlog=complaints) as streams:
                yield streams
            return
        http = httpx2.AsyncClient(
            headers=config.headers_for(self.tenant),
            verify=trust(config.ca_file),
            timeout=None,
            trust_env=False,
        )
        async with http, streamable_http_client(config.address, http_client=http) as streams:
            yield streams


@dataclass(frozen=True)
class McpSource:
    subject: Server
    offered: list[Tool[Server]]
    warnings: list[str]
    # Such a server tells how things are now.
    stable = False

    def inspect(self) -> Inspection:
        report = SourceReport(name=self.subject.config.name, kind="tools", detail=self._names())
        return Inspection([report], self.warnings)

    def overview(self) -> str:
        return f"{self.subject.config.name} is live, and shows the present, not the window. Its tools: {self._names()}."

    def guidance(self) -> str:
        return ""

    def tools(self) -> list[Tool[Server]]:
        return self.offered

    def _names(self) -> str:
        return ", ".join(tool.name for tool in self.offered)


class McpConnector:
    def __init__(self, servers: Sequence[McpConfig], redactor: Redactor) -> None:
        self._servers, self._redactor = servers, redactor
        self._sources = Recent[McpSource](lambda _: LISTING_SECONDS)

    def tool_names(self) -> list[str]:
        return [f"{config.name}_{name}" for config in self._servers for name in config.allow]

    def open(self, request: Request) -> Iterator[Opened]:
        for config in self._servers:
            if config.serves(request.tenant):
                opening = partial(self._open, Server(config, request.tenant))
                yield config.name, self._sources.get((config.name, request.tenant), opening)

    def _open(self, server: Server) -> McpSource:
        try:
            listed = {tool.name: tool for tool in server.ask(all_tools)}
        except QueryFailedError as error:
            raise UnusableEvidenceError(str(error)) from error
        offered, warnings = [], []
        for name in dict.fromkeys(server.config.allow):
            if why := why_withheld(listed.get(name), server.config):
                warnings.append(f"The tool {name} of {server.config.name} is not offered: {why}.")
            else:
                offered.append(self._tool(listed[name], server.config))
        if not offered:
            raise UnusableEvidenceError(" ".join(warnings))
        return McpSource(server, offered, warnings)

    def _tool(self, tool: types.Tool, config: McpConfig) -> Tool[Server]:
        description = " ".join(self._redactor.text(tool.description or "").split())[:MAX_DESCRIPTION_CHARACTERS]
        return Tool(f"{config.name}_{tool.name}", description, _arguments(tool.input_schema), partial(_call, tool.name))


async def all_tools(client: Client) -> list[types.Tool]:
    """An empty cursor is a cursor too. Some servers end with one, and the repeat then ends the list."""
    page = await client.list_tools()
    tools, followed = list(page.tools), set()
    while page.next_cursor is not None and page.next_cursor not in followed:
        followed.add(page.next_cursor)
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def why_withheld(tool: types.Tool | None, config: McpConfig) -> str | None:
    if tool is None:
        return "the server has no such tool"
    if tool.annotations and tool.annotations.read_only_hint is False and not config.ignore_hints:
        return "the server says that it is not read-only"
    if _OUTSIDE_REFERENCE.search(json.dumps(tool.input_schema)):
        return "its schema refers to another document"
    try:
        validator_for(tool.input_schema, Draft202012Validator).check_schema(tool.input_schema)
    except SchemaError:
        return "its schema is not valid"
    return None


def _arguments(schema: dict[str, Any]) -> type[Arguments]:
    # As with every tool, a misspelt argument is an error, unless the schema says that there may be others.
    if {"allOf", "anyOf", "oneOf", "$ref"}.isdisjoint(schema):
        schema = {"additionalProperties": False} | schema
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    class Checked(Arguments):
        model_config = ConfigDict(extra="allow")

        @model_validator(mode="before")
        @classmethod
        def _fits(cls, given: Any) -> Any:
            try:
                fault = best_match(validator.iter_errors(given))
            except (Unresolvable, RecursionError) as error:
                raise ValueError("the tool's schema cannot be followed") from error
            if fault:
                raise ValueError(f"{fault.json_path}: {fault.message}")
            return given

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return dict(json.loads(json.dumps(schema)))

    return Checked


def _call(name: str, server: Server, arguments: Arguments) -> str:
    result = server.ask(lambda client: client.call_tool(name, arguments.model_extra))
    text = "\n".join(map(_text, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    if result.is_error:
        raise QueryFailedError(f"{server.config.name} answered: {text}")
    return text or "The result is empty."


def _text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return f"[{block.type} left out: only text is evidence]"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
