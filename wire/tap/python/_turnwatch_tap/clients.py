"""Where each HTTP client is tapped. Every wrapper passes on its arguments, its result and its errors as they are."""

from __future__ import annotations

from .channel import Call, begin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable, Iterator
    from typing import Any

_CALL = "_turnwatch_call"
_CO_COROUTINE = 0x80  # `inspect` is slow to import


def hook(module: Any) -> None:
    _quietly(HOOKS[module.__name__], module)


def _quietly(work: Callable[..., object], *arguments: Any) -> None:
    """A client's insides may have changed. Its calls then go unrecorded."""
    try:
        work(*arguments)
    except Exception:
        pass


def _wrap(owner: Any, name: str) -> Callable[[Any], Any]:
    """Put the decorated function in a method's place. It gets the method as its first argument."""
    import functools

    method = getattr(owner, name)

    def install(wrapper: Any) -> Any:
        def plain(*args: Any, **kwargs: Any) -> Any:
            return wrapper(method, *args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await wrapper(method, *args, **kwargs)

        is_async = wrapper.__code__.co_flags & _CO_COROUTINE
        setattr(owner, name, functools.wraps(method)(awaited if is_async else plain))
        return wrapper

    return install


def _attempted(call: Call | None, method: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return method(*args, **kwargs)
    except BaseException as error:
        if call is not None:
            call.fail(error)
        raise


async def _awaited(call: Call | None, pending: Any) -> Any:
    try:
        return await pending
    except BaseException as error:
        if call is not None:
            call.fail(error)
        raise


def _httpx(httpx: Any) -> None:
    """At the transport, so that each attempt and each redirect is seen."""

    class Stream(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, inner: Any, call: Call) -> None:
            self._inner, self._call = inner, call

        def __getattr__(self, name: str) -> Any:
            return getattr(self.__dict__.get("_inner"), name)

        def __iter__(self) -> Iterator[bytes]:
            try:
                for chunk in self._inner:
                    self._call.data(chunk)
                    yield chunk
            except BaseException as error:
                self._call.fail(error)
                raise
            self._call.end("done")

        async def __aiter__(self) -> AsyncIterator[bytes]:
            try:
                async for chunk in self._inner:
                    self._call.data(chunk)
                    yield chunk
            except BaseException as error:
                self._call.fail(error)
                raise
            self._call.end("done")

        def close(self) -> None:
            self._call.end("left")
            self._inner.close()

        async def aclose(self) -> None:
            self._call.end("left")
            await self._inner.aclose()

    def call_for(request: Any) -> Call | None:
        return begin(request.method, request.url.path, lambda: request.content, request.headers)

    def tapped(call: Call | None, response: Any) -> Any:
        if call is not None:
            call.status(response.status_code, response.headers.get("content-encoding"))
            response.stream = Stream(response.stream, call)
        return response

    @_wrap(httpx.HTTPTransport, "handle_request")
    def handle(method: Any, transport: Any, request: Any) -> Any:
        call = call_for(request)
        return tapped(call, _attempted(call, method, transport, request))

    @_wrap(httpx.AsyncHTTPTransport, "handle_async_request")
    async def handle_async(method: Any, transport: Any, request: Any) -> Any:
        call = call_for(request)
        return tapped(call, await _awaited(call, method(transport, request)))


class _TappedFile:
    """Stands for the socket's file in a reply of `http.client`, which urllib3 also reads directly."""

    def __init__(self, file: Any, call: Call) -> None:
        self._file, self._call = file, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_file"), name)

    def read(self, size: int | None = -1) -> Any:
        data = _attempted(self._call, self._file.read, size)
        return self._seen(data, at_end=size is None or size < 0 or len(data) < size)

    def read1(self, size: int = -1) -> Any:
        data = _attempted(self._call, self._file.read1, size)
        return self._seen(data, at_end=size != 0 and not data)

    def readline(self, size: int = -1) -> Any:
        data = _attempted(self._call, self._file.readline, size)
        return self._seen(data, at_end=size != 0 and not data)

    def readinto(self, buffer: Any) -> Any:
        size = _attempted(self._call, self._file.readinto, buffer)
        self._seen(memoryview(buffer).cast("B")[:size], at_end=len(buffer) > 0 and not size)
        return size

    def close(self) -> None:
        self._call.end("left")
        self._file.close()

    def _seen(self, data: Any, *, at_end: bool) -> Any:
        self._call.data(data)
        if at_end:
            self._call.end("done")
        return data


def _argument(args: Any, kwargs: Any, at: int, name: str) -> Any:
    return args[at] if len(args) > at else kwargs.get(name)


def _call_of_request(args: Any, kwargs: Any, headers: Any) -> Call | None:
    """From the method, the URL and the body, in that order."""
    verb, url = _argument(args, kwargs, 0, "method"), _argument(args, kwargs, 1, "url")
    return begin(verb, url, lambda: _argument(args, kwargs, 2, "body"), headers)


def _http_client(client: Any) -> None:
    """For urllib, and for the replies of urllib3 and so of requests."""

    @_wrap(client.HTTPConnection, "request")
    def request(method: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        call = vars(connection).get(_CALL) or _call_of_request(
            args, kwargs, _argument(args, kwargs, 3, "headers")
        )
        vars(connection)[_CALL] = call
        try:
            return _attempted(call, method, connection, *args, **kwargs)
        except BaseException:
            vars(connection).pop(_CALL, None)
            raise

    @_wrap(client.HTTPConnection, "getresponse")
    def getresponse(method: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        call = vars(connection).pop(_CALL, None)
        response = _attempted(call, method, connection, *args, **kwargs)
        if call is not None:
            _quietly(tap, call, response)
        return response

    def tap(call: Call, response: Any) -> None:
        encoding = response.getheader("content-encoding")
        call.status(response.status, encoding, is_chunked=response.chunked, length=response.length)
        response.fp = _TappedFile(response.fp, call)


def _urllib3(pools: Any) -> None:
    """It connects before it asks, so a call that finds no server shows only here."""

    @_wrap(pools.HTTPConnectionPool, "_make_request")
    def make_request(method: Any, pool: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        state = getattr(connection, "__dict__", {})
        call = state[_CALL] = _call_of_request(args, kwargs, kwargs.get("headers"))
        try:
            return _attempted(call, method, pool, connection, *args, **kwargs)
        finally:
            state.pop(_CALL, None)


def _aiohttp(aiohttp: Any) -> None:
    """Its parser pushes a reply into a reader, which takes no attribute of ours."""
    import weakref

    calls: dict[int, Call] = {}  # by the reader's id

    def tap(call: Call, response: Any, *, is_decoded: bool) -> None:
        reader = response.content
        call.status(response.status, None if is_decoded else response.headers.get("content-encoding"))
        call.data(b"".join(reader._buffer))
        if reader.exception() is not None:
            call.fail(reader.exception())
        elif reader.is_eof():
            call.end("done")
        else:
            calls[id(reader)] = call
            # It holds the reader, so that no other can get its id in the meantime.
            weakref.finalize(response, lambda: calls.pop(id(reader), None)).atexit = False

    @_wrap(aiohttp.ClientSession, "_request")
    async def request(method: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
        def body() -> Any:
            return kwargs["data"] if kwargs.get("json") is None else session._json_serialize(kwargs["json"])

        verb, url = _argument(args, kwargs, 0, "method"), _argument(args, kwargs, 1, "str_or_url")
        call = begin(verb, url, body, kwargs.get("headers"))
        try:
            response = await method(session, *args, **kwargs)
        except BaseException as error:
            if call is not None:
                if isinstance(error, aiohttp.ClientResponseError) and error.status >= 400:  # raise_for_status
                    call.status(error.status)
                call.fail(error)
            raise
        if call is not None:
            is_decoded = kwargs.get("auto_decompress", getattr(session, "auto_decompress", True)) is not False
            _quietly(lambda: tap(call, response, is_decoded=is_decoded))
        return response

    @_wrap(aiohttp.StreamReader, "feed_data")
    def feed_data(method: Any, reader: Any, data: bytes, *args: Any, **kwargs: Any) -> Any:
        if id(reader) in calls:
            calls[id(reader)].data(data)
        return method(reader, data, *args, **kwargs)

    def end_on(owner: Any, name: str, end: Callable[..., None]) -> None:
        @_wrap(owner, name)
        def ended(method: Any, one: Any, *args: Any, **kwargs: Any) -> Any:
            if (call := calls.pop(id(getattr(one, "content", one)), None)) is not None:
                _quietly(end, call, *args[:1])
            return method(one, *args, **kwargs)

    end_on(aiohttp.StreamReader, "feed_eof", lambda call: call.end("done"))
    end_on(aiohttp.StreamReader, "set_exception", Call.fail)
    for name in ("close", "release"):
        end_on(aiohttp.ClientResponse, name, lambda call: call.end("left"))


HOOKS: dict[str, Callable[[Any], None]] = {
    "httpx": _httpx,
    "httpx2": _httpx,
    "http.client": _http_client,
    "urllib3.connectionpool": _urllib3,
    "aiohttp": _aiohttp,
}
