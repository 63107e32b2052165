import csv
import io
import json
from datetime import date

import pytest
from harness import DATA, TEST_BIN, needs_data, run
from hypothesis import given
from hypothesis import strategies as st

PRINT_TABLE = TEST_BIN / "print_table"
pytestmark = pytest.mark.skipif(not PRINT_TABLE.exists(), reason="built without the workloads")

ROWS = [[1.5, -2, 3000.25], [4, 5.25, 6]]
NAMES = ["a", "b", "c"]
UNNAMED = [None] * 3


def read(text, *options):
    table = json.loads(run(PRINT_TABLE, "-", *options, input=text).stdout)
    return {"names": table["names"], "rows": table["rows"]}


def refusal(text, *options):
    return run(PRINT_TABLE, "-", *options, input=text, status=1).stderr


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,b,c\n1.5,-2,3000.25\n4,5.25,6\n", NAMES),
        ("1.5,-2,3000.25\n4,5.25,6", UNNAMED),
        ("\ufeffa,b,c\r\n1.5,-2,3000.25\r\n\r\n4,5.25,6\r\n,,\r\n", NAMES),
        ("a\tb\tc\n1,5\t-2\t3000,25\n4\t5,25\t6\n", NAMES),
        ("sep=;\na;b;c\n1,5;\u22122;3.000,25\n4;5,25;6\n", NAMES),
        ('"a","b","c"\n"1,5","-2","3 000,25"\n"4","5,25","6"\n', NAMES),
        ('a, b , c\n1.5, -2, "3,000.25"\n+4, 525e-2, 6.\n', NAMES),
        ("  a   b  c\n1.5  -2  3000.25 \n  4 5.25 6\n", NAMES),
        ("a|b|c\n1.5|-2|3000.25\n4|5.25|6\n", NAMES),
        ("My data\n2024\n\na,b,c\n1.5,-2,3000.25\n4,5.25,6\nSource: a lab\n", NAMES),
        ("My data,,\na,b,c\n(m),(s),(kg)\n1.5,-2,3000.25\n4,5.25,6\nTotal,3.25,3006.25\n", NAMES),
        ("My data\n1.5,-2,3000.25\n4,5.25,6\n", UNNAMED),
        ("My data\nr,1.5,-2,3000.25\ns,4,5.25,6\n", UNNAMED),
        ("# made today\n# a b c\n1.5 -2 3000.25\n# half way\n4 5.25 6\n", NAMES),
        (",a,b,c,\n,1.5,-2,3000.25,\n,4,5.25,6,\n", NAMES),
        ("a,b,c\n1.5,-2,3000.25,\n4,5.25,6,\n", NAMES),
        ("id,note,a,b,c\nr,x y,1.5,-2,3000.25\ns,z,4,5.25,6\n", NAMES),
        ("a,kind,b,c,note\n-,-,-,-,-\n1.5,x,-2,3000.25,\n4,y,5.25,6,checked\n", NAMES),
        (",a,b,c\n0,1.5,-2,3000.25\n1,4,5.25,6\n", NAMES),
        ('"a" "b" "c"\n"1" 1.5 -2 3000.25\n"2" 4 5.25 6\n', NAMES),
        ("a\tb\tc\nr\t1.5\t-2\t3000.25\ns\t4\t5.25\t6\n", NAMES),
        (",0,1,2\n0,1.5,-2,3000.25\n1,4,5.25,6\n", ["0", "1", "2"]),
        (",7157,672,1956\nr,1.5,-2,3000.25\ns,4,5.25,6\n", ["7157", "672", "1956"]),
        ("```csv\na,b,c\n1.5,-2,3000.25\n4,5.25,6\n```\n", NAMES),
        ("| a | b | c |\n|:--|--:|---|\n| 1.5 | -2 | 3000.25 |\n| 4 | 5.25 | 6 |\n", NAMES),
        ("day,a,b,c\n2024-01-31,1.5,-2,3000.25\n2024-02-01,4,5.25,6\n", NAMES),
        ("day,a,b,c\n31/01/2024,1.5,-2,3000.25\n01/02/2024,4,5.25,6\n", NAMES),
        ("Sample_ID,a,b,c\n1001,1.5,-2,3000.25\n1002,4,5.25,6\n", NAMES),
        ("patient_id,a,b,c\n7,1.5,-2,3000.25\n3,4,5.25,6\n", NAMES),
        ("a,b,visitID,c\n1.5,-2,7,3000.25\n4,5.25,3,6\n", NAMES),
        (",Unnamed: 0,a,b,c\n0,0,1.5,-2,3000.25\n1,1,4,5.25,6\n", NAMES),
        ("X,a,b,c\n1,1.5,-2,3000.25\n4,4,5.25,6\n", NAMES),
        ('"","X","a","b","c"\n"1",1,1.5,-2,3000.25\n"2",2,4,5.25,6\n', NAMES),
        ("X,lipid,BID\n1.5,-2,3000.25\n4,5.25,6\n", ["X", "lipid", "BID"]),
        ("length,start,end\n1.5,-2,3000.25\n4,5.25,6\n", ["length", "start", "end"]),
        ("sample,1,29974,2\nr,1.5,-2,3000.25\ns,4,5.25,6\n", ["1", "29974", "2"]),
        ("sample,a,b,c\n#1,1.5,-2,3000.25\ns,4,5.25,6\n", NAMES),
        ("sample,a,b,c\n#1,1.5,-2,3000.25\n#2,4,5.25,6\n", NAMES),
        ("a,b,c\n1.5,-2,3000.25\n#7,8,9\n4,5.25,6\n", NAMES),
        ("#7.5,8,9\n1.5,-2,3000.25\n4,5.25,6\n", UNNAMED),
        ("a,b,c\nmg,mg,kg\n1.5,-2,3000.25\n4,5.25,6\n", NAMES),
        ("a;b;c\n150%;-200 %;3000,25\n400%;525 %;6\n", NAMES),
        ('"a,\nx","say ""b""",5" c\n1.5,-2,3000.25\n4,5.25,6\n', ["a, x", 'say "b"', '5" c']),
    ],
)
def test_ways_to_save_one_table(text, names):
    assert read(text) == {"names": names, "rows": ROWS}


