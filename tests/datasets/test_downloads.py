import hashlib
import lzma
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from nosepose.datasets import afw, pointing04
from nosepose.datasets.io import downloads
from nosepose.errors import InputError
from tests.datasets.layouts import write_afw, write_pointing04
from tests.datasets.test_readers import real

SHIPPED = dict(downloads.DOWNLOADS)


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path[1:]))
        super().do_GET()

    def log_message(self, *args):
        pass


def checksums(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves tiny datasets on loopback in place of the real ones."""
    served = tmp_path / "served"
    write_afw(served / "afw", photos=3)
    write_pointing04(served / "pointing04", people=(1, 11), shots=1)
    (served / "pointing04/noses.csv").rename(served / "noses.csv")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        server.folder, server.asked = served, []
        server.socket.listen(32)
        for name, download in SHIPPED.items():
            listing = tmp_path / f"{name}.xz"
            lines = (f"{digest}  {file}\n" for file, digest in checksums(served / name).items())
            listing.write_bytes(lzma.compress("".join(lines).encode()))
            urls = dict.fromkeys(download.urls, f"http://127.0.0.1:{server.server_port}/{name}")
            local = replace(download, checksums=listing, urls=urls)
            monkeypatch.setitem(downloads.DOWNLOADS, name, local)
        monkeypatch.setattr(downloads, "RETRIES", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_tilde_that_no_shell_expanded_makes_no_folder_of_that_name(server, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    downloads.ensure("afw", "~/afw")
    assert (tmp_path / "home/afw/anno.mat").is_file() and not (tmp_path / "~").exists()


@pytest.mark.parametrize(("name", "author"), [("afw", "Ramanan"), ("pointing04", "Gourier")])
def test_an_absent_dataset_is_downloaded_once_after_its_terms(
    server, tmp_path, capsys, name, author
):
    root = tmp_path / "data" / name
    downloads.ensure(name, root)
    assert checksums(root) == checksums(server.folder / name)
    printed = capsys.readouterr().err
    assert printed.index(author) < printed.index("100%")
    server.asked.clear()
    downloads.ensure(name, root)
    assert not server.asked and not capsys.readouterr().err


@pytest.mark.parametrize("fault", ["missing", "altered"])
def test_a_failed_download_leaves_no_dataset_and_resumes(server, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(downloads, "THREADS", 1)
    root, expected = tmp_path / "afw", checksums(server.folder / "afw")
    last = server.folder / "afw" / list(expected)[-1]
    content = last.read_bytes()
    last.unlink()
    if fault == "altered":
        last.write_bytes(content[:-1])
    with pytest.raises(InputError, match=f"(?s){last.name}.*resume, or copy"):
        downloads.ensure("afw", root)
    assert not root.exists()

    last.write_bytes(content)
    (tmp_path / ".afw.partial/tmp_of_a_killed_job").touch()
    server.asked.clear()
    downloads.ensure("afw", root)
    assert server.asked == [f"afw/{last.name}"]
    assert checksums(root) == expected


def test_parallel_jobs_share_one_download(server, tmp_path):
    def job(_):
        downloads.ensure("afw", tmp_path / "afw")
        return len(afw.read(tmp_path / "afw"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, range(4))) == [4] * 4
    assert len(server.asked) == len(checksums(server.folder / "afw"))


def test_an_empty_folder_is_filled(server, tmp_path):
    (tmp_path / "afw").mkdir()
    downloads.ensure("afw", tmp_path / "afw")
    assert checksums(tmp_path / "afw") == checksums(server.folder / "afw")


def test_the_users_own_files_are_kept(server, tmp_path):
    root = tmp_path / "pointing04"
    root.mkdir()
    (server.folder / "noses.csv").rename(root / "noses.csv")
    downloads.ensure("pointing04", root)
    assert len(pointing04.read(root)) == 4


def test_an_impossible_request_is_refused_before_any_download(server, tmp_path):
    (tmp_path / "file").touch()
    for name, root, cause in [
        ("aflw2000", "aflw2000", "has no download"),
        ("afw", "file", "move it away"),
        ("afw", "file/afw", "could not download"),
    ]:
        with pytest.raises(InputError, match=cause):
            downloads.ensure(name, tmp_path / root)
    assert not server.asked


def listed(name):
    with lzma.open(SHIPPED[name].checksums, "rt") as lines:
        return {Path(file): digest for digest, file in map(str.split, lines)}


@pytest.mark.parametrize(("name", "count"), [("afw", 205 + 1), ("pointing04", 2 * 2790 + 1)])
def test_every_listed_file_has_an_address(name, count):
    files = listed(name)
    assert len(files) == count
    assert {file.suffix for file in files} == set(SHIPPED[name].urls)
    assert any(file.match(SHIPPED[name].marker) for file in files)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_checksums_are_those_of_the_real_data(name):
    assert set(listed(name).values()) <= set(checksums(real(name)).values())
