"""Every model of every family learns a planted pattern."""

import numpy as np
import pytest
from experiments import make_chain_inputs, make_experiment_data
from graphs import DEFAULT_PARAMETERS, make_block_graph, make_graph, make_training_context

from factpath.comparison import embeddings, fewshot, paths, walkers
from factpath.comparison.data import ModelInputs, build_episodes
from factpath.comparison.model_run import create_model_run
from factpath.graph.splits import TRAIN, VALID
from factpath.pipelines.parameters import parse_parameter

SMALL_EMBEDDING = {"dimensions": 32, "schedule": {"epochs": 12, "patience": 12, "min_gain": 0}}
SHORT_MATCHER_SCHEDULE = {"schedule": {"epochs": 2, "patience": 1, "min_gain": 0}}
FEWSHOT_DEFAULTS = DEFAULT_PARAMETERS["fewshot"]
PARAMETERS = DEFAULT_PARAMETERS | {
    "embeddings": {name: options | SMALL_EMBEDDING for name, options in DEFAULT_PARAMETERS["embeddings"].items()},
    "fewshot": {
        **FEWSHOT_DEFAULTS,
        "shots": [5],
        "embedding": FEWSHOT_DEFAULTS["embedding"] | SMALL_EMBEDDING,
        "matcher": FEWSHOT_DEFAULTS["matcher"] | SHORT_MATCHER_SCHEDULE,
    },
}


@pytest.fixture(scope="module")
def chain_inputs():
    return make_chain_inputs()


@pytest.fixture(scope="module")
def club_inputs():
    """200 people in ten clubs. Relations 7 to 12 link a person to the club's value of relations 1 to 6."""
    people = np.arange(200)
    rng = np.random.default_rng(0)
    facts = [np.column_stack([people, 0 * people, 200 + people % 10])]
    for relation in range(1, 7):
        club_values = 200 + 10 * relation + np.arange(10)
        facts.append(np.column_stack([200 + np.arange(10), np.full(10, relation), club_values]))
        sampled_people = rng.choice(200, 60, replace=False)
        facts.append(np.column_stack([sampled_people, np.full(60, 6 + relation), club_values[sampled_people % 10]]))
    graph = make_graph(np.concatenate(facts))
    data = make_experiment_data(graph, np.full(len(graph.facts), TRAIN), [12])
    return ModelInputs(data=data, episodes=build_episodes(data))


def parse_arguments(keys_by_argument, parameters):
    arguments = {}
    for argument, key in keys_by_argument.items():
        value = parameters
        for name in key.split("."):
            value = value[name]
        arguments[argument] = parse_parameter(key, value)
    return arguments


def train_model(family, name, inputs, parameters):
    spec = family.specs[name]
    return family.train_model(
        name,
        family.select_models(None, None, 0)._replace(seeds=[0]),
        inputs,
        make_training_context(),
        arguments=parse_arguments(spec.parameters, parameters),
        pretrained=train_model(family, spec.dependency, inputs, parameters) if spec.dependency else None,
    )


def compute_test_metric(family, name, inputs, metric, *, parameters=PARAMETERS):
    trained_models = train_model(family, name, inputs, parameters)
    arguments = parse_arguments(family.evaluation_parameters, parameters)
    results = family.evaluate_model(name, trained_models, inputs, make_training_context(), arguments=arguments)
    return results.compute_means().query("part == 'test' and relation == '' and metric == @metric")["value"].item()


def test_popularity_cannot_solve_the_chain(chain_inputs):
    assert compute_test_metric(paths.FAMILY, "popularity", chain_inputs, "map") < 0.5


@pytest.mark.parametrize("name", sorted({*paths.MODEL_REGISTRY, "pkicla_peephole", "pkicla_gru", "path_counts"}))
def test_each_path_model_solves_the_chain(chain_inputs, name):
    family = paths.FAMILY if name in paths.FAMILY.specs else paths.ABLATION_FAMILY
    assert compute_test_metric(family, name, chain_inputs, "map") > 0.95


@pytest.mark.parametrize("name", walkers.MODEL_REGISTRY)
def test_each_walker_solves_the_chain(chain_inputs, name):
    assert compute_test_metric(walkers.FAMILY, name, chain_inputs, "map") > 0.95


def test_two_step_paths_cannot_solve_the_chain(chain_inputs):
    parameters = PARAMETERS | {"paths": PARAMETERS["paths"] | {"steps": 2}}
    assert compute_test_metric(paths.FAMILY, "pkicla", chain_inputs, "map", parameters=parameters) < 0.5


@pytest.mark.parametrize("name", embeddings.MODEL_REGISTRY)
def test_each_embedding_learns_a_directed_pattern_and_its_scoring_methods_agree(name):
    graph, holdout_facts = make_block_graph(is_cyclic=False)
    split_ids = np.repeat([TRAIN, VALID], [len(graph.facts), len(holdout_facts)])
    data = make_experiment_data(graph.with_facts(np.concatenate([graph.facts, holdout_facts])), split_ids)
    run = create_model_run(name, ModelInputs(data=data), make_training_context(), 0)
    trained = embeddings.pretrain_embedding(run, name, embeddings.EmbeddingsOptions(**PARAMETERS["embeddings"]))
    assert trained.history["valid"].iloc[-1] > 0.3  # a random order gets 0.02

    model = trained.state
    edges = holdout_facts * [1, 2, 1]
    batch_scores = model.score_all(edges[:, 0], edges[:, 1])
    np.testing.assert_allclose(model.score_edges(edges), batch_scores[np.arange(len(edges)), edges[:, 2]], atol=1e-3)
    np.testing.assert_allclose(model.score_all(edges[:1, 0], edges[:1, 1]), batch_scores[:1], atol=1e-3)
    padded_scores = model.score_widely(np.array([0, 300, 0]), np.array([0, 0, 4]), 302)
    assert (padded_scores[:2, 300:] < padded_scores[:2, :300].min()).all()
    assert len(set(padded_scores[2])) == 1


@pytest.mark.parametrize("name", fewshot.MODEL_REGISTRY)
def test_each_few_shot_model_learns_an_unseen_relation(club_inputs, name):
    mrr = compute_test_metric(fewshot.FAMILY, name, club_inputs, "mrr")
    assert mrr > (0.9 if name == "default" else 0.08)  # a random order gets 0.02


@pytest.mark.parametrize(
    ("family", "requested_models", "expected_dependencies"),
    [
        (embeddings.FAMILY, "ggat", {"transe"}),
        (embeddings.FAMILY, ["ggat", "transe"], set()),
        (walkers.FAMILY, "gmh", {"conve"}),
        (walkers.FAMILY, "mwalk", set()),
        (fewshot.FAMILY, "gmatching_distmult", {"distmult"}),
    ],
)
def test_a_dependency_is_trained_but_not_evaluated(family, requested_models, expected_dependencies):
    selection = family.select_models(requested_models, None, 0)
    assert set(selection.trained_models) - set(selection.evaluated_models) == expected_dependencies
    assert set(family.baselines) < set(selection.evaluated_models)


def test_a_family_without_selected_models_runs_no_baselines():
    assert walkers.FAMILY.select_models("transe", None, 0).trained_models == []
