from contextlib import closing

from collectors.sources.tail import Tail


def test_copies_after_the_one_that_was_being_read_are_not_taken_for_old_lines(tmp_path):
    log = tmp_path / "sol.log"
    log.write_text("one\n")
    with closing(Tail(log)) as tail:
        tail.read()
        bookmark = tail.bookmark()
    for day, text in ((10, "two\n"), (11, "three\n")):
        log.rename(tmp_path / f"sol__2026-03-{day}_00-00-00.log")
        log.write_text(text)
    with closing(Tail(log)) as tail:
        tail.resume(bookmark)
        blocks = [(block.data, block.is_suspect) for block in iter(tail.read, None)]
    assert blocks == [(b"two\n", False), (b"three\n", False)]
