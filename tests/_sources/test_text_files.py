"""CSV and JSON Lines as people save them give the clean file's values, or an error that says where."""

import gzip
import json
import re

import pyarrow as pa
import pytest

from fastml._sources.batches import Role
from fastml._sources.opening import open_source

WANTED = {"y": Role.BINARY_LABEL, "score": Role.NUMBER, "country": Role.KEY}
CLEAN = "id,y,score,country\n1,0,0.25,NA\n2,1,0.125,Côte\n3,1,1,FR\n4,0,0.5,FR\n"
VALUES = {"y": [0, 1, 1, 0], "score": [0.25, 0.125, 1, 0.5], "country": ["NA", "Côte", "FR", "FR"]}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(*contents, wanted=WANTED, suffix=".csv"):
        for number, content in enumerate(contents):
            path = tmp_path / f"part{number}{suffix}"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        reader = open_source(tmp_path, wanted)
        values = {name: [] for name in reader.names}
        for batch in reader.batches:
            for name, column in zip(batch.names, batch.columns):
                values[name] += column.to_pylist()
        return values

    return read


def before_row_3(line):
    return CLEAN.replace("3,1,1", f"{line}\n3,1,1")


SAME = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": re.sub(r"0\.(\d+)", r'"0,\1"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "title": "Predictions for March\n\n\n" + CLEAN,
    "title with a comma": "Predictions, March\n\n" + SEMICOLONS,
    "padded title": "Predictions,,,\n,,,\n" + CLEAN,
    "leading empty lines": "\n\n" + CLEAN,
    "empty line": before_row_3(""),
    "line of spaces": before_row_3("   "),
    "line of separators": before_row_3(",,,") + ",,,\n",
    "rule": before_row_3("------").replace("country\n", "country\n==,==,==,==\n"),
    "header in capitals": CLEAN.replace("y,score,country", " Y ,Score ,COUNTRY"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "labels with a point": re.sub(r"(?m)^(\d,\d)", r"\1.0", CLEAN),
    "labels as savetxt writes them": re.sub(r"(?m)^(\d,\d)", r"\1.000e+00", CLEAN),
    "decomposed accents": CLEAN.replace("ô", "o\u0302"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_values(read, form):
    assert repr(read(SAME[form])) == repr(VALUES | {"score": [0.25, 0.125, 1.0, 0.5]})
    assert read(SAME[form], wanted=None) == read(SAME[form], wanted=None) | {"id": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    "content",
    [CLEAN.replace("\n2,", '\n"two\nlines",'), CLEAN.replace("\n2,", "\n#2,"), CLEAN.replace("\n2,", "\n,")],
)
def test_an_odd_first_cell_hides_no_row(read, content, either_path):
    assert read(content) == VALUES


def test_a_late_line_break_in_quotes_loses_and_repeats_no_row(read, tiny_chunks):
    rows = [f"{i},x" for i in range(9000)]
    rows[8000] = '8000,"a\nb"'
    assert read("\n".join(["n,note", *rows]), wanted={"n": Role.NUMBER}) == {"n": list(range(9000))}


def test_labels_in_words(read):
    found = read("y,score\nTRUE,1\nFALSE,0\n", "y,score\n1,1\nfalse,0\n", wanted={"y": Role.BINARY_LABEL})
    assert repr(found["y"]) == "[True, False, True, False]"
    assert read("y,s\n0,1\n0,1\n", "y,s\n0,1\n", wanted={"y": Role.BINARY_LABEL}) == {"y": [0, 0, 0]}


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["10", "9", "", "NA"], [10, 9, None, None]),
        (["01234", "1234"], ["01234", "1234"]),
        (["3.1", "3.10"], ["3.1", "3.10"]),
        (["0.5", "2"], [0.5, 2.0]),
        (["1_2", "12"], ["1_2", "12"]),
        (["NA", "NA"], ["NA", "NA"]),
        (["9007199254740993", "9007199254740992"], [9007199254740993, 9007199254740992]),
        (["99999999999999999991", "99999999999999999992"], ["99999999999999999991", "99999999999999999992"]),
    ],
)
def test_distinct_keys_stay_distinct(read, cells, keys):
    content = "".join(["id,key\n", *(f"7,{cell}\n" for cell in cells)])
    assert repr(read(content, wanted={"key": Role.KEY})["key"]) == repr(keys)


