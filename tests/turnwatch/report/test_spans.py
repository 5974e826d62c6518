from datetime import datetime

import pytest

from turnwatch.report.digest import Span
from turnwatch.report.spans import span_of, span_text


def march(text):
    return datetime.fromisoformat(f"2026-03-{text}").timestamp()


@pytest.mark.parametrize(
    ("first", "last", "since", "until", "said"),
    [
        ("10 17:00", "10 18:00", "03:00", "23:59", "from 10 03:00:00 up to 10 23:59:59"),
        ("10 17:00", "10 18:00", "19:00", None, "from 10 19:00:00"),
        ("10 17:00", "10 18:00", None, "16:00", "up to 10 16:00:59"),
        ("10 17:00", "12 12:00", "17:30", None, "from 11 17:30:00"),
        ("10 23:00", "11 01:00", "22:00", "02:00", "from 10 22:00:00 up to 11 02:00:59"),
        ("11 00:10", "11 03:00", "23:00", "06:00", "from 10 23:00:00 up to 11 06:00:59"),
        ("10 17:00", "10 18:00", "17:30", "2h", "from 10 17:30:00 up to 20 10:00:00"),
    ],
)
def test_a_time_of_day_falls_in_or_beside_the_recording(first, last, since, until, said):
    span = span_of(since, until, march("20 12:00"), lambda: Span(march(first), march(last)))
    assert span_text(span).replace("2026-03-", "") == said


def test_a_duration_counts_from_now_and_reads_nothing():
    assert span_of("2h", None, march("20 12:00"), pytest.fail) == Span(march("20 10:00"))
