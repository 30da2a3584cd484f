"""The fields as Tantivy declares them. Nothing is stored: the catalog has it."""

import tantivy

from xunmi.index import fields as f

INDEX_OPTIONS = {
    **dict.fromkeys(f.WITH_POSITIONS, "position"),
    **dict.fromkeys(f.WITH_COUNTS, "freq"),
    **dict.fromkeys(f.FLAGS, "basic"),
}
_COLUMN_ONLY = "column-only"


def register_tokenizers(index: tantivy.Index) -> None:
    """For writing. The library indexes every text field, so one that is only sorted by drops its terms."""
    whole = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    index.register_fast_field_tokenizer(_COLUMN_ONLY, whole.build())
    nothing = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.remove_long(0))
    index.register_tokenizer(_COLUMN_ONLY, nothing.build())


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name, option in INDEX_OPTIONS.items():
        builder.add_text_field(name, tokenizer_name="whitespace", index_option=option)
    for name, tokenizer in ((f.TYPE, "raw"), (f.ORDER, _COLUMN_ONLY)):
        builder.add_text_field(name, fast=True, tokenizer_name=tokenizer, index_option="basic")
    builder.add_json_field(f.FOLDERS, fast=True, tokenizer_name=_COLUMN_ONLY, index_option="basic")
    for name in (f.ID, f.SOURCE, f.PERMISSIONS):
        builder.add_integer_field(name, indexed=True, fast=True)
    builder.add_integer_field(f.LIKENESS, indexed=True)
    for name in (f.IDENTITY, f.SIZE, f.MODIFIED, f.YEAR, f.DIGEST):
        builder.add_integer_field(name, fast=True)
    builder.add_float_field(f.WEIGHT, fast=True)
    return builder.build()


SCHEMA = _schema()
