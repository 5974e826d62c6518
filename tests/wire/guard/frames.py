"""Frames of OpenAI's chat dialect, and steps for the provider that send exact bytes."""

from tests.support.provider.reply import sse


def chunk(delta, finish=None, index=0):
    return sse(
        {"id": "chatcmpl-1", "choices": [{"index": index, "delta": delta, "finish_reason": finish}]}
    ).encode()


THINK = chunk({"reasoning_content": "Hmm."})
TEXT = chunk({"content": "Hello."})
STOP = chunk({}, "stop")
DONE = b"data: [DONE]\n\n"
WHOLE = THINK + TEXT + STOP + DONE


def sends(*chunks, then="end_stream", headers=None):
    def step(exchange):
        exchange.begin_stream(headers)
        for data in chunks:
            exchange.send_chunk(data)
        getattr(exchange, then)()

    return step
