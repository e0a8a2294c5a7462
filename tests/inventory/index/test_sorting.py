import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inventory.index import sorting
from inventory.index.sorting import Order

values = st.tuples(st.integers(0, 2), st.integers(0, 1000), st.integers(0, 1))


@given(
    st.lists(values, max_size=60), st.permutations(range(3)), st.integers(0, 60), st.integers(1, 9), st.integers(0, 9)
)
def test_a_page_is_the_slice_of_a_stable_sort(rows, columns, start, size, sorted_at_once):
    keys = [lambda items, at=at: (np.array([rows[each][at] for each in items], np.int32), 1001) for at in columns[:2]]
    expected = sorted(range(len(rows)), key=lambda each: [rows[each][at] for at in columns[:2]])
    order = Order(np.arange(len(rows)), keys)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "_SORTED_AT_ONCE", sorted_at_once)
        assert order.between(start, start + size).tolist() == expected[start : start + size]
        assert order.between(0, 60).tolist() == expected
