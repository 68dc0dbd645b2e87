"""Build the question parser's English lexicon from WordNet 3.0: python scripts/make_lexicon.py WORDNET_DIRECTORY

WORDNET_DIRECTORY holds `data.noun` and its siblings, as in Debian's `wordnet-base` (/usr/share/wordnet).
`factpath.questions.lexicon` describes the columns.
"""

import lzma
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src/factpath/questions/data"
FILE_SUFFIXES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
MAX_SENSES = 3  # per part of speech; rarer senses relate too many words
MIN_PART_OF_SPEECH_SHARE = 0.1
DERIVATION_POINTERS = {"+", "\\", "="}  # derivation, pertainym and attribute

type SynsetKey = tuple[str, str]


class Pointer(NamedTuple):
    symbol: str
    target: SynsetKey
    source_word: int  # one-based, or 0 for the whole synset
    target_word: int


class Synset(NamedTuple):
    words: list[str]
    pointers: list[Pointer]
    definition: str


def read_rows(path: Path) -> Iterator[list[str]]:
    return (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))


def parse_synset(fields: list[str]) -> Synset:
    pointer_start = 5 + 2 * int(fields[3], 16)
    words = [re.sub(r"\(.*", "", word).replace("_", " ") for word in fields[4 : pointer_start - 1 : 2]]
    pointers = []
    for index in range(int(fields[pointer_start - 1])):
        symbol, offset, part, word_numbers = fields[pointer_start + 4 * index : pointer_start + 4 * index + 4]
        target = (part.replace("s", "a"), offset)
        pointers.append(Pointer(symbol, target, int(word_numbers[:2], 16), int(word_numbers[2:], 16)))
    return Synset(words, pointers, " ".join(fields[fields.index("|") + 1 :]).partition('"')[0])


class WordNet:
    def __init__(self, directory: Path) -> None:
        self.synsets: dict[SynsetKey, Synset] = {}
        self.senses: dict[str, list[SynsetKey]] = defaultdict(list)
        self.frequencies: dict[str, Counter[str]] = defaultdict(Counter)
        self.base_forms: dict[str, list[str]] = defaultdict(list)
        for part, suffix in FILE_SUFFIXES.items():
            self.synsets |= {(part, row[0]): parse_synset(row) for row in read_rows(directory / f"data.{suffix}")}
            for row in read_rows(directory / f"index.{suffix}"):
                lemma = row[0].replace("_", " ")
                self.senses[lemma] += [(part, offset) for offset in row[-int(row[2]) :][:MAX_SENSES]]
                self.frequencies[lemma][part] = 1
            for inflection, *bases in read_rows(directory / f"{suffix}.exc"):
                self.base_forms[inflection] += bases
        for sense_key, _, count in read_rows(directory / "cntlist.rev"):
            lemma, _, position = sense_key.partition("%")
            self.frequencies[lemma]["nvara"[int(position[0]) - 1]] += int(count)

    def list_words(self, keys: Iterable[SynsetKey]) -> set[str]:
        """Return the common words for which one of `keys` is a frequent sense."""
        return {word for key in keys for word in self.synsets[key].words if key in self.senses.get(word, ())}

    def list_hypernyms(self, keys: Iterable[SynsetKey]) -> set[SynsetKey]:
        return {pointer.target for key in keys for pointer in self.synsets[key].pointers if pointer.symbol == "@"}

    def list_derivations(self, lemma: str, keys: Iterable[SynsetKey]) -> set[str]:
        words = set()
        for synset in map(self.synsets.get, keys):
            for pointer in synset.pointers:
                is_own = not pointer.source_word or synset.words[pointer.source_word - 1].lower() == lemma
                if pointer.symbol in DERIVATION_POINTERS and is_own:
                    words.add(self.synsets[pointer.target].words[max(pointer.target_word - 1, 0)])
        return words

    def list_aliases(self, lemma: str) -> set[str]:
        """Return the other names of a proper noun's first sense, and the names that a proper adjective refers to."""
        proper_keys = [key for key in self.senses[lemma] if lemma not in self.synsets[key].words]
        adjective_keys = [key for key in proper_keys if key[0] == "a"]
        names = self.list_derivations(lemma, adjective_keys)
        if proper_keys and not adjective_keys:
            names = set(self.synsets[proper_keys[0]].words)
        return {name.lower() for name in names if not name.islower()} - {lemma}

    def list_defining_verbs(self, keys: list[SynsetKey]) -> set[str]:
        """Return the verbs in the definition of the first noun sense among `keys`."""
        definition = next((self.synsets[key].definition for key in keys if key[0] == "n"), "")
        stems = {
            word.removesuffix(suffix) for word in re.findall("[a-z]{4,}", definition) for suffix in ("s", "ed", "ing")
        }
        lemmas = {lemma for stem in stems for lemma in (stem, stem + "e") if lemma in self.frequencies}
        return {lemma for lemma in lemmas if 2 * self.frequencies[lemma]["v"] > self.frequencies[lemma].total()}

    def format_row(self, lemma: str) -> str:
        all_keys = [key for key in self.senses[lemma] if lemma in self.synsets[key].words]
        frequencies = self.frequencies[lemma]
        min_count = MIN_PART_OF_SPEECH_SHARE * frequencies.total()
        parts = [part for part, count in frequencies.most_common() if all_keys and count >= min_count]
        keys = [key for key in all_keys if key[0] in parts]
        hypernyms = self.list_hypernyms(all_keys)
        word_lists = [
            {word for key in keys for word in self.synsets[key].words},
            {word.lower() for word in self.list_derivations(lemma, keys)},
            {self.synsets[key].words[0] for key in hypernyms} | self.list_words(hypernyms),
            self.list_words(self.list_hypernyms(self.list_hypernyms(keys))),
            self.list_defining_verbs(keys),
        ]
        columns = [
            [word for word in self.base_forms.get(lemma, ()) if word.isalpha()],
            *([word for word in words if word.isalpha() and word.islower() and word != lemma] for words in word_lists),
            self.list_aliases(lemma),
        ]
        if not lemma.isalpha():
            columns[:-1] = [[] for _ in columns[:-1]]
        cells = [",".join(sorted(set(column))) for column in columns]
        return "\t".join([lemma, "".join(parts), *cells]) + "\n" if lemma.isalpha() or cells[-1] else ""


def main() -> None:
    directory = Path(sys.argv[1])
    wordnet = WordNet(directory)
    lemmas = sorted(filter(re.compile("[a-z]+( [a-z]+){0,3}").fullmatch, [*{*wordnet.senses, *wordnet.base_forms}]))
    (OUTPUT_DIRECTORY / "lexicon.tsv.xz").write_bytes(lzma.compress("".join(map(wordnet.format_row, lemmas)).encode()))
    header = [line for line in (directory / "data.noun").read_text().splitlines() if line.startswith(" ")]
    notice = "".join(re.sub(r"^ +\d+ ?", "", line).rstrip() + "\n" for line in header)
    (OUTPUT_DIRECTORY / "lexicon.LICENSE").write_text(notice)


if __name__ == "__main__":
    main()
