import gzip

import pytest

from topk_cli.item_file import read_items
from topk_client import Item
from topk_engine import InvalidInput


@pytest.fixture
def read(tmp_path):
    def read(name, content, no_header=False, encoding="utf-8", **named):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_items(str(path), named, no_header, encoding, None).items

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,label\n007,Café\nNA,"x, y"\n'),
        (
            "a.csv",
            "\ufeffMenu;;\r\n\r\nItem ID; Name ;Price\r\n007;Cafe\u0301;1\r\n;;\r\nNA;x, y;2",
        ),
        ("a.txt", "ID\tTitle\n007\tCafé\nNA\tx,\u00a0y\n"),
        ("a.json", '[{"id": "007", "label": "Café"}, {"id": "NA", "label": "x, y"}]'),
        ("a.csv.gz", gzip.compress('label,id\nCafé,007\n"x, y",NA'.encode())),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, name, content):
    assert read(name, content) == [Item("007", "Café"), Item("NA", "x, y")]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "1e3\nName\nsalt, pepper\n", {}),
        ("a", "\ufeff 1e3 \r\n\r\nName\r\nsalt, pepper", {}),
        ("a.txt", "1e3\nName\nsalt, pepper\n", {"encoding": "utf-16"}),
        ("a.json", '["1e3", "Name", "salt, pepper"]', {}),
        ("a.csv", '1e3,\nName,\n"salt, pepper",\n', {"no_header": True}),
        ("a.csv", 'Dish\n1e3\nName\n"salt, pepper"\n', {"id": "dish"}),
    ],
)
def test_a_list_keeps_every_line(read, name, content, options):
    assert [item.id for item in read(name, content, **options)] == ["1e3", "Name", "salt, pepper"]


def test_every_field_has_a_column(read):
    content = (
        "sku;title;description;image_url;payload;Ours\nx;X;Long;https://example.org/x;{};0,5\n"
    )
    expected = Item("x", "X", "Long", "https://example.org/x", "{}", 0.5)
    assert read("a.csv", content, score="ours") == [expected]


def test_texts_alone_are_numbered(read):
    assert read("a.csv", "text\nOne\nTwo\n") == [Item("1", text="One"), Item("2", text="Two")]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", " \n", {}, "empty"),
        ("a.csv", "id,label\n", {}, "no items"),
        ("a.csv", "Flavour\nmango\nlemon\n", {}, "'Flavour' is a header or an item"),
        ("a.csv", "mango\nname\nlemon\n", {}, "--no-header"),
        ("a.txt", "dish,price\nsoup,3\n", {}, "--id-column"),
        ("a.csv", "soup,3\nrice,2\n", {"no_header": True}, "several cells"),
        ("a.csv", "id,label\na,A\n,B\n", {}, "item 2 has no id: B"),
        ("a.csv", "id,label\na,A\n", {"text": "body"}, "no column 'body'"),
        ("a.csv", "id,prior_score\na,high\n", {}, "score of 'a'"),
        ("a.csv", "id,label,price\na,A,1\nb,B,2\nTotal,,3\n", {}, "footer"),
        ("a.jsonl", '{"dish": "soup"}\n', {}, "--id-column"),
        ("a.txt", b"caf\xe9\n", {}, "--encoding"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(read, name, content, options, message):
    with pytest.raises(InvalidInput, match=message):
        read(name, content, **options)
