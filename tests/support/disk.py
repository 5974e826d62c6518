"""Use up a small file system."""

import shutil


def fill(folder, leaving=0):
    filler = folder / "filler"
    filler.write_bytes(b"x" * (shutil.disk_usage(folder).free - leaving))
    return filler
