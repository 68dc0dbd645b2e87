"""Rules with a constant, "relation(h, t) if other_relation(h, constant)".

An entity's peers are the entities with an edge of the same relation to the same constant. There are too many such
rules to mine, so confidences are computed for each query. A head rule's confidence is the fraction of the head's peers
that have the candidate as a tail. A tail rule's is the fraction of the candidate's peers that are known answers.
"""

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import find_group, get_sample_index

# The maximum number of edges sampled from one entity or one group. It bounds the cost of a hub.
SAMPLE_SIZE = 128
PSEUDOCOUNT = 3

RelationEntityIndex = tuple[IntArray, IntArray]  # the `indptr` and `indices` of `Graph.relation_entity_counts`

_AGGREGATES = ("best", "second", "noisy_or", "mean")
HEAD_RULE_FEATURES = (*(f"head_peers_{name}" for name in _AGGREGATES), "head_peers_votes", "head_peers_nearest")
TAIL_RULE_FEATURES = (*(f"tail_peers_{name}" for name in _AGGREGATES), "tail_peers_votes")
_BEST, _SECOND, _NOISY_OR, _MEAN, _VOTES, _NEAREST = range(6)  # the feature columns
_PEER, _ANSWER_GROUP = range(2)  # the columns of `peers`


@parallel.kernel
def compute_head_rule_features(
    adjacency: Adjacency, heads: IntArray, relations: IntArray, offsets: IntArray, tails: IntArray
) -> FloatArray:
    """Return [tails, HEAD_RULE_FEATURES] for the distinct candidate `tails` of each query."""
    entity_offsets = adjacency.entity_offsets
    group_relations = adjacency.group_relations
    group_offsets = adjacency.group_offsets
    features = np.zeros((len(tails), 6), np.float32)
    candidate_rows = np.zeros(len(entity_offsets), np.int64)  # 1 + each entity's row, or 0 if it is not a candidate
    similarities = np.zeros(len(entity_offsets), np.float32)
    hit_counts = np.zeros(len(tails) + 1, np.float32)
    touched_indices = np.empty(len(tails) + 1, np.int64)
    peers = np.empty((SAMPLE_SIZE * SAMPLE_SIZE, 2), np.int64)
    for query in range(len(heads)):
        head = heads[query]
        peer_count = 0
        weight_sum = 1e-9
        for row in range(offsets[query], offsets[query + 1]):
            candidate_rows[tails[row]] = row + 1
        start = group_offsets[entity_offsets[head]]
        degree = group_offsets[entity_offsets[head + 1]] - start
        for index in range(min(degree, SAMPLE_SIZE)):
            group = adjacency.inverse_groups[get_sample_index(start, degree, index, min(degree, SAMPLE_SIZE), head)]
            group_size = group_offsets[group + 1] - group_offsets[group]
            voter_count = 0
            touched_count = 0
            for member in range(min(group_size, SAMPLE_SIZE)):
                peer_edge = get_sample_index(
                    group_offsets[group], group_size, member, min(group_size, SAMPLE_SIZE), head
                )
                peer = np.int64(adjacency.tails[peer_edge])
                answer_group = find_group(entity_offsets, group_relations, peer, relations[query])
                if peer == head or answer_group < 0:
                    continue
                voter_count += 1
                if similarities[peer] == 0:
                    peers[peer_count, _PEER] = peer
                    peers[peer_count, _ANSWER_GROUP] = answer_group
                    peer_count += 1
                similarities[peer] += 1 / np.log(1.0 + group_size)
                answer_count = group_offsets[answer_group + 1] - group_offsets[answer_group]
                for answer_index in range(min(answer_count, SAMPLE_SIZE)):
                    edge = get_sample_index(
                        group_offsets[answer_group], answer_count, answer_index, min(answer_count, SAMPLE_SIZE), head
                    )
                    slot = candidate_rows[adjacency.tails[edge]]
                    touched_indices[touched_count] = slot
                    touched_count += (hit_counts[slot] == 0) & (slot > 0)
                    hit_counts[slot] += 1
            weight = voter_count / (voter_count + PSEUDOCOUNT) / np.log(1.0 + group_size)
            weight_sum += weight
            for slot in touched_indices[:touched_count]:
                _add_rule(features, slot - 1, hit_counts[slot] / (voter_count + PSEUDOCOUNT), weight)
                hit_counts[slot] = 0
        vote_sum = _add_peer_votes(adjacency, head, peers[:peer_count], similarities, candidate_rows, features)
        for row in range(offsets[query], offsets[query + 1]):
            candidate_rows[tails[row]] = 0
            features[row, _MEAN] /= weight_sum
            features[row, _VOTES] /= vote_sum
    return features


@parallel.kernel
def _add_peer_votes(
    adjacency: Adjacency,
    head: int,
    peers: IntArray,
    similarities: FloatArray,
    candidate_rows: IntArray,
    features: FloatArray,
) -> float:
    """Add each peer's vote to its answers, weighted by its similarity to `head`. Return the sum of the weights."""
    entity_offsets = adjacency.entity_offsets
    group_offsets = adjacency.group_offsets
    degree = group_offsets[entity_offsets[head + 1]] - group_offsets[entity_offsets[head]]
    vote_sum = 1e-12
    for index in range(len(peers)):
        peer = peers[index, _PEER]
        answer_group = peers[index, _ANSWER_GROUP]
        peer_degree = group_offsets[entity_offsets[peer + 1]] - group_offsets[entity_offsets[peer]]
        cosine = similarities[peer] / np.sqrt(1.0 * min(degree, SAMPLE_SIZE) * peer_degree)
        similarities[peer] = 0
        vote_sum += cosine**3
        answer_count = group_offsets[answer_group + 1] - group_offsets[answer_group]
        for answer_index in range(min(answer_count, SAMPLE_SIZE)):
            edge = get_sample_index(
                group_offsets[answer_group], answer_count, answer_index, min(answer_count, SAMPLE_SIZE), head
            )
            row = candidate_rows[adjacency.tails[edge]] - 1
            if row >= 0:
                features[row, _VOTES] += cosine**3
                features[row, _NEAREST] = max(features[row, _NEAREST], cosine)
    return vote_sum


