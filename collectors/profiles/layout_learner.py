"""Collect one stream's voted records by their wording, and keep a layout for each wording that recurs."""

from collections import deque

from msgspec import Struct, structs

from collectors.profiles import gaps
from collectors.profiles.entries import Voter
from collectors.profiles.layouts import LONGEST_CHARS, Example, Layout, key_of, layout_of

_FIRST_VOTES = 40  # a stream with no more records than this is quicker to vote on than to learn
_FREE_EXAMPLES = 400
_VOTES_FOR_AN_EXAMPLE = 20  # after those, so that learning stays cheap where no wording lasts
_ENOUGH_EXAMPLES = 5
_MOST_TRIES = 12  # at one wording's layout
_MOST_WORDINGS = 64
_MOST_NOISE = 200


class _Wording(Struct):
    examples: list[Example] = []
    tries: int = 0
    layout: Layout | None = None


class LayoutLearner:
    def __init__(self, voter: Voter) -> None:
        self._voter = voter
        self._wordings: dict[object, _Wording] = {}  # the one that was voted on last comes last
        self._noise: deque[int] = deque(maxlen=_MOST_NOISE)
        self._votes = self._examples = 0
        self.layouts: list[Layout] = []

    def learn(self, example: Example) -> None:
        """`layouts` is another list if this has made a layout, or widened one."""
        self._votes += 1
        if (
            self._votes <= _FIRST_VOTES
            or self._examples > _FREE_EXAMPLES + self._votes / _VOTES_FOR_AN_EXAMPLE
        ):
            return
        is_unfit = len(example.text) > LONGEST_CHARS or example.vote.excerpt or example.vote.depends_on_count
        if is_unfit or self._is_new_noise(example):
            return
        self._examples += 1
        example = example if self._voter.own else example.with_free_text_fenced()
        key = key_of(example, self._voter)
        wording = self._wordings[key] = self._wordings.pop(key, _Wording())
        if len(self._wordings) > _MOST_WORDINGS:
            self._forget_one()
        if wording.tries >= _MOST_TRIES or any(one.text == example.text for one in wording.examples):
            return
        vote = structs.replace(example.vote, facts=structs.replace(example.vote.facts))
        wording.examples.append(example._replace(vote=vote))
        if len(wording.examples) < _ENOUGH_EXAMPLES:
            return
        wording.tries += 1
        if (layout := layout_of(wording.examples, self._voter)) is None:
            wording.examples.pop(-1 if wording.layout else 0)
        else:
            wording.layout = layout
            self._list_layouts()

    def _is_new_noise(self, example: Example) -> bool:
        """Most of a tool's output comes only once, and is not worth a place among the wordings."""
        if not example.vote.says_nothing or (wording := hash(gaps.split(example.text)[0])) in self._noise:
            return False
        self._noise.append(wording)
        return True

    def _forget_one(self) -> None:
        without_layout = (key for key, one in list(self._wordings.items())[:-1] if one.layout is None)
        crowded = len(self.layouts) > _MOST_WORDINGS // 2
        if self._wordings.pop(next(iter(self._wordings) if crowded else without_layout)).layout:
            self._list_layouts()

    def _list_layouts(self) -> None:
        self.layouts = [one.layout for one in self._wordings.values() if one.layout is not None]
