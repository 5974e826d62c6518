"""Know a model's name by its look."""

from collectors.model.patterns import lazy

_WORD = lazy(r"[\w./-]*\w")
_MODEL_NAME = lazy(
    r"(?i)(?:[\w.-]+/)*(?:[\w.]+-)?(?:gpt|claude|gemini|gemma|llama|m\w+tral|qwen|deepseek|grok|glm|kimi|phi)"
    r"[-\d][\w.:-]*(?<!\.py|\.md|\.js)(?<!\.log|\.txt)"
)


def is_model_name(value: str) -> bool:
    return _MODEL_NAME.fullmatch(value) is not None and any(map(str.isdigit, value))


def model_named_in(text: str) -> str | None:
    return next(filter(is_model_name, _WORD.findall(text)), None)
