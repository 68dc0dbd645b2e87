"""PKICLA: a convolution and a BiLSTM read each path, and attention merges a pair's paths."""

from typing import cast

import torch
from torch import Tensor, nn

from factpath.paths.base import ModelSizes, PathModel, apply_attention

# torch compiles an LSTM for each number of paths. Below this count, a loop over `lstm_cell` is faster.
_MIN_PATHS_FOR_COMPILED_LSTM = 1500


class Pkicla(PathModel):
    """Chen, Xie, Chen and Liu (2021).

    A path alternates entity types and relations. A convolution of width 3 and stride 2, with ReLU, gives a
    vector for each (type, relation, type). A BiLSTM of k/2 units a direction reads them, and its two last
    states are the path's vector p. For the relation r:

        a = softmax over the pair's paths of tanh(p W_s) . r;   c = sum of a p;   logit = W_p (c + r)

    Departures: a short path is read at its own length rather than padded with zeros. `select_metapaths`
    defines the path selection, which the paper does not specify.
    """

    def __init__(self, sizes: ModelSizes) -> None:
        super().__init__(sizes)
        self.convolution = nn.Conv1d(sizes.dimensions, sizes.filters, kernel_size=3, stride=2)
        self.reader = self.create_path_encoder(sizes.filters, sizes.dimensions // 2)
        self.attention = nn.Linear(sizes.dimensions, sizes.dimensions, bias=False)
        self.output = nn.Linear(sizes.dimensions, 1)

    def create_path_encoder(self, input_size: int, hidden_size: int) -> nn.Module:
        return nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True)

    def embed(self, steps: Tensor, types: Tensor) -> Tensor:
        """Compute the convolution as three embedding lookups: each tap is linear in one embedding."""
        source_tap, relation_tap, target_tap = self.convolution.weight.permute(2, 1, 0)
        total = nn.functional.embedding(steps, self.steps.weight @ relation_tap + self.convolution.bias)
        total = total + nn.functional.embedding(types[:, :-1], self.types.weight @ source_tap)
        return torch.relu(total + nn.functional.embedding(types[:, 1:], self.types.weight @ target_tap))

    def read(self, steps: Tensor) -> Tensor:
        if self.training or len(steps) >= _MIN_PATHS_FOR_COMPILED_LSTM:
            _, (hidden_states, _) = self.reader(steps)
            return torch.cat(list(hidden_states), dim=1)
        lstm = cast(nn.LSTM, self.reader)
        last_states = []
        for weights, sequence in zip(lstm.all_weights, (steps, steps.flip(1)), strict=True):
            zeros = steps.new_zeros(len(steps), lstm.hidden_size)
            state: tuple[Tensor, ...] = (zeros, zeros)
            for step in sequence.unbind(1):
                state = torch.lstm_cell(step, state, *weights)
            last_states.append(state[0])
        return torch.cat(last_states, dim=1)

    def aggregate_paths(self, vectors: Tensor, path_indices: Tensor, relation_vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return each pair's vector c and attention weights a, for its relation vector r."""
        return apply_attention(vectors, torch.tanh(self.attention(vectors)), path_indices, relation_vectors)

    def pool(self, vectors: Tensor, choices: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        pair_vectors, weights = self.aggregate_paths(vectors, choices, self.questions.index_select(0, relations))
        return self.compute_logits(pair_vectors, relations), weights

    def compute_logits(self, pair_vectors: Tensor, relations: Tensor) -> Tensor:
        return self.output(pair_vectors + self.questions.index_select(0, relations))[:, 0]


class MatchingPkicla(Pkicla):
    """The default model's PKICLA, which is shared by all relations.

    Departures: the logit also has the term c . r', with a second vector r' for each relation. Without it, a
    pair with one path would be ranked identically by every relation. The paths are those of a pair's most confident
    rules, not of random walks. An entity with no type is typed by its most frequent relation rather than by
    itself, so that paths repeat and unseen entities have a type.
    """

    def __init__(self, type_count: int, relation_count: int, dimensions: int) -> None:
        super().__init__(ModelSizes(type_count, relation_count, relation_count, dimensions, dimensions))
        self.matches = nn.Parameter(0.1 * torch.randn(relation_count, dimensions))

    def compute_logits(self, pair_vectors: Tensor, relations: Tensor) -> Tensor:
        logits = super().compute_logits(pair_vectors, relations)
        return logits + (pair_vectors * self.matches.index_select(0, relations)).sum(1)


class GruPkicla(Pkicla):
    """The paper's ablation with a bidirectional GRU (Chung et al., 2014)."""

    def create_path_encoder(self, input_size: int, hidden_size: int) -> nn.Module:
        return nn.GRU(input_size, hidden_size, batch_first=True, bidirectional=True)

    def read(self, steps: Tensor) -> Tensor:
        return torch.cat(list(self.reader(steps)[1]), dim=1)


class PeepholePkicla(Pkicla):
    """The paper's ablation with the BLSTM of Zhou et al. (2016), whose gates also take the cell state as input."""

    def create_path_encoder(self, input_size: int, hidden_size: int) -> nn.Module:
        return PeepholeLstm(input_size, hidden_size)

    def read(self, steps: Tensor) -> Tensor:
        return torch.cat(list(self.reader(steps)), dim=1)


class PeepholeLstm(nn.Module):
    """A bidirectional LSTM with peephole connections. The gates are in torch's order: input, forget, cell, output."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        bound = hidden_size**-0.5

        def create_parameter(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(2, *shape).uniform_(-bound, bound))

        self.input_weights = create_parameter(input_size, 4 * hidden_size)
        self.hidden_weights = create_parameter(hidden_size, 4 * hidden_size)
        self.bias = create_parameter(1, 4 * hidden_size)
        self.peephole_weights = create_parameter(3, hidden_size)

    def forward(self, steps: Tensor) -> Tensor:
        """Map `steps` [paths, steps, input_size] to the last hidden states [2, paths, hidden_size]."""
        state = cell = steps.new_zeros(2, len(steps), self.hidden_weights.shape[1])
        input_peephole, forget_peephole, output_peephole = self.peephole_weights.split(1, dim=1)
        for step in torch.stack([steps, steps.flip(1)]).unbind(2):
            gates = torch.baddbmm(torch.baddbmm(self.bias, step, self.input_weights), state, self.hidden_weights)
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=2)
            retained_cell = (forget_gate + forget_peephole * cell).sigmoid() * cell
            cell = retained_cell + (input_gate + input_peephole * cell).sigmoid() * candidate.tanh()
            state = (output_gate + output_peephole * cell).sigmoid() * cell.tanh()
        return state
