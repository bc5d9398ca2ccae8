import gzip
import os

import pytest

from fenbu import InputError
from fenbu.files import write_whole
from fenbu.plot import picture


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "a.txt", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_whole(tmp_path / "a.txt", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_links_and_permissions_are_kept(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link.gz").symlink_to(tmp_path / "real")
    write_whole(tmp_path / "link.gz", "é")
    assert gzip.decompress((tmp_path / "real").read_bytes()).decode() == "é"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_pictures_keep_text_as_text(tmp_path):
    with picture(tmp_path / "a.svg") as figure:
        figure.add_subplot().set_title(r"$5 <b> $\oops 分布")
    assert r"$5 &lt;b&gt; $\oops 分布" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="picture format"), picture(tmp_path / "a.doc"):
        pass
