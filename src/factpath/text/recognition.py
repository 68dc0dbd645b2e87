"""Sentence segmentation and named entity recognition (NER) with a trained spaCy pipeline."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from factpath.core.errors import FactpathError, import_optional
from factpath.core.options import Options
from factpath.names.tokens import normalize_name
from factpath.text.linking import NER_TYPE_BY_LABEL, Mention
from factpath.text.sentences import Span, find_sentence_spans

_NUMERIC_LABELS = {"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"}
_UNUSED_COMPONENTS = ["tagger", "attribute_ruler", "lemmatizer", "morphologizer"]
# spaCy's spans include articles, honorifics and possessives. Group 1 is the name without them.
_NAME_PATTERN = re.compile(
    r"^(?:(?:the|an?|Mrs?\.?|Ms\.?|Dr\.)\s+|[^\w]+)*(.*?)(?:\s*['’]s?|\s*[-,;:\"“”`]+|\s+\.?)*$", re.S
)


class MentionOptions(Options):
    en: str | None
    zh: str | None
    matcher: bool


class RecognizedText(NamedTuple):
    sentence_spans: list[Span]
    mentions: list[Mention]


def recognize_entities(texts: Sequence[str], pipeline_name: str | None) -> Iterator[RecognizedText]:
    """Yield a result for each text. If `pipeline_name` is None, split sentences by rule and find no mentions."""
    if pipeline_name is None:
        yield from (RecognizedText(find_sentence_spans(text), []) for text in texts)
        return
    for document in load_spacy_pipeline(pipeline_name).pipe(texts, batch_size=64):
        spans = [(sentence.start_char, sentence.end_char) for sentence in document.sents if sentence.text.strip()]
        mentions = []
        for entity in document.ents:
            if entity.label_ not in _NUMERIC_LABELS and (name := _NAME_PATTERN.match(entity.text)) and name[1]:
                start, end = (entity.start_char + offset for offset in name.span(1))
                mentions.append(Mention(start, end, normalize_name(name[1]), NER_TYPE_BY_LABEL.get(entity.label_, "")))
        yield RecognizedText(spans, mentions)


@cache
def load_spacy_pipeline(name: str) -> Any:
    """Load a spaCy pipeline. `name` is an installed package, the pipeline's directory, or that directory's parent."""
    spacy = import_optional("spacy", "ner")
    directory = Path(name).expanduser()
    if not (directory / "config.cfg").exists() and (config_paths := sorted(directory.glob("*/config.cfg"))):
        directory = config_paths[-1].parent
    try:
        pipeline = spacy.load(directory if directory.is_dir() else name, exclude=_UNUSED_COMPONENTS)
    except OSError:
        raise FactpathError(
            f"There is no spaCy pipeline {name!r}. Pass its directory, or run: python -m spacy download {name}"
        ) from None
    if "senter" in pipeline.disabled and "parser" in pipeline.pipe_names:  # ten times as fast as the parser
        pipeline.disable_pipe("parser")
        pipeline.enable_pipe("senter")
        if "tok2vec" in pipeline.pipe_names:
            listeners = set(pipeline.get_pipe("tok2vec").listening_components)
            if listeners <= {"parser", *_UNUSED_COMPONENTS}:
                pipeline.disable_pipe("tok2vec")
    if not {"senter", "parser", "sentencizer"} & set(pipeline.pipe_names):
        pipeline.add_pipe("sentencizer")
    return pipeline
