"""Write src/xunmi/text/readings.json: each character's usual syllable, and the words that are read otherwise.

The readings come from pypinyin, which takes half a second and 50 MB to load. The dictionary of Android's
pinyin input method adds and mends many words, and readings.txt corrects both. Changing the table changes
the terms: raise `index.fields.FORMAT` with it.

usage: python scripts/build_readings.py pinyin_simp.dict.yaml     (from Debian's rime-data-pinyin-simp)
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from pypinyin import lazy_pinyin
from pypinyin.phrases_dict import phrases_dict
from pypinyin.pinyin_dict import pinyin_dict

# The input method has colloquial readings of these, and scraps of sentences with them.
PARTICLES = set("那哪谁地得的")


def typed_words(path: Path) -> dict[str, list[str]]:
    """The commonest reading of each word of the input method."""
    rows = [row for line in path.read_text("utf-8").splitlines() if len(row := line.split("\t")) == 3]
    return {
        word: re.sub(r"\b([ln])ue", r"\1ve", reading).split()
        for word, reading, _ in sorted(rows, key=lambda row: int(row[2]))
        if len(word) > 1 and PARTICLES.isdisjoint(word)
    }


def corrections() -> dict[str, list[str]]:
    text = re.sub("#.*", "", Path(__file__).with_name("readings.txt").read_text("utf-8"))
    return {word: reading.split() for word, reading in re.findall(r"(\w+) ([a-z ]+)", text)}


def main() -> None:
    read = {word: lazy_pinyin([word]) for word in phrases_dict} | typed_words(Path(sys.argv[1]))
    read |= corrections()
    usual = {c: (read.get(c) or lazy_pinyin(c))[0] for c in map(chr, sorted(pinyin_dict))}
    characters: dict[str, str] = defaultdict(str)
    for character, syllable in usual.items():
        if syllable != character:
            characters[syllable] += character
    unusual = {word for word, syllables in read.items() if syllables != [usual.get(c) for c in word]}
    # A word that is read as usual is needed only where a piece of it would be read otherwise.
    words = {
        word: " ".join(syllables)
        for word, syllables in sorted(read.items())
        if len(syllables) == len(word)
        and any(word[start:end] in unusual for end in range(len(word) + 1) for start in range(end))
    }
    table = {"characters": dict(sorted(characters.items())), "words": words}
    out = Path(__file__).parent.parent / "src" / "xunmi" / "text" / "readings.json"
    lines = (f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in table.items())
    out.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
