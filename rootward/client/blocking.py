"""The client for programs without an event loop. It runs the asyncio client on a thread of its own."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

from rootward.client.asynchronous import Client
from rootward.runtime.channels import Credentials

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _awaited(
    method: Callable[Concatenate[Client, Arguments], Awaitable[Result]],
) -> Callable[Concatenate["BlockingClient", Arguments], Result]:
    @wraps(method)
    def call(self: "BlockingClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._run(lambda: method(self._client, *args, **kwargs))

    return call


def _iterated(
    method: Callable[Concatenate[Client, Arguments], AsyncGenerator[Result, None]],
) -> Callable[Concatenate["BlockingClient", Arguments], Iterator[Result]]:
    @wraps(method)
    def call(self: "BlockingClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Iterator[Result]:
        stream = method(self._client, *args, **kwargs)
        while (item := self._run(lambda: anext(stream, None))) is not None:
            yield item

    return call


class BlockingClient:
    """Has every method of Client, and returns iterators where that returns streams. Threads may share one."""

    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        async def opened() -> Client:
            return Client(address, credentials)

        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="rootward-client", daemon=True)
        self._thread.start()
        try:
            self._client = self._run(opened)
        except BaseException:
            self._stop()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._run(self._client.close)
            self._run(self._loop.shutdown_asyncgens)
            self._stop()

    investigate = _awaited(Client.investigate)
    create_case = _awaited(Client.create_case)
    report_alerts = _awaited(Client.report_alerts)
    get_case = _awaited(Client.get_case)
    list_page = _awaited(Client.list_page)
    list_cases = _iterated(Client.list_cases)
    watch = _iterated(Client.watch)
    wait = _awaited(Client.wait)
    resume_case = _awaited(Client.resume_case)
    cancel_case = _awaited(Client.cancel_case)
    get_evidence = _awaited(Client.get_evidence)
    evidence_text = _awaited(Client.evidence_text)
    get_turn = _awaited(Client.get_turn)
    add_hypothesis = _awaited(Client.add_hypothesis)
    add_fact = _awaited(Client.add_fact)
    list_test_orders = _iterated(Client.list_test_orders)
    submit_test_result = _awaited(Client.submit_test_result)
    ask = _awaited(Client.ask)
    close_case = _awaited(Client.close_case)
    reopen_case = _awaited(Client.reopen_case)
    delete_case = _awaited(Client.delete_case)
    get_caller = _awaited(Client.get_caller)
    upload_evidence = _awaited(Client.upload_evidence)
    download_evidence = _awaited(Client.download_evidence)
    export_case = _awaited(Client.export_case)
    import_case = _awaited(Client.import_case)
    replay_package = _awaited(Client.replay_package)

    def _run(self, start: Callable[[], Awaitable[Result]]) -> Result:
        async def awaited() -> Result:
            return await start()

        future = asyncio.run_coroutine_threadsafe(awaited(), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the call must not go on.

    def _stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
