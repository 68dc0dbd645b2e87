"""The closed-class words of English and Chinese: function words, operators, numerals and gradable adjectives."""

from typing import NamedTuple


def _invert(words_by_value: dict[str, str]) -> dict[str, str]:
    """Map each word to its key. Words are separated by spaces, and `_` is a space within a phrase."""
    return {word.replace("_", " "): value for value, words in words_by_value.items() for word in words.split()}


# Each function word's class. The class, not the word, is a feature, so that both languages share the weights.
FUNCTION_WORDS = _invert(
    {
        "of": "of for",
        "possessive": "'s 的 之",
        "by": "by 被 由",
        "in": "in inside within at on 在 位于 属于 所在 所属 处于 境内 中 里 内 之中 当中",
        "from": "from 从 来自",
        "to": "to into 到 至 往 去",
        "preposition": "through about under across around along via upon among 与 向 跟 同 对 于 给 以",
        "with": "with whose having",
        "have": "has have had 有 拥有 具有 含有 包含",
        "be": "is are was were be been being am as 're 是 为 作为",
        "do": "do does did can could would will should may might 能 可以 会 能够",
        "and": "and but yet while 和 且 并且 而且 并 及 以及 又 既 同时 但 但是 而",
        "relative": "that",
        "which": """
            what which whats 什么 哪 哪个 哪些 哪一个 哪几个 哪条 哪座 哪种 哪家 哪位 哪部 哪一 哪几
            何 啥 是哪里 是哪儿 是多少
            """,
        "who": "who whom everyone everybody anyone anybody 谁",
        "determiner": "the a an this these those its their his her my our your 这 那 这个 那个 这些 那些 该 其 一个",
        "any": "any some 任何 一些 某",
        "each": "each per 每 每个 各 各个",
        "also": "also 也",
        "than": "than 比",
        "question": "吗 是否 是不是 有没有 whether",
        "other": """
            all both every there it they them he she him i you we me us please someone something anything else
            ever currently just only either then so how tell give show return display
            所有 全部 都 呢 啊 呀 吧 了 着 过 地 得 所 个 名 条 座 种 位 家 部 些 它 他 她 它们 他们
            我 你 我们 请 请问 告诉
            告诉我 列出 列举 列举出 给出 显示 找出 说出 出 一下 还 分别 们 更 较
            """,
    }
)
# Words that may name a relation or type, and otherwise add nothing to a question.
LIGHT_WORDS = frozenset(
    """
    name named call called list listed find know located situated lie belong exist occur happen contain include use
    used get go come fall make take see appear together different distinct unique one thing person people entity
    kind type sort value world place possible available known directly live reside stay
    own main primary principal
    名字 名称 名为 称为 名叫 叫 叫做 为名 命名 使用 用 知道 想 存在 不同 地方 世界 人 一起 住 居住 生活 住在
    """.split()
)
# The word that each interrogative stands for, when it names a relation or the type of the answer.
INTERROGATIVES = _invert({"location": "where 哪里 哪儿 何处 何地", "date": "when 何时 什么时候", "cause": "why 为什么"})

# Prepositions that name a relation.
RELATIONAL_PREPOSITIONS = _invert({"neighbor": "next_to adjacent_to beside 相邻 毗邻 邻"})
# The number of people is a population.
QUANTIFIED_NOUNS = {"people": "population", "人": "人口"}
POSTPOSITIONS = frozenset("中 里 内 境内 之中 当中 所在 所属".split())
# The last word of a label that a question usually omits, as in `song name`.
ATTRIBUTE_NOUNS = frozenset("name title label id code number count type form status level date year".split())
PERSON_WORDS = frozenset({"people", "person", "persons", "人"})
CLASSIFIERS = frozenset({"type", "kind", "sort"})

