from decimal import Decimal

import pytest

from engine.formats import FormatError, xml

CATALOG = """<?xml version="1.0"?>
<catalog xmlns:x="urn:x">
  <note>first</note>
  <book id="007"><x:title lang="en">A &amp; B</x:title><price>1.50</price><tag>a</tag><tag>b</tag></book>
  <book id="8"><x:title><![CDATA[<C>]]></x:title><sold>true</sold><tag>c</tag><empty/></book>
</catalog>"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "in.xml").write_text(content)
        return list(xml.read_rows(tmp_path / "in.xml", **options))

    return read


def test_a_query_gives_a_row_for_each_element(read):
    assert read(CATALOG, query="/catalog/book", force_list=["tag"]) == [
        {"id": "007", "title": {"lang": "en", "content": "A & B"}, "price": Decimal("1.50"), "tag": ["a", "b"]},
        {"id": 8, "title": "<C>", "sold": True, "tag": ["c"], "empty": ""},
    ]


def test_with_a_query_a_namespace_declaration_is_no_field(read):
    assert read('<a><b xmlns:dc="u"><t xmlns="v">x</t></b></a>', query="/a/b") == [{"t": "x"}]


def test_a_document_is_one_row_unless_it_is_only_a_list(read):
    assert read("<a><b>1</b><c>2</c></a>") == [{"a": {"b": 1, "c": 2}}]
    assert read("<a><b>1</b><b>2</b></a>") == [1, 2]
    assert read("") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<a>\n<b></a>", "line 2 is not valid XML: mismatched tag"),
        ("<a>", "line 1 is not valid XML: no element found"),
        ('<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>', 'declares the entity "x"'),
        ("<a>" * 300, "over 256 deep"),
    ],
)
def test_bad_documents_are_refused(read, content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_written_rows_read_back_and_text_stays_text(tmp_path):
    rows = [{"a": "</a><b>", "n": [1, 2], "m": {"k": "v"}}, {"a": "é"}]

    assert xml.write_rows(tmp_path / "out", rows, root="items", text_of=str, charset="ISO-8859-1") == 2
    assert list(xml.read_rows(tmp_path / "out", charset="ISO-8859-1")) == rows
    with pytest.raises(FormatError, match='"a><b" cannot name an XML element'):
        xml.write_rows(tmp_path / "out", [{"a><b": 1}], root="items", text_of=str)
