"""Rules with a constant, "relation(x, y) if other_relation(x, constant)", evaluated from either end of a pair.

The peers of x are the entities with an edge of the same relation to the same constant. There are too many such rules
to mine, so a rule's confidence is computed on demand: of the peers that have the relation, the fraction with the
answer y. Two further statistics treat the peers with the answer y as nearest neighbors, by the cosine of their
constants with those of x. Every sample depends on the graph alone, so both kernels give a pair the same values.
"""

from typing import NamedTuple, Self

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import FloatArray, IntArray, compute_offsets, compute_segment_ids, compute_segment_ranks
from factpath.graph.adjacency import Adjacency
from factpath.traversal.path_search import find_edge, find_group, get_edge_range, get_sample_index

# The maximum number of constants of one entity, and of peers for one constant. It bounds the cost of a hub.
SAMPLE_SIZE = 128
PSEUDOCOUNT = 3
PEER_STATISTICS = ("best", "second", "noisy_or", "mean", "votes", "nearest", "neighbors")
_BEST, _SECOND, _NOISY_OR, _MEAN, _VOTES, _NEAREST, _NEIGHBORS = range(len(PEER_STATISTICS))
_PEER, _GROUP, _NEXT = range(3)  # the columns of `links`
_SEARCH_COST = 8  # of a binary search, relative to reading one edge


class PeerIndex(NamedTuple):
    """A sample of the members of each edge group, by group and by member."""

    adjacency: Adjacency
    member_offsets: IntArray  # [groups + 1]
    members: IntArray
    membership_offsets: IntArray  # [entities + 1]
    memberships: IntArray  # groups
    weights: FloatArray  # [groups] lower for a common constant

    @classmethod
    def from_adjacency(cls, adjacency: Adjacency) -> Self:
        groups = compute_segment_ids(adjacency.group_offsets)
        sizes = adjacency.group_sizes
        is_sampled = compute_segment_ranks(groups) * SAMPLE_SIZE % sizes[groups] < SAMPLE_SIZE
        members = adjacency.tails[is_sampled]
        return cls(
            adjacency=adjacency,
            member_offsets=compute_offsets(np.minimum(sizes, SAMPLE_SIZE)),
            members=members,
            membership_offsets=compute_offsets(np.bincount(members, minlength=adjacency.entity_count)),
            memberships=groups[is_sampled][np.argsort(members, kind="stable")].astype(np.int32),
            weights=1 / np.log1p(sizes),
        )


def compute_peer_statistics(
    index: PeerIndex, heads: IntArray, relations: IntArray, *, offsets: IntArray, tails: IntArray
) -> FloatArray:
    """Return [tails, 2, PEER_STATISTICS]: of the head's peers, then of the tail's. Sort the queries by relation."""
    statistics = np.zeros((len(tails), 2, len(PEER_STATISTICS)))
    entity_buffer = np.zeros((3, index.adjacency.entity_count), np.int32)
    similarities = np.zeros(index.adjacency.entity_count)
    _evaluate_head_rules(index, heads, relations, offsets, tails, entity_buffer, similarities, statistics)
    group_buffer = np.zeros((3, len(index.weights)), np.int32)
    _evaluate_tail_rules(index, heads, relations, offsets, tails, group_buffer, similarities, statistics)
    return statistics


