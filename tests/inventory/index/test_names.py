import pickle
from itertools import compress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inventory.index import columns
from inventory.index import names as module
from inventory.index.names import Names

texts = st.text("abAB-扡ÄäİK\0\n", max_size=5)


@pytest.mark.parametrize(
    "hashes", [module._hashes, lambda names: np.array([len(each) % 2 for each in names], np.int64)]
)
@given(st.lists(st.lists(texts, max_size=30), max_size=4), texts.filter(bool), st.integers(0, 20))
def test_names_behave_as_a_list_of_distinct_strings_even_if_their_hashes_collide(hashes, batches, part, most_recent):
    names, lower = Names(), part.lower()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_hashes", hashes)
        patch.setattr(columns, "PIECE_ROWS", 4)
        patch.setattr(module, "_DECODED_AT_ONCE", 4)
        patch.setattr(module, "MOST_RECENT", most_recent)
        for batch in batches:
            codes = names.encode(batch)
            assert [names[code] for code in codes.tolist()] == names.decode(codes) == batch
            known = list(names)
            assert len(set(known)) == len(known)
            assert names.ranks().tolist() == [sorted(known).index(each) for each in known]
            assert names.containing(lower, len(known)).tolist() == [lower in each.lower() for each in known]
            starting = [code for code, each in enumerate(known) if each.lower().startswith(lower)]
            assert names.starting_with(lower, np.arange(len(known))).tolist() == starting
            assert names.get(part, -1) == (known.index(part) if part in known else -1)
            used = np.arange(len(known)) % 4 != most_recent % 5
            names = pickle.loads(pickle.dumps(names.kept(used), 5))
            assert list(names) == list(compress(known, used))
