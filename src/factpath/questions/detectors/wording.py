"""The content words of a masked question, as the relation detectors' features use them."""

import re

from factpath.names.tokens import CJK_RUN_PATTERN
from factpath.questions.question_sets import SUBJECT_MASK
from factpath.questions.tokens import join_tokens, tokenize_question

# The expected answer type of each question word, as a word that a relation's name or type may contain.
ANSWER_TYPE_BY_WH_WORD = {"where": "place", "when": "date", "why": "cause"}
STOP_WORDS = frozenset(
    """
    of s that whose 的 what which
    who whom how a an the this these those there it its they their them his her he she is are was were be been being
    am do does did has have had having can could would will please tell me us give list show name names named called
    know i you we in on at to for from by with as into and or any all some one ones kind sort example whats
    """.split(),
)
_CHINESE_REPLACEMENTS = {
    "首都": "首都",  # protected, because its second character is a stop word elsewhere
    **dict.fromkeys(
        ["叫什么名字", "叫什么", "是什么", "是哪里", "是哪儿", "是谁", "谁", "请问", "告诉我", "想知道", "你知道"],
        " is ",
    ),
    **dict.fromkeys(["在哪里", "在哪儿", "哪里", "哪儿"], " where "),
    **dict.fromkeys(["什么时候", "何时"], " when "),
    "为什么": " why ",
    "哪国": " which 国家",
    **dict.fromkeys(
        [
            *(f"哪{numeral}{measure_word}" for numeral in ("一", "几", "") for measure_word in "个些种座家位门本部条"),
            "哪",
            "什么",
        ],
        " which ",
    ),
    **dict.fromkeys(
        ["所在", "位于", "属于", "请列出", "列出", "多少", "这个", "一个", *"是有吗呢啊呀了和与跟都在请"], " is "
    ),
    "的": " 的 ",
    "被": " by ",
    **dict.fromkeys(["使用", "用的"], " is "),
}
_CHINESE_WORD_PATTERN = re.compile("|".join(sorted(_CHINESE_REPLACEMENTS, key=len, reverse=True)))


def split_question_words(masked_question: str) -> list[str]:
    """Split into words. A sequence of Chinese characters is one word, and Chinese function words become English."""
    text = join_tokens(tokenize_question(masked_question))
    text = (
        _CHINESE_WORD_PATTERN.sub(lambda match: _CHINESE_REPLACEMENTS[match[0]], text)
        if CJK_RUN_PATTERN.search(text)
        else text
    )
    text = re.sub(r"用(?= +(?:which|<e>))|(?<=<e> )人", " is ", text)
    text = re.sub(r"\b(?:types?|kinds?|sorts?) of ", "", text) if text.count(" of ") > 1 or " s " in text else text
    return re.sub(r"\bgrand ?(\w{3,8})", _expand_grand_kinship, text).split()


def extract_content_words(masked_question: str) -> list[str]:
    return [
        ANSWER_TYPE_BY_WH_WORD.get(word, word)
        for word in split_question_words(masked_question)
        if word != SUBJECT_MASK and word not in STOP_WORDS
    ]


def replace_mask_with_pronoun(masked_question: str) -> str:
    """Return the question with a pronoun in place of `SUBJECT_MASK`, as input for the sentence encoder."""
    return (
        join_tokens(tokenize_question(masked_question))
        .replace(f"{SUBJECT_MASK} s ", "its ")
        .replace(SUBJECT_MASK, "它" if CJK_RUN_PATTERN.search(masked_question) else "it")
    )


def is_example_request(masked_question: str) -> bool:
    """Return whether the question requests one of many answers: *name a film by X*, *what is an X*."""
    prefix_pattern = r"^(?:name|list|give|wh(?:at|o) ?i?s)(?: the name of)? (?:an?|one|some) "
    return bool(
        re.search(rf"{prefix_pattern}|\ban? (?:\w+ )?{SUBJECT_MASK}", join_tokens(tokenize_question(masked_question)))
    )


def _expand_grand_kinship(match: re.Match[str]) -> str:
    if match[1].startswith(("father", "mother", "parent", "dad", "mom", "ma", "pa")):
        return "parent of parent"
    if match[1].startswith(("son", "daughter", "child", "kid")):
        return "child of child"
    return match[0]
