"""Make many sightings at once that differ from one another in a few facts."""

from collections.abc import Iterable, Mapping
from itertools import repeat

from collectors.sighting import Sighting


def cast(mould: Sighting, facts: Mapping[str, Iterable[object]]) -> Iterable[Sighting]:
    """`facts` gives a column of values for each fact that differs; it must not be empty."""
    columns = [facts.get(name) or repeat(getattr(mould, name)) for name in Sighting.__struct_fields__]
    return map(Sighting, *columns)