@parallel.kernel
def _evaluate_head_rules(
    index: PeerIndex,
    heads: IntArray,
    relations: IntArray,
    offsets: IntArray,
    tails: IntArray,
    entity_buffer: IntArray,
    similarities: FloatArray,
    statistics: FloatArray,
) -> None:
    """For each constant of the head, count the peers that have each candidate as an answer."""
    adjacency = index.adjacency
    candidate_rows = entity_buffer[0]  # 1 + each candidate's row, or 0
    query_stamps = entity_buffer[1]  # 1 + the last query for which the entity's answers were listed
    list_starts = entity_buffer[2]  # in `lists`, or -1 if the entity has no answer at all
    lists = np.empty(4096, np.int32)  # for each peer, the rows of its answers and then -1
    hit_counts = np.zeros(len(tails), np.int64)
    touched_rows = np.empty(len(tails), np.int64)
    peers = np.empty(SAMPLE_SIZE * SAMPLE_SIZE, np.int64)
    for query in range(len(heads)):
        head = heads[query]
        first_row = offsets[query]
        row_count = offsets[query + 1] - first_row
        for row in range(first_row, first_row + row_count):
            candidate_rows[tails[row]] = row + 1
        used_count = 0
        peer_count = 0
        weight_sum = 1e-9
        start, degree = get_edge_range(adjacency, head)
        for sample_index in range(min(degree, SAMPLE_SIZE)):
            group = adjacency.inverse_groups[get_sample_index(start, degree, sample_index, min(degree, SAMPLE_SIZE), 0)]
            if used_count + SAMPLE_SIZE * (row_count + 1) > len(lists):
                lists = np.concatenate((lists, np.empty(len(lists) + SAMPLE_SIZE * (row_count + 1), np.int32)))
            voter_count = 0
            touched_count = 0
            for member in range(index.member_offsets[group], index.member_offsets[group + 1]):
                peer = np.int64(index.members[member])
                if query_stamps[peer] != query + 1:
                    query_stamps[peer] = query + 1
                    answers = find_group(adjacency.entity_offsets, adjacency.group_relations, peer, relations[query])
                    list_starts[peer] = used_count if answers >= 0 else -1
                    if answers >= 0:
                        used_count = _list_rows(
                            adjacency, answers, tails, first_row, row_count, candidate_rows, lists, used_count
                        )
                entry = list_starts[peer]
                voter_count += entry >= 0
                if entry >= 0 and lists[entry] >= 0:
                    peer_count = _add_similarity(peer, index.weights[group], similarities, peers, peer_count)
                while entry >= 0 and lists[entry] >= 0:
                    row = lists[entry]
                    if hit_counts[row] == 0:
                        touched_rows[touched_count] = row
                        touched_count += 1
                    hit_counts[row] += 1
                    entry += 1
            weight_sum += index.weights[group]
            for touched_index in range(touched_count):
                row = touched_rows[touched_index]
                _add_rule(index, group, hit_counts[row], voter_count, statistics, row, 0)
                hit_counts[row] = 0
        for peer in peers[:peer_count]:
            cosine = _pop_cosine(adjacency, degree, peer, similarities)
            entry = list_starts[peer]
            while lists[entry] >= 0:
                _add_neighbor(cosine, statistics, lists[entry], 0)
                entry += 1
        for row in range(first_row, first_row + row_count):
            candidate_rows[tails[row]] = 0
            _normalize_sums(adjacency, head, relations[query], tails[row], weight_sum, statistics, row, 0)


@parallel.inner_kernel
def _list_rows(
    adjacency: Adjacency,
    group: int,
    tails: IntArray,
    first_row: int,
    row_count: int,
    candidate_rows: IntArray,
    lists: IntArray,
    used_count: int,
) -> int:
    """Append to `lists` the rows of the candidates in `group`, and -1. Return the new `used_count`."""
    start = adjacency.group_offsets[group]
    size = adjacency.group_offsets[group + 1] - start
    if size > _SEARCH_COST * row_count:
        for row in range(first_row, first_row + row_count):
            lists[used_count] = row
            used_count += find_edge(adjacency.tails, start, size, tails[row]) >= 0
    else:
        for edge in range(start, start + size):
            lists[used_count] = candidate_rows[adjacency.tails[edge]] - 1
            used_count += lists[used_count] >= 0
    lists[used_count] = -1
    return used_count + 1


@parallel.kernel
def _evaluate_tail_rules(
    index: PeerIndex,
    heads: IntArray,
    relations: IntArray,
    offsets: IntArray,
    tails: IntArray,
    group_buffer: IntArray,
    similarities: FloatArray,
    statistics: FloatArray,
) -> None:
    """List the head's known answers in each group once, and read the lists of each candidate's constants."""
    adjacency = index.adjacency
    first_links = group_buffer[0]  # the start of a linked list of the answers in the group, or 0
    voter_counts = group_buffer[1]
    relation_stamps = group_buffer[2]  # 1 + the relation that `voter_counts` is for
    peers = np.empty(SAMPLE_SIZE * SAMPLE_SIZE, np.int64)
    for query in range(len(heads)):
        inverse_relation = relations[query] ^ 1
        answers = find_group(adjacency.entity_offsets, adjacency.group_relations, heads[query], relations[query])
        if answers < 0:
            continue
        links = _link_memberships(index, answers, first_links)
        for row in range(offsets[query], offsets[query + 1]):
            weight_sum = 1e-9
            peer_count = 0
            start, degree = get_edge_range(adjacency, tails[row])
            sample_size = min(degree, SAMPLE_SIZE)
            for sample_index in range(sample_size):
                group = adjacency.inverse_groups[get_sample_index(start, degree, sample_index, sample_size, 0)]
                weight = index.weights[group]
                weight_sum += weight
                hit_count = 0
                link = first_links[group]
                while link:
                    hit_count += 1
                    peer_count = _add_similarity(links[link, _PEER], weight, similarities, peers, peer_count)
                    link = links[link, _NEXT]
                if hit_count == 0:
                    continue
                if relation_stamps[group] != inverse_relation + 1:
                    relation_stamps[group] = inverse_relation + 1
                    voter_counts[group] = _count_voters(index, group, inverse_relation)
                _add_rule(index, group, hit_count, voter_counts[group], statistics, row, 1)
            for peer_index in range(peer_count):
                _add_neighbor(_pop_cosine(adjacency, degree, peers[peer_index], similarities), statistics, row, 1)
            _normalize_sums(adjacency, tails[row], inverse_relation, heads[query], weight_sum, statistics, row, 1)
        for link in range(1, len(links)):
            first_links[links[link, _GROUP]] = 0


