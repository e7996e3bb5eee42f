import os

import pytest
from matplotlib.figure import Figure

from propersem.errors import SemError
from propersem.output.figures import save_figure
from propersem.output.files import whole_file


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_permissions_and_links_are_those_of_an_ordinary_write(tmp_path):
    plain, new, link = tmp_path / "plain", tmp_path / "new", tmp_path / "link"
    plain.write_text("")
    with whole_file(new) as draft:
        draft.write_text("first")
    assert new.stat().st_mode == plain.stat().st_mode
    new.chmod(0o600)
    link.symlink_to(new)
    with whole_file(link) as draft:
        draft.write_text("second")
    assert (new.read_text(), new.stat().st_mode & 0o777) == ("second", 0o600)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent/a.svg", "no folder"), ("folder.svg", "is a folder"), ("a.gif", r"\.svg, \.pdf")],
)
def test_a_bad_path_names_its_fault(tmp_path, name, message):
    (tmp_path / "folder.svg").mkdir()
    with pytest.raises(SemError, match=message):
        save_figure(Figure(), tmp_path / name)


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.pdf", b"%PDF"), ("a.PNG", b"\x89PNG")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    save_figure(Figure(figsize=(1, 1)), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
