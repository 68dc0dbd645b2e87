"""Rule mining with small limits, for the tests of paths and rules."""

import numpy as np

from factpath.rules.mining import RuleOptions, mine_rules

NO_EXCLUDED_RULES = np.zeros((0, 2), int)


def strip_padding(row):
    return tuple(int(item) for item in row if item >= 0)


def mine_test_rules(graph, relations=None, excluded_rules=NO_EXCLUDED_RULES):
    relations = np.arange(graph.directed_relation_count) if relations is None else np.array(relations)
    return mine_rules(graph, relations, excluded_rules, RuleOptions(steps=3, facts=300, heads=1000, keep=500), 0)
