import gzip
import io
import tarfile
import zipfile

from tests.support.data import outcome_of, problems_of


async def test_a_file_is_compressed_and_restored_under_its_name(workspace):
    packed = await outcome_of(
        workspace, "compress.FileCompress", from_=workspace.put("a,b\n", "x.csv"), compression="GZIP"
    )
    restored = await outcome_of(workspace, "compress.FileDecompress", from_=packed.outputs["uri"], compression="GZIP")

    assert gzip.decompress(packed.path().read_bytes()) == b"a,b\n"
    assert (restored.path().name, restored.text()) == ("x.csv", "a,b\n")


async def test_an_archive_holds_each_file_under_its_name(workspace):
    large = "x" * 2_500_000
    files, kind = (
        {"a/n.txt": workspace.put(large), "b/n.txt": workspace.put("")},
        {"algorithm": "TAR", "compression": "GZIP"},
    )

    packed = await outcome_of(workspace, "compress.ArchiveCompress", from_=files, **kind)
    unpacked = await outcome_of(workspace, "compress.ArchiveDecompress", from_=packed.outputs["uri"], **kind)

    with tarfile.open(packed.path()) as tar:
        assert tar.getnames() == list(files)
    assert {name: unpacked.text(uri) for name, uri in unpacked.outputs["files"].items()} == {
        "a/n.txt": large,
        "b/n.txt": "",
    }


async def test_nothing_is_stored_from_an_archive_that_is_refused(workspace):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("good", "1")
        archive.writestr("../bad", "2")

    failed = await outcome_of(
        workspace, "compress.ArchiveDecompress", from_=workspace.put(content.getvalue()), algorithm="ZIP"
    )

    assert ('"../bad" would lie outside' in failed.error, failed.stored_files()) == (True, [])


def test_a_method_that_only_kestra_has_is_a_gap_and_an_unknown_one_an_error():
    assert problems_of("compress.FileCompress", from_="x", compression="LZ4FRAME") == ["unsupported-property"]
    assert problems_of("compress.FileCompress", from_="x", compression="GZ") == ["invalid-value"]
