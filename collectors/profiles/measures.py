"""What a number counts, going by the words of its name in whatever order and spelling.

`n_prompt`, `tokIn`, `input_token_count` and "900 prompt tokens" are all made of the same few ideas.
"""

from collectors.model.patterns import lazy
from collectors.profiles.slots import Slot

_IDEAS = {
    "prompt": "prompt prompts",
    "in": "in input inputs inp sent request req",
    "out": "out output outputs completion compl gen generated candidates candidate received recv",
    "text": "text content reply answer response resp visible said generation",
    "think": "reasoning think thinking thought thoughts musing cot",
    "cache": "cache",
    "cached": "cached hit hits",
    "move": "read r write w creation create created",
    "context": "context ctx",
    "window": "window limit max maximum capacity",
    "total": "total",
    "tokens": "tokens token toks tok tkns tkn tks tk",
    "number": "n num count cnt size used usage",
    "chars": "chars char characters ch len length bytes words",
    "filler": "llm model api last this call of the",
    "other": "cost price usd cents ms sec per rate sum cum avg est remaining left budget audio image tool"
    " accepted rejected user query system session daily run before after min id details detail",
}
_IDEA_OF = {word: idea for idea, words in _IDEAS.items() for word in words.split()}
_WORDS = lazy(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_GLUED = lazy("|".join(sorted((word for word in _IDEA_OF if len(word) > 2), key=len, reverse=True)))


def measure_of(name: str) -> Slot | None:
    words = [word.lower() for word in _WORDS.findall(name)]
    if len(words) == 1 and "".join(glued := _GLUED.findall(words[0])) == words[0]:
        words = glued  # PROMPTTOKENS
    ideas = {_IDEA_OF.get(word, "unknown") for word in words} - {"filler"}
    if "other" in ideas or not ideas:
        return None
    if "context" in ideas:
        return _of_context(ideas, words)
    if "window" in ideas:  # max_tokens alone limits the output
        return Slot.WINDOW if "tokens" in ideas and ("in" in ideas or "window" in words) else None
    if "chars" in ideas:
        return _of_characters(ideas, words)
    # One word of the harness's own may come first: gemini_input_tokens.
    is_known = "unknown" not in ideas or ("tokens" in ideas and all(word in _IDEA_OF for word in words[1:]))
    return _of_tokens(ideas, words) if is_known else None


def _of_characters(ideas: set[str], words: list[str]) -> Slot | None:
    if "think" in ideas:
        return Slot.REASONING_SIZE
    subjects = ideas - {"chars", "number"}
    return Slot.TEXT_SIZE if subjects <= {"text", "out"} and (subjects or "chars" in words) else None


def _of_context(ideas: set[str], words: list[str]) -> Slot | None:
    if "unknown" in ideas:
        return None
    if "window" in ideas or "length" in words or words in (["n", "ctx"], ["num", "ctx"]):
        return Slot.WINDOW
    return Slot.GAUGE if ideas & {"tokens", "number"} else None


def _of_tokens(ideas: set[str], words: list[str]) -> Slot | None:
    if "cache" in ideas or "cached" in ideas:
        if "move" not in ideas or "cached" in ideas:
            return Slot.CACHE_INSIDE
        # Anthropic's cache_read_input_tokens is beside the input. Libraries differ on cache_read_tokens.
        return Slot.CACHE_EITHER if "tokens" in ideas and "in" not in ideas else Slot.CACHE_BESIDE
    if not ideas & {"tokens", "number"}:
        return None
    if words[0] in ("request", "req") and "tokens" not in ideas:
        return None  # request_count
    if words[0].startswith("candidate") and "tokens" not in ideas:
        return None  # how many were asked for
    if "total" in ideas:
        return Slot.TOTAL if ideas - {"number"} == {"total", "tokens"} else None
    for idea, measure in (("think", Slot.REASONING_TOKENS), ("prompt", Slot.PROMPT), ("in", Slot.INPUT)):
        if idea in ideas:
            return measure
    # text_tokens is a part of the prompt as often as of the output.
    is_answer = ideas - {"number"} == {"text", "tokens"} and "text" not in words and "content" not in words
    return Slot.OUTPUT if "out" in ideas or is_answer else None
