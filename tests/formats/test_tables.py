import pandas as pd
import pytest

from rankcast import RankcastError
from rankcast.formats.tables import numbers, read_table, write_table


@pytest.mark.parametrize(
    "text",
    [
        "name,time_s\na,1.5\n",
        '\ufeff"Name";"Time s"\r\n"a";1.5\r\n;\r\n',
        "My results\n\nname\ttime_s\t\n a \t 1.5\t\n",
        "name, time_s\n# a note\na, 1.5\nname, time_s\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "t.csv", ["name", "time_s"]).to_dict("records") == [{"name": "a", "time_s": "1.5"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,time\na,1\n", "no column time_s"),
        ("name,time_s\n", "no rows"),
        ("time_s,name\n1,a\n#N/A,b\n", "line 3: time_s is '#N/A'"),
        ("name,time_s\na,1,5\n", "line 2: 3 cells"),
        ("name;time_s\n\na;1,5\n", "line 3: time_s is '1,5', not a number with a decimal point"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, message):
    path = tmp_path / "t.csv"
    path.write_text(text)
    with pytest.raises(RankcastError, match=f"t.csv.*{message}"):
        numbers(path, read_table(path, ["name", "time_s"]).time_s)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(pd.DataFrame({"case": ["=1+1", "plain"], "error": [-0.5, 1]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "case,error\n'=1+1,-0.5\nplain,1\n"
