import csv
import io
import random

import orjson
import pytest

from inventory.formats import tables
from inventory.formats.tables import ColumnGroup, RowsByColumn, as_text, csv_chunks, json_chunks


def random_value(rng, is_plain):
    if is_plain:
        return "".join(rng.choices("ab-", k=rng.randint(0, 3)))
    text = "".join(rng.choices("a ,\"'=+-@\t\r\n\\{}%ä\x1b", k=rng.randint(0, 3)))
    return rng.choice([text, text, text, -1, 1, True, -0.5, None, [text, "b"], {"k": text}, [{"k": 1}]])


def random_table(rng):
    """The same rows by column and as dicts."""
    size, groups = rng.randint(1, 7), []
    rows = [{} for _ in range(size)]
    for number in range(rng.randint(1, 3)):
        picks = rng.choice([None, rng.choices(range(3), k=size)])
        is_plain = rng.random() < 0.5
        columns = {
            f"{number}{name}": [random_value(rng, is_plain) for _ in range(3 if picks else size)]
            for name in rng.sample(["a", "b", '"%'], rng.randint(1, 2))
        }
        groups.append(ColumnGroup(columns, picks))
        for row, position in zip(rows, picks or range(size), strict=True):
            row |= {name: values[position] for name, values in columns.items()}
    return RowsByColumn(groups), rows


def guarded(value):
    text = as_text(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r", "\n")) and type(value) is not int else text


@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_written_as_the_csv_module_and_orjson_write_their_rows(monkeypatch, seed):
    monkeypatch.setattr(tables, "_ROWS_IN_A_CHUNK", 3)
    rng = random.Random(seed)
    for _ in range(200):
        block, rows = random_table(rng)
        expected = io.StringIO()
        csv.writer(expected).writerows([rows[0], *(map(guarded, row.values()) for row in rows * 2)])

        assert list(block) == rows
        assert "".join(csv_chunks(list(rows[0]), [block, [], rows])) == expected.getvalue()
        assert b"\n".join(json_chunks([block, [], rows], b"\n")) == b"\n".join(map(orjson.dumps, rows * 2))
