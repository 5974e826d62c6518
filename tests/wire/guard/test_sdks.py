"""What the providers' own clients make of the guard.

The SDKs take seconds to load, so they are imported only when these tests run.
"""

import pytest

MESSAGES = [{"role": "user", "content": "Hello"}]


def with_anthropic(url):
    import anthropic

    with (
        anthropic.Anthropic(base_url=url, api_key="dummy") as client,
        client.messages.stream(model="toy", max_tokens=100, messages=MESSAGES) as stream,
    ):
        return stream.get_final_text()


def with_chat(url):
    import openai

    with openai.OpenAI(base_url=url + "/v1", api_key="dummy") as client:
        chunks = client.chat.completions.create(model="toy", messages=MESSAGES, stream=True)
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def with_responses(url):
    import openai

    with openai.OpenAI(base_url=url + "/v1", api_key="dummy") as client:
        events = client.responses.create(model="toy", input="Hello", stream=True)
        return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def with_gemini(url):
    from google import genai

    with genai.Client(api_key="dummy", http_options={"base_url": url}) as client:
        chunks = client.models.generate_content_stream(model="toy", contents="Hello")
        return "".join(chunk.text or "" for chunk in chunks)


def api_errors():
    import anthropic
    import openai
    from google.genai import errors

    return anthropic.APIError, openai.APIError, errors.APIError


pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("ask", [with_anthropic, with_chat, with_responses, with_gemini]),
]


@pytest.mark.parametrize("script", ["cut,cut,cut,ok", "torn,cut,torn,ok"])
def test_three_cuts_become_one_good_answer(provider, guard, ask, script):
    provider.play(script)
    assert ask(guard.url) == "All done."
    assert guard.outcomes(4) == ["premature_end"] * 3 + ["ok"]
    assert len({request.body for request in provider.requests}) == 1


@pytest.mark.parametrize(("script", "requests"), [("cut_text,ok", 1), ("cut*4,ok", 4)])
def test_a_cut_that_cannot_be_cured_raises(provider, guard, ask, script, requests):
    provider.play(script)
    with pytest.raises(api_errors(), match="without a finish reason"):
        ask(guard.url)
    assert len(provider.requests) == requests
