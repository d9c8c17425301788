import pytest

from engine.errors import FlowdeckError
from engine.store.env_files import read_env_file


def read(tmp_path, content, name=".env", **options):
    (tmp_path / name).write_bytes(content)
    return read_env_file(tmp_path / name, **options)


def test_a_file_saved_on_windows_reads_like_any_other_and_nothing_is_expanded(tmp_path):
    content = b'\xef\xbb\xbfA=pa$HOME\r\n\r\n# note\r\nexport B = "two\r\nlines"\r\nEMPTY=\r\n'

    assert read(tmp_path, content) == {"A": "pa$HOME", "B": "two\nlines"}


def test_kestras_encoded_file_is_decoded_and_a_doubtful_one_is_asked_about(tmp_path):
    content = b"SECRET_TOKEN=aGkK\nENV_REGION=eu\n"

    assert read(tmp_path, content, ".env_encoded") == {"TOKEN": "hi", "ENV_REGION": "eu"}
    assert read(tmp_path, content, encoded=False)["SECRET_TOKEN"] == "aGkK"
    with pytest.raises(FlowdeckError, match="may be base64"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"A=1\n\nhunter2\n", ".env:3: this line is not NAME=VALUE"),
        ("A=hunter2".encode("utf-16"), "not UTF-8"),
        (b"# nothing\n", "sets no value"),
    ],
)
def test_a_bad_file_is_refused_without_quoting_it(tmp_path, content, message):
    with pytest.raises(FlowdeckError, match=message) as caught:
        read(tmp_path, content)

    assert "hunter2" not in str(caught.value)