def test_options_settle_what_cannot_be_seen():
    text = "7,8,9,10\n1,1.5,-2,3000.25\n2,4,5.25,6\n"
    table = read(text, "--header", "yes", "--row-names", "yes")
    assert table == {"names": ["8", "9", "10"], "rows": ROWS}
    assert read("0,1,2\n3,4,5\n", "--header", "no")["rows"] == [[0, 1, 2], [3, 4, 5]]
    assert "--decimal" in refusal("1,500\t2\n3\t4\n")
    assert read("1,500\t2\n3\t4\n", "--decimal", "comma")["rows"][0] == [1.5, 2]
    assert read("1,500\t2\n3\t4\n", "--decimal", "point")["rows"][0] == [1500, 2]
    assert "the point in 1.500 may mark" in refusal("1.500;2\n3;4\n")
    assert read("1.500;2\n3;4\n", "--decimal", "comma")["rows"][0] == [1500, 2]
    assert read("id,a\n1,2\n3,4\n", "--row-names", "no")["names"] == ["id", "a"]


MEASURED = "".join(f"s{n},{n % 3}.5,-{n},7\n" for n in range(6))
COUNTED = "".join(f"s{n},{n % 3},{n},7,1,4\n" for n in range(6))


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("0,1\n0.5,1.6\n1,2.7\n", ("--header yes", 2, 2), ("--header no", 3, 2)),
        ("mir-x1,7157,672,1956\n" + MEASURED, ("--header yes", 6, 3), ("--header no", 7, 3)),
        ("t1,0,0.5,1,2,4\n" + COUNTED, ("--header yes", 6, 5), ("--header no", 7, 5)),
        ("mouse,9,5,8,3,2\n" + COUNTED, ("--header yes", 6, 5), ("--header no", 7, 5)),
        ("s,a,b,c\n#x,1,2,3\n" + MEASURED, ("--comments yes", 6, 3), ("--comments no", 7, 3)),
        ("n,a\n1,7\n2,3\n3,9\n4,1\n5,1\n", ("--ignore 1", 5, 1), ("--row-names no", 5, 2)),
        ("a,b\n1,3/4/2024\n2,5/4/2024\n", ("--dates dmy", 2, 2), ("--dates mdy", 2, 2)),
    ],
)
def test_a_table_with_two_readings_names_the_option_for_each(text, one, other):
    for option, rows, columns in one, other:
        assert option in refusal(text)
        assert [len(row) for row in read(text, *option.split())["rows"]] == [columns] * rows


