"""Every embedding model can be stored, loaded and queried by label."""

import numpy as np
import pytest
import torch
from graphs import make_random_graph

import factpath
from factpath import FactpathError
from factpath.comparison.embedding_predictor import EmbeddingPredictor
from factpath.comparison.embeddings import MODEL_REGISTRY
from factpath.embeddings.ggat import Ggat

GRAPH = make_random_graph(0, 12, 2, 40)
DIMENSIONS = 12


def save_random_model(model_class, directory):
    """Return a model with random weights and statistics, which lacks the last entity of `GRAPH`."""
    torch.manual_seed(0)
    if model_class is Ggat:
        ranker = Ggat(torch.randn(11, DIMENSIONS), torch.randn(4, DIMENSIONS), 3)
    else:
        ranker = model_class(11, 4, DIMENSIONS)
    for tensor in filter(torch.is_floating_point, ranker.state_dict().values()):
        tensor.add_(torch.rand_like(tensor) - 0.5)
    EmbeddingPredictor(ranker.eval(), GRAPH, dimensions=DIMENSIONS).write_directory(directory)
    return ranker


@pytest.mark.parametrize("model_name", MODEL_REGISTRY)
def test_loaded_model_ranks_as_the_saved_one(model_name, tmp_path):
    ranker = save_random_model(MODEL_REGISTRY[model_name], tmp_path / "embedding_models" / model_name)
    predictor = factpath.load(tmp_path, model=model_name)
    for side, answer_column, relation in (("head", "tail", 2), ("tail", "head", 3)):
        [scores] = ranker.score_all(np.array([0]), np.array([relation]))
        answers = predictor.predict(**{side: "e0"}, relation="r1", top=100, known=True)
        assert answers[answer_column].tolist() == [f"e{index}" for index in np.argsort(-scores)]
        assert "probability" not in answers
        new_answers = predictor.predict(**{side: "e0"}, relation="r1", top=100)
        assert new_answers.equals(answers[~GRAPH.contains_facts(GRAPH.encode_facts(answers))].reset_index(drop=True))
    tails = predictor.predict("e0", "r0", known=True, candidates=["e3", "e4", "e11"])
    assert set(tails["tail"]) == {"e3", "e4"}
    assert predictor.score(tails)["score"].tolist() == pytest.approx(tails["score"].tolist(), abs=1e-4)
    assert predictor.score([("e11", "r0", "e0"), ("e0", "unknown", "e1")])["score"].isna().all()
    assert len(predictor.find_similar("e0", 3)) == 3


def test_a_custom_class_is_imported_only_from_the_callers_path(tmp_path):
    ranker = save_random_model(MODEL_REGISTRY["distmult"], tmp_path / "embedding_models/DistMult")
    predictor = factpath.load(tmp_path, model="factpath.embeddings.distmult:DistMult")
    assert np.array_equal(predictor.get_embeddings(kind="relation"), ranker.relations.detach()[::2])
    for model_name, message in {"DistMult": "import path", "transe": "It has: DistMult"}.items():
        with pytest.raises(FactpathError, match=message):
            factpath.load(tmp_path, model=model_name)
    with pytest.raises(FactpathError, match="no embedding"):
        predictor.predict("e11", "r0")
