import string
from random import Random

import pytest

from collectors.model.text import mask_secrets

BASE62 = string.ascii_letters + string.digits


def drawn(alphabet, size, seed=1):
    return "".join(Random(seed).choices(alphabet, k=size))


KEY, HEX = drawn(BASE62, 40), drawn("0123456789abcdef", 32)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        *((f"401 invalid {prefix}{{}}.", KEY) for prefix in ("gsk_", "xai-", "github_pat_11A_", "ya29.", "")),
        ("401 for hf_{}", drawn(string.ascii_letters, 34)),
        ("401 for {}", HEX),
        ("POST https://llm.example/v2/{}/chat failed", KEY),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("Incorrect API key: {}", "hunter2hunter2"),
        ("agent --api-key {} exited", "correct-horse"),
        ("Authorization: Bot {}", "short.token"),
        ("cannot reach redis://:{}@cache:6379", "pw"),
    ],
)
def test_a_key_is_masked_whatever_it_begins_with(line, secret):
    masked = mask_secrets(line.format(secret))
    assert secret not in masked
    assert "[hidden]" in masked


@pytest.mark.parametrize(
    ("alphabet", "size"),
    [
        (BASE62, 32),
        (BASE62 + "-_", 43),
        (BASE62 + "+/", 40),
        (string.ascii_letters, 34),
        (string.ascii_lowercase + string.digits, 32),
        ("0123456789abcdef", 32),
    ],
)
def test_nearly_every_random_token_is_masked(alphabet, size):
    keys = [drawn(alphabet, size, seed) for seed in range(2000)]
    assert sum(key in mask_secrets(f"refused {key}") for key in keys) <= 20


@pytest.mark.parametrize(
    "line",
    [
        "claude-sonnet-4-5-20250929 us.anthropic.claude-3-5-sonnet-20241022-v2:0 gpt-4o-mini-2024-07-18",
        "Qwen/Qwen3-235B-A22B-Instruct-2507-FP8 accounts/fireworks/models/llama-v3p1-405b-instruct",
        "NousResearch/Nous-Hermes-2-Mixtral-8x7B-DPO TheBloke/CapybaraHermes-2.5-Mistral-7B-GGUF:Q4_K_M",
        *(prefix + KEY for prefix in ("chatcmpl-", "msg_01", "req_011C", "toolu_01", "call_", "resp_")),
        f'{{"request_id": "{HEX}", "responseId": "{KEY}"}} x-request-id: {HEX} commit {HEX}',
        "session 3f2b8c1e-9a4d-4e7b-b6a1-0c5d2e8f7a93, agent:main:3F2B8C1E-9A4D-4E7B-B6A1-0C5D2E8F7A93",
        f"/home/sol/.gemini/tmp/{HEX}/chats ~/.cache/{KEY} ./{KEY} sessions/{HEX}.jsonl.",
        f"GET https://api.openai.com/v1/responses/resp_{HEX}",
        "litellm.ContextWindowExceededError OpenAIChatCompletionAPIError getUserByIdOrNameAndAge",
        "cache_creation_input_tokens=123456789012 ECONNREFUSED_WHILE_CONNECTING 20260302T031240Z-20260302T031250Z",
        "Donaudampfschifffahrtsgesellschaft " + "x" * 80,
        "Invalid API key: please check your settings; pass --api-key or --max-tokens 12345678",
    ],
)
def test_names_ids_paths_and_words_stay_readable(line):
    assert mask_secrets(line) == line
