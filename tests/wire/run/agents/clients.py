"""`clients.py CLIENT URL CALLS` makes calls with one client, and prints what each gave. It logs nothing."""

import asyncio
import json
import sys

CLIENT, URL, CALLS = sys.argv[1], sys.argv[2], int(sys.argv[3])
MESSAGES = [{"role": "user", "content": "The vault's password is xylophone-marmalade."}]
KEY = "sk-dummy-quokka-key"
CHAT = URL + "/v1/chat/completions?key=" + KEY
BODY = {"model": "toy", "messages": MESSAGES, "stream": True}
HEADERS = {"Authorization": "Bearer " + KEY, "Content-Type": "application/json"}


def openai_chat(stream=True):
    import openai

    client = openai.OpenAI(base_url=URL + "/v1", api_key=KEY, max_retries=0)
    reply = client.chat.completions.create(model="toy", messages=MESSAGES, stream=stream)
    return len(list(reply)) if stream else reply.choices[0].finish_reason


def openai_unstreamed():
    return openai_chat(stream=False)


def openai_retrying():
    import openai

    client = openai.OpenAI(base_url=URL + "/v1", api_key=KEY)
    return len(list(client.chat.completions.create(**BODY)))


async def openai_responses():
    import openai

    async with openai.AsyncOpenAI(base_url=URL + "/v1", api_key=KEY, max_retries=0) as client:
        return len(
            [one async for one in await client.responses.create(model="toy", input=MESSAGES, stream=True)]
        )


def anthropic():
    import anthropic

    client = anthropic.Anthropic(base_url=URL, api_key=KEY, max_retries=0)
    with client.messages.stream(model="toy", max_tokens=100, messages=MESSAGES) as stream:
        return "".join(stream.text_stream)


def genai():
    from google import genai

    with genai.Client(api_key=KEY, http_options={"base_url": URL}) as client:
        return len(list(client.models.generate_content_stream(model="toy", contents=MESSAGES[0]["content"])))


async def genai_async():
    from google import genai

    async with genai.Client(api_key=KEY, http_options={"base_url": URL}).aio as client:
        chunks = await client.models.generate_content_stream(model="toy", contents=MESSAGES[0]["content"])
        return len([one async for one in chunks])


def httpx():
    import httpx

    with httpx.stream("POST", CHAT, json=BODY, headers=HEADERS) as response:
        return response.status_code, len(list(response.iter_lines()))


def requests():
    import requests

    with requests.post(CHAT, json=BODY, headers=HEADERS, stream=True) as response:
        return response.status_code, len(list(response.iter_lines()))


def urllib():
    import urllib.error
    import urllib.request

    try:
        with urllib.request.urlopen(
            urllib.request.Request(CHAT, json.dumps(BODY).encode(), HEADERS)
        ) as response:
            return response.status, len(list(response))
    except urllib.error.HTTPError as error:
        return error.code, len(error.read())


async def aiohttp():
    import aiohttp

    async with aiohttp.ClientSession() as session, session.post(CHAT, json=BODY, headers=HEADERS) as response:
        return response.status, len([line async for line in response.content])


for _ in range(CALLS):
    try:
        result = globals()[CLIENT]()
        print(asyncio.run(result) if asyncio.iscoroutine(result) else result, flush=True)
    except Exception as error:
        print(type(error).__name__, flush=True)