@pytest.mark.parametrize("word", ["n.d.", "<0.5", "failed"])
def test_a_first_row_of_mostly_text_is_data(word):
    text = f"a,b,c\n{word},{word},1\n2,3,4\n5,6,7\n"
    assert f"line 2, column 1 (a): '{word}'" in refusal(text)
    assert read(text, "--na", f"x,{word}")["rows"] == [[None, None, 1], [2, 3, 4], [5, 6, 7]]


def test_a_column_of_mostly_bounds_is_no_label():
    assert "'<0.5'" in refusal("a,b\n<0.5,1\n<0.5,3\n0.7,2\n")


def test_it_says_what_it_took_for_what():
    text = "Mice\nill,id,a,cage,b\nTrue,7,1.5,4,2\n# note\nFalse,9,2.5,4,3\nTotal,,4,,5\n"
    assert json.loads(run(PRINT_TABLE, "-", "--ignore", "cage", input=text).stdout)["input"] == [
        "-: the header is line 2",
        "-: data: lines 3 to 5 of columns 3 (a), 5 (b)",
        "-: labels, not data: columns 1 (ill), 2 (id), 4 (cage)",
        "-: passed over as titles, units or totals: lines 1, 6",
        "-: passed over as comments: lines 4",
    ]


def test_another_encoding_is_named_by_the_user(tmp_path):
    path = tmp_path / "table"
    for encoding, status in ("cp1252", 0), ("utf-16", 1):
        path.write_text("größe,b\n1,2\n", encoding)
        assert "--encoding" in run(PRINT_TABLE, path, status=status).stderr
        table = json.loads(run(PRINT_TABLE, path, "--encoding", encoding).stdout)
        assert table["names"] == ["größe", "b"]


@pytest.mark.parametrize("title", ["Größe", "Gro\u0308ße", "GRÖSSE"])
@pytest.mark.parametrize("wanted", ["Größe", "gro\u0308ße"])
def test_a_title_is_found_in_any_case_or_normal_form(title, wanted):
    assert read(f"a,{title}\n1,2\n", "--x", wanted, "--y", "a")["rows"] == [[2, 1]]


def test_transposing_names_columns_by_the_row_names():
    text = "gene,s1,s2\na,1.5,4\nb,-2,5.25\nc,3000.25,6\n"
    assert read(text, "--transpose") == {"names": NAMES, "rows": ROWS}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            '!Sample_taxid\t"9606"\t"9606"\n!series_matrix_table_begin\n"ID_REF"\t"s1"\t"s2"\n'
            "11\t1.5\t4\n12\t-2\t5.25\n13\t3000.25\t6\n!series_matrix_table_end\n",
            id="GEO",
        ),
        pytest.param(
            "#1.2\n3\t2\nName\tDescription\ts1\ts2\n"
            "11\tone\t1.5\t4\n12\ttwo\t-2\t5.25\n13\tthree\t3000.25\t6\n",
            id="GCT",
        ),
        pytest.param(
            "Hugo_Symbol\tEntrez_Gene_Id\ts1\ts2\n11\t7\t1.5\t4\n12\t\t-2\t5.25\n13\t9\t3000.25\t6\n",
            id="cBioPortal",
        ),
        pytest.param(
            "# Program:featureCounts\nGeneid Chr Start End Strand Length s1 s2\n"
            "11 1 5 9 + 4 1.5 4\n12 1 20 29 - 9 -2 5.25\n13 X;X 1;5 3;9 +;+ 6 3000.25 6\n",
            id="featureCounts",
        ),
        pytest.param("gene,1001,1002\n11,1.5,4\n12,-2,5.25\n13,3000.25,6\n", id="numbered"),
    ],
)
def test_expression_formats(text):
    assert read(text, "--transpose") == {"names": ["11", "12", "13"], "rows": ROWS}


