"""The same votes, however they were saved."""

import gzip
import io
import json

import polars as pl
import pytest

from tests.replay.logs import CLEAN, VOTES, topk, topk_json, votes_of
from topk_engine import InvalidInput
from topk_replay.reading import read_logs, records, sources, tables

FRAME = pl.read_csv(CLEAN.encode())
RECORDS = FRAME.to_dicts()
HEADER, _, BODY = CLEAN.partition("\n")


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Votes, week 3\n\n# exported today\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": "".join('"' + r.replace(",", '", "') + '"\n' for r in CLEAN.split()),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "total": CLEAN + "Total,,4",
    "trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "keywords retyped": CLEAN.replace("left\n", "LEFT.\n").replace("tie", "Ｔｉｅ"),
    "joined files": CLEAN.replace("Cy,Bob", f"\ufeff{HEADER}\nCy,Bob"),
    "notes": HEADER + ",note\n" + BODY.replace("\n", ',"a ""long""\nnote, too"\n'),
    "stray quote": HEADER + ",note\n" + BODY.replace("\n", ',12" disc\n', 1),
    "json": json.dumps(RECORDS, indent=2),
    "json nested": json.dumps([r | {"x": [{"y": "},"}, {"z": {}}], "w": 1} for r in RECORDS]),
    "json with nan": json.dumps([record | {"time": float("nan")} for record in RECORDS]),
    "json wrapped": json.dumps({"version": 1, "votes": RECORDS}),
    "json columns": json.dumps(FRAME.to_dict(as_series=False)),
    "json lines": FRAME.write_ndjson().replace("\n", "\n\n"),
    "json lines with nan": FRAME.write_ndjson().replace("}", ',"time":NaN}'),
    "parquet": parquet(FRAME.cast(pl.Categorical)),
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_votes_plain_or_gzipped(read, form):
    assert votes_of(read(SAVED[form])[0]) == VOTES
    assert votes_of(read(gzip.compress(as_bytes(SAVED[form])))[0]) == VOTES


@pytest.mark.parametrize("form", ["windows", "json", "json lines", "parquet"])
def test_a_pipe_is_read_like_a_file(form):
    for content in (as_bytes(SAVED[form]), gzip.compress(as_bytes(SAVED[form]))):
        assert topk_json("rank", "-", "--k", 1, input=content)["votes"] == 4


@pytest.mark.parametrize("size", [200, 333, 2048])
def test_no_vote_is_lost_where_blocks_meet(read, monkeypatch, size):
    for module in (sources, tables, records):
        monkeypatch.setattr(module, "BLOCK_SIZE", size)
    rows = [record | {"note": 'one,\n"two"}, {'} for record in RECORDS] * 30
    frame = pl.DataFrame(rows)
    expected = {pair: tuple(30 * count for count in counts) for pair, counts in VOTES.items()}
    for text in (frame.write_csv(), frame.write_ndjson(), json.dumps(rows, indent=1)):
        assert votes_of(read(text)[0]) == expected
    with pytest.raises(InvalidInput, match="row 122, column 'winner'"):
        read(frame.write_csv() + "Ann,Bob,who,\n")


def test_a_key_that_first_appears_late_is_not_passed_over(read, monkeypatch):
    for module in (sources, tables, records):
        monkeypatch.setattr(module, "BLOCK_SIZE", 200)
    late = json.dumps(RECORDS[0] | {"valid": False})
    with pytest.raises(InvalidInput, match="'valid'"):
        read(FRAME.write_ndjson() * 10 + late)


def test_ids_stay_text(read):
    ids = ["007", "7", "NA", "1e3", "1000", "null", "true", "nan"]
    frame = pl.DataFrame({"winner": ids, "loser": ids[1:] + ids[:1]})
    for content in (frame.write_csv(), frame.write_json(), frame.write_ndjson(), parquet(frame)):
        assert read(content)[0].items == sorted(ids)
    assert read('{"winner": 7, "loser": "007"}\n{"winner": "7", "loser": 8}')[0].n == 3


def test_ids_that_look_the_same_are_the_same(read):
    log, _ = read("winner,loser\nZo\u00eb B,x\n Zoe\u0308\u00a0B ,x\n")
    assert votes_of(log) == {("Zo\u00eb B", "x"): (2, 0, 0)}


@pytest.mark.parametrize(
    ("count", "options", "votes"),
    [
        ("1.2E+03", {}, 1200),
        ("1,200", {}, 1200),
        ("1.200,0", {}, 1200),
        ("1\u00a0200", {}, 1200),
        ("１２", {}, 12),
        ("1.000", {"decimal": ","}, 1000),
        ("1.000", {"decimal": "."}, 1),
    ],
)
def test_numbers_as_spreadsheets_write_them(read, count, options, votes):
    assert read(f"winner;loser;count\nx;y;{count}\n", **options)[1].votes == votes


def test_another_encoding_is_named_by_a_flag(read):
    content = "winner,loser\nKöln,Mainz\n".encode("cp1252")
    with pytest.raises(InvalidInput, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1252")[0].items == ["Köln", "Mainz"]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        ("winner,loser\nx,y\nSmith, J,x\n", "row 3 has more cells"),
        ('winner,loser\nx,y\n"x,y\nz,y\n', "row 3 has a quote"),
        ('{"winner":"x","loser":"y"}\n{"winner":', "record 2 is not valid JSON"),
        (json.dumps(RECORDS)[:-9], "not valid JSON"),
        ("// votes\n" + json.dumps(RECORDS), "no comment"),
        ("[[1, 2], [3, 4]]", "record 1 is not a JSON object"),
        ("[]", "no records"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip data is damaged"),
        (parquet(FRAME)[:-20], "cannot be read"),
        (b"PK\x03\x04....", "workbook"),
        (bytes(range(256)), "not utf-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_malformed_file_gets_one_line_that_names_it(saved, content, says):
    path = saved(content)
    run = topk("rank", path, "--k", 1)
    assert run.exit_code == 1
    assert path in run.stderr and says in run.stderr and run.stderr.count("\n") == 1


def test_a_missing_or_repeated_file_is_refused(saved):
    path = saved(CLEAN)
    with pytest.raises(InvalidInput, match="No such file"):
        read_logs([path + ".gone"])
    with pytest.raises(InvalidInput, match="named twice"):
        read_logs([path, path])
