from factpath.walkers import tree_search


def test_tree_search_prefers_a_rewarded_action_with_a_low_prior():
    forest = tree_search.SearchForest.create_empty(1, 60, 3)
    forest.priors[0, 0] = [0, 0.95, 0.05]
    forest.q_values[0, 0] = [0, 0.1, 0.1]
    for node in range(1, 60):
        tree_search.select_leaves(forest, node)
        if forest.parents[0, node] >= 0:
            forest.priors[0, node, 0] = 1
            forest.q_values[0, node, 0] = forest.actions[0, node] == 2
            tree_search.backpropagate_values(forest, node)
    assert forest.visit_counts[0, 0, 2] > 5 * forest.visit_counts[0, 0, 1] > 0
