import gzip
import os
import shutil
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.sources.logfile import MAX_LINE_BYTES
from collectors.sources.tail import Tail
from tests.support.night import append


def drain(tail, **how):
    return b"".join(block.data for block in iter(lambda: tail.read(**how), None)).decode()


@pytest.fixture
def log(tmp_path):
    return tmp_path / "sol-out.log"


@pytest.fixture
def tail(log):
    with closing(Tail(log)) as following:
        yield following


def test_a_file_that_does_not_exist_yet_is_read_once_it_does(log, tail):
    assert drain(tail) == ""
    assert isinstance(tail.error, FileNotFoundError)
    append(log, "one\n")
    assert drain(tail) == "one\n"
    assert tail.error is None


def test_a_half_written_line_waits_for_its_end(log, tail):
    append(log, b"one\nna\xc3")
    assert drain(tail) == "one\n"
    append(log, b"\xafve\nlast")
    assert drain(tail) == "naïve\n"
    assert drain(tail, to_end=True) == "last\n"


def test_a_flushed_log_that_regrows_past_the_old_offset_is_read_from_its_start(log, tail):
    append(log, "old\n")
    drain(tail)
    log.write_text("new and longer\n")
    assert drain(tail) == "new and longer\n"


def test_a_renamed_log_is_followed_until_its_successor_is_written_to(log, tail):
    append(log, "one\n")
    drain(tail)
    moved = log.rename(log.with_name("elsewhere"))
    log.touch()
    append(moved, "two\n")
    assert drain(tail) == "two\n"
    append(log, "three\n")
    assert drain(tail) == "three\n"


def test_numbered_and_gzipped_copies_are_read_oldest_first(log, tail):
    log.with_name("sol-out.log.10.gz").write_bytes(gzip.compress(b"one\n"))
    log.with_name("sol-out.log.2.gz").write_bytes(gzip.compress(b"two\n"))
    log.with_name("sol-out.log.1").write_text("three\n")
    log.write_text("four\n")
    assert drain(tail) == "one\ntwo\nthree\nfour\n"


def test_a_copy_whose_original_is_not_truncated_yet_is_not_read_twice(log, tail):
    log.write_text("one\ntwo\n")
    shutil.copy(log, log.with_name("sol-out__2026-03-10_17-00-00.log"))
    assert drain(tail) == "one\ntwo\n"
    log.write_text("three\n")
    assert drain(tail) == "three\n"


def test_a_broken_gzip_gives_what_it_has_and_is_named(log, tail):
    lines = "".join(f"line {number}\n" for number in range(20_000))
    copy = log.with_name("sol-out.log.1.gz")
    copy.write_bytes(gzip.compress(lines.encode())[:-2000])
    log.write_text("live\n")
    text = drain(tail)
    assert text.startswith("line 0\nline 1\n")
    assert text.endswith("\nlive\n")
    assert "damaged" in tail.troubles[copy]


def test_an_enormous_line_costs_only_itself(log, tail):
    log.write_bytes(b"before\n" + b"x" * (MAX_LINE_BYTES * 2) + b"\nafter\n")
    lines = drain(tail).split("\n")
    assert (lines[0], lines[2]) == ("before", "after")
    assert "line 2" in tail.troubles[log]


def test_a_fifo_is_refused_and_not_waited_for(log, tail):
    os.mkfifo(log)
    assert drain(tail) == ""
    assert "not a regular file" in str(tail.error)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_other_encodings_come_out_as_utf8(log, tail, encoding):
    log.write_bytes("first line\nĊਊ two\n".encode(encoding))
    assert drain(tail) == "first line\nĊਊ two\n"


@given(
    st.lists(
        st.sampled_from(["write", "write", "half", "read", "copy", "gzip", "rename", "restart"]), max_size=40
    )
)
def test_whatever_the_rotations_each_line_is_read_once(actions):
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "sol-out.log")
        log.touch()
        tail, numbers, written, seen = Tail(log), count(), "", ""
        for step, action in enumerate([*actions, "write", "read"]):
            copy = log.with_name(f"sol-out__2026-03-10_17-00-{step:02}.log")
            is_whole = not written or written.endswith("\n")
            if action in ("write", "half"):
                text = f"line {next(numbers)}" + ("\n" if action == "write" else " ")
                append(log, text)
                written += text
            elif action == "read":
                seen += drain(tail)
            elif action == "restart":
                bookmark = tail.bookmark()
                tail.close()
                tail = Tail(log)
                tail.resume(bookmark)
            elif is_whole and action == "rename":
                log.rename(copy)
                log.touch()
            elif is_whole:
                packed = action == "gzip"
                copy.with_suffix(".log.gz" if packed else ".log").write_bytes(
                    gzip.compress(log.read_bytes()) if packed else log.read_bytes()
                )
                os.truncate(log, 0)
        tail.close()
    assert seen == written
