"""A merge that a kill has cut short is taken up by the next writer, beside its first deletion."""

import json

import tantivy

from xunmi.index import fields as f
from xunmi.index.embedded.schema import SCHEMA, register_tokenizers
from xunmi.index.embedded.writer import TantivyWriter

_SEGMENTS_FOR_A_MERGE = 8


def test_the_first_entry_that_is_replaced_after_a_killed_merge_is_not_doubled(tmp_path):
    index = tantivy.Index(SCHEMA, str(tmp_path))
    index.config_reader("manual")
    register_tokenizers(index)
    for segment in range(_SEGMENTS_FOR_A_MERGE):
        killed = index.writer(15_000_000, 1)
        for number in range(1, 6 if segment else 4):
            killed.add_json(json.dumps({f.ID: 10 * segment + number}))
        if segment == _SEGMENTS_FOR_A_MERGE - 1:
            killed.delete_documents_by_term(f.ID, 1)
        killed.commit()
        del killed  # Without waiting for the merge.
    index.reload()
    writer = TantivyWriter(index, index.searcher(), cores=1)
    writer.add(2, json.dumps({f.ID: 2}).encode())
    writer.commit()
    writer.close()
    index.reload()
    assert index.searcher().search(tantivy.Query.term_query(SCHEMA, f.ID, 2), 5).count == 1