@parallel.kernel
def compute_tail_rule_features(
    adjacency: Adjacency,
    relation_entities: RelationEntityIndex,
    heads: IntArray,
    relations: IntArray,
    offsets: IntArray,
    tails: IntArray,
) -> FloatArray:
    """Return [tails, TAIL_RULE_FEATURES]. The queries must be sorted by relation."""
    entity_offsets = adjacency.entity_offsets
    group_relations = adjacency.group_relations
    group_offsets = adjacency.group_offsets
    features = np.zeros((len(tails), 5), np.float32)
    relation_offsets, entity_ids = relation_entities
    hit_counts = np.zeros(len(group_relations), np.float32)
    touched_indices = np.empty(4 * SAMPLE_SIZE * SAMPLE_SIZE, np.int64)
    # The number of each group's members that are a tail of the relation `group_stamps - 1`.
    peer_counts = np.empty(len(group_relations), np.float32)
    group_stamps = np.zeros(len(group_relations), np.int32)
    tail_stamps = np.zeros(len(entity_offsets), np.int32)  # `relation + 1` for each tail of the current relation
    for query in range(len(heads)):
        relation = relations[query]
        touched_count = 0
        if query == 0 or relation != relations[query - 1]:
            for index in range(relation_offsets[relation ^ 1], relation_offsets[(relation ^ 1) + 1]):
                tail_stamps[entity_ids[index]] = relation + 1
        answer_group = find_group(entity_offsets, group_relations, heads[query], relation)
        if answer_group < 0:
            continue
        answer_count = group_offsets[answer_group + 1] - group_offsets[answer_group]
        for answer_index in range(min(answer_count, 4 * SAMPLE_SIZE)):
            edge = get_sample_index(
                group_offsets[answer_group],
                answer_count,
                answer_index,
                min(answer_count, 4 * SAMPLE_SIZE),
                heads[query],
            )
            known_tail = adjacency.tails[edge]
            start = group_offsets[entity_offsets[known_tail]]
            degree = group_offsets[entity_offsets[known_tail + 1]] - start
            for index in range(min(degree, SAMPLE_SIZE)):
                group = adjacency.inverse_groups[get_sample_index(start, degree, index, min(degree, SAMPLE_SIZE), 0)]
                touched_indices[touched_count] = group
                touched_count += hit_counts[group] == 0
                hit_counts[group] += answer_count / min(answer_count, 4 * SAMPLE_SIZE)
        for row in range(offsets[query], offsets[query + 1]):
            weight_sum = 1e-9
            start = group_offsets[entity_offsets[tails[row]]]
            degree = group_offsets[entity_offsets[tails[row] + 1]] - start
            for index in range(min(degree, SAMPLE_SIZE)):
                group = adjacency.inverse_groups[get_sample_index(start, degree, index, min(degree, SAMPLE_SIZE), 0)]
                if group_stamps[group] != relation + 1:
                    group_stamps[group] = relation + 1
                    peer_counts[group] = _estimate_stamped_count(adjacency, group, tail_stamps, relation + 1)
                group_size = group_offsets[group + 1] - group_offsets[group]
                weight = peer_counts[group] / (peer_counts[group] + PSEUDOCOUNT) / np.log(np.float32(1 + group_size))
                weight_sum += weight
                if hit_counts[group] > 0:
                    _add_rule(
                        features,
                        row,
                        hit_counts[group] / (max(peer_counts[group], hit_counts[group]) + PSEUDOCOUNT),
                        weight,
                    )
                    features[row, _VOTES] += (
                        hit_counts[group] / group_size / np.sqrt(1.0 * answer_count * min(degree, SAMPLE_SIZE))
                    )
            features[row, _MEAN] /= weight_sum
        for group in touched_indices[:touched_count]:
            hit_counts[group] = 0
    return features


@parallel.inner_kernel
def _estimate_stamped_count(adjacency: Adjacency, group: int, stamps: IntArray, stamp: int) -> float:
    """Estimate the number of members of `group` whose entry in `stamps` equals `stamp`."""
    start = adjacency.group_offsets[group]
    group_size = adjacency.group_offsets[group + 1] - start
    sample_size = min(group_size, SAMPLE_SIZE // 4)
    stamped_count = 0
    for index in range(sample_size):
        stamped_count += stamps[adjacency.tails[get_sample_index(start, group_size, index, sample_size, 0)]] == stamp
    return stamped_count * group_size / sample_size


@parallel.inner_kernel
def _add_rule(features: FloatArray, row: int, confidence: float, weight: float) -> None:
    features[row, _SECOND] = max(features[row, _SECOND], min(features[row, _BEST], confidence))
    features[row, _BEST] = max(features[row, _BEST], confidence)
    features[row, _NOISY_OR] += confidence * (1 + confidence * confidence)  # approximates -log(1 - confidence)
    features[row, _MEAN] += confidence * weight