@parallel.kernel
def _link_memberships(index: PeerIndex, answers: int, first_links: IntArray) -> IntArray:
    """Return the links [n, 3] of the lists that start at `first_links`: the members of `answers` in each group."""
    peers = index.adjacency.tails[index.adjacency.group_offsets[answers] : index.adjacency.group_offsets[answers + 1]]
    link_count = 1
    for peer in peers:
        link_count += index.membership_offsets[peer + 1] - index.membership_offsets[peer]
    links = np.empty((link_count, 3), np.int32)
    link = 1
    for peer in peers:
        for membership in range(index.membership_offsets[peer], index.membership_offsets[peer + 1]):
            group = index.memberships[membership]
            links[link, _PEER] = peer
            links[link, _GROUP] = group
            links[link, _NEXT] = first_links[group]
            first_links[group] = link
            link += 1
    return links


@parallel.inner_kernel
def _add_similarity(peer: int, weight: float, similarities: FloatArray, peers: IntArray, peer_count: int) -> int:
    """Add `weight` to the similarity of `peer`, append it to `peers` if it is new, and return their number."""
    if similarities[peer] == 0:
        peers[peer_count] = peer
        peer_count += 1
    similarities[peer] += weight
    return peer_count


@parallel.inner_kernel
def _pop_cosine(adjacency: Adjacency, degree: int, peer: int, similarities: FloatArray) -> float:
    cosine = similarities[peer] / np.sqrt(1.0 * min(degree, SAMPLE_SIZE) * get_edge_range(adjacency, peer)[1])
    similarities[peer] = 0
    return float(cosine)


@parallel.inner_kernel
def _add_neighbor(cosine: float, statistics: FloatArray, row: int, side: int) -> None:
    statistics[row, side, _NEAREST] = max(statistics[row, side, _NEAREST], cosine)
    statistics[row, side, _NEIGHBORS] += cosine * cosine * cosine


@parallel.inner_kernel
def _count_voters(index: PeerIndex, group: int, relation: int) -> int:
    adjacency = index.adjacency
    count = 0
    for member in range(index.member_offsets[group], index.member_offsets[group + 1]):
        count += find_group(adjacency.entity_offsets, adjacency.group_relations, index.members[member], relation) >= 0
    return count


@parallel.inner_kernel
def _add_rule(
    index: PeerIndex, group: int, hit_count: int, voter_count: int, statistics: FloatArray, row: int, side: int
) -> None:
    confidence = hit_count / (voter_count + PSEUDOCOUNT)
    best = statistics[row, side, _BEST]
    statistics[row, side, _SECOND] = max(statistics[row, side, _SECOND], min(best, confidence))
    statistics[row, side, _BEST] = max(best, confidence)
    statistics[row, side, _NOISY_OR] += confidence * (1 + confidence * confidence)  # approximates -log(1 - confidence)
    statistics[row, side, _MEAN] += confidence * index.weights[group]
    statistics[row, side, _VOTES] += hit_count / (index.member_offsets[group + 1] - index.member_offsets[group])


@parallel.inner_kernel
def _normalize_sums(
    adjacency: Adjacency,
    entity: int,
    relation: int,
    answer: int,
    weight_sum: float,
    statistics: FloatArray,
    row: int,
    side: int,
) -> None:
    """Make the votes a cosine between the constants of `entity` and those of the entities that have `answer`."""
    statistics[row, side, _MEAN] /= weight_sum
    statistics[row, side, _NEIGHBORS] = np.cbrt(statistics[row, side, _NEIGHBORS])
    if statistics[row, side, _VOTES] > 0:
        group = find_group(adjacency.entity_offsets, adjacency.group_relations, answer, relation ^ 1)
        answer_count = adjacency.group_offsets[group + 1] - adjacency.group_offsets[group]
        constant_count = min(get_edge_range(adjacency, entity)[1], SAMPLE_SIZE)
        statistics[row, side, _VOTES] /= np.sqrt(1.0 * answer_count * constant_count)