_QUANTITIES = ("number_of", "amount_of", "count_of")
OPERATORS = _invert(
    {
        "not": """
            not no never without except excluding other_than outside neither nor none non cannot lack lacks lacking
            不 没 没有 无 未 非 不是 除了 不在
            """,
        "or": "or 或 或者 还是",
        "same": """
            same share_the_same shares_the_same share shares shared
            sharing co together_with in_common 相同 同样 同一 同一个 一样 共同
            """,
        "other": "other others another 其他 其它 别的",
        "count": """
            how_many number_of count count_of count_the_number_of
            total_number_of 多少 几 几个 多少个 数量 个数 总数
            """,
        "sum": "total sum combined altogether how_much 总 总共 一共 总和 合计",
        "average": "average mean avg 平均",
        "max": "most maximum max top 最多 "
        + " ".join(f"{word}_{noun}" for word in ("most", "largest", "greatest", "highest") for noun in _QUANTITIES),
        "min": "least fewest minimum min 最少 "
        + " ".join(f"{word}_{noun}" for word in ("least", "fewest", "smallest", "lowest") for noun in _QUANTITIES),
        ">": "more over above exceed exceeds exceeding > 超过 大于 多于 高于 以上 更多 多",
        "<": "less fewer below under < 小于 少于 低于 不到 不足 以下 更少 少",
        ">=": "at_least or_more or_above or_higher or_greater no_less_than no_fewer_than not_less_than >= 至少 不少于",
        "<=": "at_most or_less or_fewer or_below or_lower no_more_than not_more_than up_to <= 至多 不超过",
        "=": "exactly equal equals = 等于 正好",
        "mode": "most_common most_frequent commonest 最常见",
        "between": "between 之间 介于",
        "after": "after 之后 以后 晚于",
        "unsupported": "used_to no_longer second third fourth fifth 第二 第三 第四 第五",
        "since": "since",
        "before": "before 之前 以前 早于",
    }
)
NUMERALS = {
    **{word: index for index, word in enumerate("zero one two three four five six seven eight nine ten".split())},
    **{word: index for index, word in enumerate("零一二三四五六七八九")},
    "single": 1,
    "两": 2,
}
MULTIPLIERS = {"hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
CHINESE_MULTIPLIERS = {"十": 10, "百": 100, "千": 1e3, "万": 1e4, "亿": 1e8}


class Adjective(NamedTuple):
    dimensions: tuple[str, ...]  # the nouns for what it measures, the most usual first
    is_increasing: bool
    degree: str  # "positive", "comparative" or "superlative"


# The dimensions, the adjectives for a high value, and those for a low value.
_SCALES = [
    ("size area population length capacity volume", "big large great huge 大", "small little tiny 小"),
    ("height elevation altitude", "high tall 高", "low 低 矮"),
    ("length duration distance", "long 长", "short 短"),
    ("weight mass", "heavy 重", "light 轻"),
    ("age", "old 老 年长", "young new 年轻 新"),
    ("date year time", "late recent 晚", "early 早"),
    ("width", "wide broad 宽", "narrow 窄"),
    ("depth", "deep 深", "shallow 浅"),
    ("speed", "fast quick 快", "slow 慢"),
    ("price cost", "expensive costly 贵", "cheap 便宜"),
    ("distance", "far 远", ""),
    ("temperature", "hot warm 热", "cold cool 冷"),
    ("density", "dense 密集", "sparse 稀疏"),
    ("population", "populous populated", ""),
    ("rating score", "good 好", "bad 差"),
    ("wealth income", "rich wealthy 富", "poor 穷"),
]
_IRREGULAR_ADJECTIVES = {"good": ("better", "best"), "bad": ("worse", "worst"), "far": ("farther", "farthest")}


def _inflect_adjective(word: str) -> dict[str, str]:
    """Return the degree of each form of the adjective `word`."""
    if not word.isascii():
        return {word: "positive", f"更{word}": "comparative", f"最{word}": "superlative"}
    stem = word[:-1] + "i" if word.endswith("y") else word.removesuffix("e")
    stem += stem[-1] if word in ("big", "hot") else ""
    comparative, superlative = _IRREGULAR_ADJECTIVES.get(word, (stem + "er", stem + "est"))
    forms = {word: "positive", comparative: "comparative", superlative: "superlative"}
    return forms | {f"more {word}": "comparative", f"most {word}": "superlative"}


ADJECTIVES = {
    form: Adjective(tuple(dimensions.split()), is_increasing, degree)
    for dimensions, *word_lists in _SCALES
    for words, is_increasing in zip(word_lists, (True, False), strict=True)
    for word in words.split()
    for form, degree in _inflect_adjective(word).items()
}
DIMENSIONS_BY_NOUN = {adjective.dimensions[0]: adjective.dimensions for adjective in ADJECTIVES.values()}
FREQUENCY_DIMENSIONS = ("frequency",)
TIME_DIMENSIONS = DIMENSIONS_BY_NOUN["date"]
# `how long` and `多长` ask for the value of a dimension.
DEGREE_QUESTIONS = {
    (f"how {form}" if form.isascii() else f"多{form}"): adjective
    for form, adjective in ADJECTIVES.items()
    if adjective.degree == "positive"
}
