"""The results, as Markdown."""

from collections.abc import Sequence
from typing import NamedTuple


class Pair(NamedTuple):
    """Ours beside a peer's. The ratio is ours to theirs, so that less is better, but for a speed."""

    work: str
    ours: float
    theirs: float
    unit: str
    must: float
    aim: float | None = None
    is_speed: bool = False

    @property
    def ratio(self) -> float:
        over, under = (self.theirs, self.ours) if self.is_speed else (self.ours, self.theirs)
        return over / under if under else float("inf") if over else 1.0

    def reaches(self, goal: float) -> bool:
        return self.ratio >= goal if self.is_speed else self.ratio <= goal

    @property
    def holds(self) -> bool:
        return self.reaches(self.must)

    def cells(self) -> list[str]:
        sign = "≥" if self.is_speed else "≤"
        result = "aim" if self.aim and self.reaches(self.aim) else "must" if self.holds else "**missed**"
        goals = [f"{sign} {goal:g}x" if goal else "" for goal in (self.must, self.aim)]
        figures = [f"{figure:.3g} {self.unit}" for figure in (self.ours, self.theirs)]
        return [self.work, *figures, f"{self.ratio:.2f}x", *goals, result]


class Figure(NamedTuple):
    """One that has no peer."""

    work: str
    found: str
    holds: bool = True

    def cells(self) -> list[str]:
        return [self.work, " ".join(self.found.split()) + ("" if self.holds else " (**failed**)")]


Result = Pair | Figure
_HEADS = {Pair: ["Work", "turnwatch", "Beside", "Ratio", "Must", "Aim", "Reached"], Figure: ["Work", "Found"]}


def markdown(results: Sequence[Result]) -> str:
    tables = []
    for shape, heads in _HEADS.items():
        if rows := [result.cells() for result in results if isinstance(result, shape)]:
            tables.append("\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows)))
    return "\n\n".join(tables)