def test_first_rows_that_look_like_integers(read):
    found = read("y;score;country\n" + "0;1;7\n" * 30_000 + "1;0,5;A7\n")
    assert [found[name][-2:] for name in WANTED] == [[0, 1], [1, 0.5], ["7", "A7"]]


def test_a_later_file_decides_a_key_s_type_too(read):
    assert read("y,score,country\n0,1,7\n", "country,y,score\nA7,1,0\n")["country"] == ["7", "A7"]


BROKEN = {
    "dirty cell": (CLEAN.replace("0.125", "#DIV/0!"), "row 2: column 'score' has '#DIV/0!'"),
    "third label": (CLEAN.replace("3,1,", "3,?,"), r"row 3: column 'y' has '\?'"),
    "totals": (CLEAN + "Total,1,1.875,\n", "row 5: it is a row of totals"),
    "cut short": (CLEAN[:-5], "row 4: it has fewer fields"),
    "unquoted comma": (CLEAN.replace("0.125", "0,125"), "row 2: it has more fields"),
    "longer last row": (CLEAN + "5,1,0.5,FR,x\n", "row 5: it has more fields"),
    "two decimal marks": (SEMICOLONS.replace("3;1;1", "3;1;1.234"), "row 3: .*'1.234'.*thousands"),
    "thousands or decimals": ("y;score;country\n1;1,234;FR\n0;2;FR\n", "row 1: .*'1,234'.*thousands"),
    "repeated header": (CLEAN + CLEAN, "row 5: column 'y' has 'y'"),
    "header in the middle": ("7,1,0.5,FR\n" + CLEAN, "data above its header"),
    "no header": (CLEAN.partition("\n")[2], "no header"),
    "open quote": (CLEAN.replace("Côte", '"Côte'), "damaged|quote"),
    "open quote, mixed line ends": (SAME["mixed line ends"].replace("Côte", '"Côte'), "damaged|quote"),
    "Latin-1": (CLEAN.encode("latin-1"), "Save it as UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), "Save it as UTF-8"),
    "empty": ("", "is empty"),
    "blank": ("\n\n", "is empty"),
    "misspelt": (CLEAN.replace("score", "scores"), "no column 'score'. Did you mean 'scores'"),
    "ambiguous": (CLEAN.replace("id,y,score", "Score,y,SCORE"), "2 columns that 'score' could mean"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_errors_name_the_file_and_the_cause(read, fault):
    content, message = BROKEN[fault]
    with pytest.raises(ValueError, match=rf"part0\.csv.*({message})"):
        read(content)


def test_rows_are_numbered_across_batches(read, tiny_chunks):
    with pytest.raises(ValueError, match=r"part1\.csv, row 301: column 'score'"):
        read(CLEAN, "y,score,country\n" + "0,0.5,FR\n1,0.5,FR\n" * 150 + "1,high,FR\n")


def test_total_is_a_value_like_any_other_unless_it_ends_the_file_alone(read):
    assert read("kind,n\nTotal,1\nPart,2\nTotal,3\n", wanted=None)["n"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [(".gz", gzip.compress), (".zst", lambda raw: pa.compress(raw, "zstd", asbytes=True))],
)
def test_compressed_files_are_whole_or_refused(read, suffix, compress):
    assert read(compress(CLEAN.encode()), suffix=f".CSV{suffix}") == VALUES
    long = compress((CLEAN + "".join(f"{i},1,0.{i},FR\n" for i in range(20_000))).encode())
    with pytest.raises(ValueError, match="cut short"):
        read(long[: len(long) // 2], suffix=f".CSV{suffix}")


def test_json_lines(read):
    lines = [json.dumps(dict(zip(VALUES, row)) | {"Y": [1]}) for row in zip(*VALUES.values())]
    assert read("\r\n".join(lines) + "\n\n", suffix=".jsonl") == VALUES
    assert read('{"a/b": 1}\n {"~": "x"}', suffix=".jsonl", wanted=None) == {
        "a/b": [1, None],
        "~": [None, "x"],
    }
    for last, message in [('{"y": 1, "sco', "line"), ("[1]", "row 5: it is not a JSON object")]:
        with pytest.raises(ValueError, match=rf"part0\.jsonl.*{message}"):
            read("\n".join([*lines, last]), suffix=".jsonl")
