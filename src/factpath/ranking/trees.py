"""Inference for LightGBM's trees.

LightGBM's `predict` processes one row at a time with a branch per node, which took most of each query's time. Here
a block of rows descends each tree level by level, without branches. The model stays in LightGBM's text format.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_run_offsets

_ROWS_PER_BLOCK = 96


class TreeEnsemble:
    """Requires features without missing values, of which only `categorical_column` may be categorical."""

    def __init__(self, model_text: str, categorical_column: int | None) -> None:
        self.model_text = model_text
        self.categorical_column = categorical_column
        self.tree_count = model_text.partition("end of trees")[0].count("\nTree=")

    def predict(self, features: FloatArray) -> FloatArray:
        """Return the sum of the leaf values. Categorical splits are resolved once per run of rows of one category."""
        scores = np.zeros(len(features))
        arrays = self._arrays
        thresholds = arrays.thresholds.copy()
        categories = (
            np.zeros(len(features)) if self.categorical_column is None else features[:, self.categorical_column]
        )
        for start, stop in pairwise(compute_run_offsets(categories)):
            goes_left = arrays.goes_left[min(int(categories[start]), len(arrays.goes_left) - 1)]
            thresholds.flat[arrays.categorical_nodes] = np.where(goes_left, np.inf, -np.inf)
            rows = np.ascontiguousarray(features[start:stop], np.float32)
            _accumulate_leaf_values(
                rows, arrays.features, thresholds, arrays.children, arrays.values, arrays.depths, scores[start:stop]
            )
        return scores

    @cached_property
    def _arrays(self) -> _TreeArrays:
        return _TreeArrays(self.model_text)


class _TreeArrays:
    def __init__(self, text: str) -> None:
        sections = text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [dict(line.split("=") for line in section.splitlines() if "=" in line) for section in sections]
        # A tree's splits come first in its row, then its leaves, each of which is its own child.
        shape = (len(trees), max(2 * int(tree["num_leaves"]) - 1 for tree in trees))
        self.features = np.zeros(shape, np.uint32)
        self.thresholds = np.zeros(shape)
        self.values = np.zeros(shape)
        self.children = np.tile(np.arange(shape[1], dtype=np.uint32).repeat(2), (shape[0], 1))
        self.depths = np.zeros(len(trees), np.int64)
        categorical_splits = [
            split for tree_index, tree in enumerate(trees) for split in self._parse_tree(tree_index, tree)
        ]
        self.categorical_nodes = np.array([node for node, _ in categorical_splits], np.int64)
        self.goes_left = np.zeros(
            (1 + max((len(goes_left) for _, goes_left in categorical_splits), default=0), len(categorical_splits)), bool
        )
        for column, (_, goes_left) in enumerate(categorical_splits):
            self.goes_left[: len(goes_left), column] = goes_left

    def _parse_tree(self, tree_index: int, tree: dict[str, str]) -> list[tuple[int, IntArray]]:
        """Fill in one tree's arrays, and return each categorical node with the mask of the categories that go left."""

        def parse_field(name: str, dtype: type = np.int64) -> np.ndarray:
            return np.array(tree.get(name, "").split(), dtype)

        split_count = int(tree["num_leaves"]) - 1
        thresholds = parse_field("threshold", float)
        children = np.column_stack([parse_field("left_child"), parse_field("right_child")])
        children = np.where(children < 0, split_count + ~children, children)
        self.features[tree_index, :split_count] = parse_field("split_feature")
        self.thresholds[tree_index, :split_count] = thresholds
        self.children[tree_index, : 2 * split_count] = children.ravel()
        self.values[tree_index, split_count : 2 * split_count + 1] = parse_field("leaf_value", float)
        level = np.zeros(min(split_count, 1), np.int64)
        while len(level):
            self.depths[tree_index] += 1
            level = children[level][children[level] < split_count]
        bits = np.unpackbits(parse_field("cat_threshold").astype("<u4").view(np.uint8), bitorder="little")
        category_masks = np.split(bits, 32 * parse_field("cat_boundaries")[1:])
        categorical = np.flatnonzero(parse_field("decision_type") & 1)
        return [
            (tree_index * self.features.shape[1] + int(node), category_masks[int(thresholds[node])])
            for node in categorical
        ]


@parallel.kernel
def _accumulate_leaf_values(
    rows: FloatArray,
    features: IntArray,
    thresholds: FloatArray,
    children: IntArray,
    values: FloatArray,
    depths: IntArray,
    scores: FloatArray,
) -> None:
    nodes = np.empty(_ROWS_PER_BLOCK, np.uint32)
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = rows[start : start + _ROWS_PER_BLOCK]
        sums = scores[start : start + _ROWS_PER_BLOCK]
        for tree in range(len(depths)):
            tree_features = features[tree]
            tree_thresholds = thresholds[tree]
            tree_children = children[tree]
            tree_values = values[tree]
            for row in range(len(block)):
                nodes[row] = 0
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = tree_children[
                        np.uint32(2 * node + (block[row, tree_features[node]] > tree_thresholds[node]))
                    ]
            for row in range(len(block)):
                sums[row] += tree_values[nodes[row]]
