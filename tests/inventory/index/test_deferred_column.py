import numpy as np

from inventory.index.columns import DeferredColumn
from inventory.index.names import Names


def texts(dimension):
    return dimension.values(np.arange(len(dimension.base)))


def test_a_promised_view_has_the_rows_of_its_time_whenever_it_is_read():
    names = Names()
    column = DeferredColumn("resources", names)
    column.extend(["web", "db"])
    early = column.promise()
    column.extend([])
    column.extend(["web", "größe"])
    late = column.promise()

    assert len(names) == 0
    assert texts(late()) == ["web", "db", "web", "größe"]
    assert texts(early()) == ["web", "db"]


def test_rows_that_were_never_read_can_be_kept():
    column = DeferredColumn("resources", Names())
    column.extend(["web", "db", "cache"])

    assert texts(column.kept(np.array([True, False, True])).view()) == ["web", "cache"]
