"""The optimized forms of TransE and graph attention against their direct equations."""

import numpy as np
import torch

from factpath.embeddings import ggat
from factpath.embeddings.transe import TransE


def test_transe_ranks_by_distance_and_propagates_the_gradient_of_its_norm_column():
    torch.manual_seed(0)
    model = TransE(6, 2, 3)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    vectors = model.eval().entities[:, :3].detach().requires_grad_()
    query = (vectors[1] + model.relations[0]).detach()
    distance_scores = -(query - vectors).square().sum(1) / 2
    expected_scores = (distance_scores + query @ query / 2).detach()
    np.testing.assert_allclose(model.score_all(np.array([1]), np.array([0]))[0], expected_scores, atol=1e-5)
    gradients = torch.cat([query, torch.ones(1)]).repeat(6, 1)
    model.tie_gradients(torch.arange(6), gradients)
    torch.testing.assert_close(gradients[:, :3], torch.autograd.grad(distance_scores.sum(), vectors)[0])


def test_graph_attention_equals_attention_over_explicit_triple_vectors():
    torch.manual_seed(0)
    layer = ggat.TripleAttention(3, 4)
    entity_vectors = torch.randn(2, 3)
    relation_vectors = torch.randn(2, 3)
    edges = torch.tensor([[0, 0, 0, 1], [0, 1, 1, 0], [1, 0, 1, 0]])
    heads, relations, tails = edges
    triples = (
        layer.head_projection(entity_vectors[heads])
        + layer.relation_projection(relation_vectors[relations])
        + layer.tail_projection(entity_vectors[tails])
    )
    weights = torch.nn.functional.leaky_relu(triples[:3] @ layer.attention, 0.2).softmax(0)
    expected = torch.nn.functional.elu(torch.stack([weights @ triples[:3], triples[3]]))
    torch.testing.assert_close(layer(entity_vectors, relation_vectors, edges, torch.tensor([0, 3])), expected)