def test_missing_values_keep_their_rows():
    rows = read("a,b,c\nNA,,1\n#N/A,nan,2\n1,2,\n1,2,3\n")["rows"]
    assert rows == [[None, None, 1], [None, None, 2], [1, 2, None], [1, 2, 3]]


def test_dates_are_decimal_years():
    dates = ["2023-01", "2024-07-02", "2023/07/02 12:00", "2023-07-02T14:00:00.0+02:00"]
    rows = read("".join(f"{date},1\n" for date in dates), "--row-names", "no")["rows"]
    assert [row[0] for row in rows] == [2023, 2024.5, 2023.5, 2023.5]


@pytest.mark.parametrize(
    "form",
    [
        "%-m/%-d/%Y",
        "%d/%m/%Y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%Y",
        '"%B %-d, %Y"',
        "%m/%d/%Y %I:%M %p",
    ],
)
@pytest.mark.parametrize("rest", ["", ";1"])
def test_the_dates_that_spreadsheets_save(form, rest):
    text = "".join(f"{date(1958, 3, day):{form}}{rest}\n" for day in (4, 30))
    rows = read(text, "--x", "1", "--y", "1")["rows"]
    assert [row[0] for row in rows] == pytest.approx([1958 + 62 / 365, 1958 + 88 / 365], abs=1e-9)


def test_chosen_columns_ignore_the_rest():
    text = "Date,Level,Note\n2020-01,1.5,dry,7\n2021-01,2.5\n"
    expected = {"names": ["Level", "Date"], "rows": [[1.5, 2020], [2.5, 2021]]}
    assert read(text, "--x", "level", "--y", "1") == expected
    assert "'Date', 'Level', 'Note'" in refusal(text, "--x", "Depth", "--y", "1")
    assert "line 3 has 2 cells" in refusal(text, "--x", "4", "--y", "1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of numbers"),
        ("a,b\n", "no row of numbers"),
        ("a,b\n1,oops\n3,4\n5,6\n", "line 2, column 2 (b): 'oops'"),
        ("1,oops,2\n3,4,5\n5,6,7\n", "--header yes"),
        ("a,b\n1,2\n3,inf\n5,6\n", "'inf' is neither"),
        ("a,b\n1,2\n3,1e999\n5,6\n", "'1e999' is neither"),
        ("a,b\n2,2023-02-28\n4,2023-02-29\n", "'2023-02-29' is neither"),
        ("a,b\n2,3/30/1958\n4,3/31/58\n", "a year of four digits"),
        ("a,b\n2,3/30/1958\n4,31/3/1958\n", "write all dates alike"),
        ("a,b,c\n1,2,3\n4,5", "line 3 has 2 cells, but the header has 3"),
        ("1,2\n3,4,5\n6,7\n", "line 2 has 3 cells, but the first row has 2"),
        ("a;b\n1,5;2\n2.5;3\n", "one decimal mark"),
        ('a,b\n1,"2\n3,4\n', "line 2 opens a quote"),
    ],
)
def test_refusals_name_the_cause(text, message):
    assert message in refusal(text)


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from(",;\t "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_numbers_read_back_exactly(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([NAMES, *rows])
    assert read(text.getvalue()) == {"names": NAMES, "rows": [list(row) for row in rows]}


@given(st.text('01.,;\t \n"#a-', max_size=40))
def test_any_text_is_read_or_refused(text):
    done = run(PRINT_TABLE, "-", input=text, status=None)
    assert done.returncode == 0 or done.stderr.startswith("print_table: -: ")


@needs_data
def test_a_header_shorter_than_its_rows():
    path = DATA / "regression" / "co2-mm-mlo.csv"
    table = json.loads(run(PRINT_TABLE, path, "--x", "Decimal Date", "--y", "3").stdout)
    assert (len(table["rows"]), table["rows"][0]) == (820, [1958.2027, 315.71])
