import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import pytest

from engine.errors import LimitError
from engine.formats import FormatError, compression

CODECS = ["GZIP", "BZIP2", "XZ", "LZMA", "DEFLATE", "ZSTD"]
DATA = b"".join(b"%d\n" % n for n in range(20_000))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_bytes(DATA)
    return tmp_path / "source"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder"


@pytest.mark.parametrize("codec", CODECS)
def test_a_file_comes_back_whole_and_a_cut_one_is_refused(tmp_path, source, codec):
    packed, unpacked = tmp_path / "packed", tmp_path / "unpacked"

    compression.compress(source, packed, codec)
    compression.decompress(packed, unpacked, codec)

    assert unpacked.read_bytes() == DATA
    if theirs := {"GZIP": gzip, "XZ": lzma, "LZMA": lzma, "DEFLATE": zlib}.get(codec):
        assert theirs.decompress(packed.read_bytes()) == DATA
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(FormatError, match=f"cannot be read as {codec}"):
        compression.decompress(packed, unpacked, codec)


@pytest.mark.parametrize("codec", [None, "GZIP", "DEFLATE"])
@pytest.mark.parametrize("algorithm", ["ZIP", "TAR"])
def test_an_archive_gives_back_its_files(tmp_path, source, folder, algorithm, codec):
    compression.pack({"a b.txt": source, "é/c": source}, tmp_path / "archive", algorithm, codec)

    files, left_out = compression.unpack(tmp_path / "archive", folder, algorithm, codec)

    assert ({name: path.read_bytes() for name, path in files.items()}, left_out) == ({"a b.txt": DATA, "é/c": DATA}, [])


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "/escaped", "..\\escaped"])
def test_an_entry_that_leads_out_of_the_folder_is_refused(tmp_path, folder, name):
    with zipfile.ZipFile(tmp_path / "archive", "w") as archive:
        archive.writestr(name, "x")

    with pytest.raises(FormatError, match="would lie outside"):
        compression.unpack(tmp_path / "archive", folder, "ZIP", None)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "folder"]


def test_a_link_is_never_followed(tmp_path, folder):
    link, through = tarfile.TarInfo("link"), tarfile.TarInfo("link/escaped")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "archive", "w") as tar:
        tar.addfile(link)
        tar.addfile(through, io.BytesIO())

    files, left_out = compression.unpack(tmp_path / "archive", folder, "TAR", None)

    assert (files["link/escaped"].parent, left_out) == (folder, ["link"])
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(("algorithm", "codec"), [("ZIP", None), ("TAR", "GZIP")])
def test_an_archive_cannot_expand_without_bound(tmp_path, source, folder, monkeypatch, algorithm, codec):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 1 << 20)
    source.write_bytes(bytes(1 << 19))
    compression.pack({str(n): source for n in range(12)}, tmp_path / "archive", algorithm, codec)

    with pytest.raises(LimitError, match="to over 200 times its size"):
        compression.unpack(tmp_path / "archive", folder, algorithm, codec)
    assert sum(path.stat().st_size for path in folder.iterdir()) < 2 << 20
