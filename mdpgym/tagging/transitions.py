"""Smoothed transition probabilities from counts of three states in a row.

p(c | a, b) = p(tag of c | a, b) p(c | tag of c, b). Each factor is a chain of Witten-Bell estimates,

    p(x | context) = (C(context, x) + w p(x | shorter context)) / (C(context) + w),

where w is `SMOOTHING` times the number of different x seen in the context.
"""

import numpy as np
from scipy import sparse

from mdpgym.errors import InputError
from solvers.arrays import Floats, Ints
from solvers.hmm.second_order import Transitions
from solvers.hmm.trellis import Batch, logarithm

SMOOTHING = 6.0
MAX_CELLS = 100_000_000


def count_trigrams(paths: Batch, boundary: int) -> Ints:
    """Rows of (a, b, c, count), with two boundaries before each path and one after it."""
    padded = np.insert(paths.symbols, np.repeat(paths.offsets, 2), boundary)
    a, b, c = padded[:-2], padded[1:-1], padded[2:]
    shape = (boundary + 1,) * 3
    codes = np.ravel_multi_index((a, b, c), shape)[(b != boundary) | (c != boundary)]
    distinct, counts = np.unique(codes, return_counts=True)
    return np.column_stack([*np.unravel_index(distinct, shape), counts])


def estimate(trigrams: Ints, tags: Ints, sizes: Floats, order: int) -> Transitions:
    """`tags[s]` is the tag of state s, the boundary last, and `sizes[s]` > 0 how often it is used."""
    a, b, c, counts = trigrams.T
    state_count, tag_count = len(tags), tags[-1] + 1
    membership = sparse.csr_array((np.ones(state_count), (np.arange(state_count), tags)))

    def table(contexts: Ints, outcomes: Ints, shape: tuple[int, int]) -> sparse.csr_array:
        return sparse.csr_array((counts.astype(float), (contexts, outcomes)), shape=shape)

    def next_tag(contexts: Ints, fallback: Floats) -> Floats:
        """Overwrites `fallback`, which can be large."""
        seen = table(contexts, tags[c], fallback.shape)
        weight = SMOOTHING * np.maximum(np.diff(seen.indptr), 1)[:, None]
        fallback *= weight
        fallback[seen.nonzero()] += seen.data
        fallback /= seen.sum(axis=1)[:, None] + weight
        return fallback

    def next_state(contexts: Ints, fallback: Floats) -> Floats:
        seen = table(contexts, c, fallback.shape).toarray()
        weight = SMOOTHING * np.maximum((seen > 0) @ membership, 1)[:, tags]
        return (seen + weight * fallback) / ((seen @ membership)[:, tags] + weight)

    frequencies = np.tile(sizes @ membership, (tag_count, 1))
    frequencies[-1, -1] = 0  # no sentence is empty
    to_tag = next_tag(tags[b], frequencies / frequencies.sum(axis=1, keepdims=True))
    if state_count > tag_count:
        to_tag = next_tag(b, to_tag[tags])
    contexts = np.tile(np.arange(state_count), (state_count, 1))
    if order == 2:
        # Longer contexts get rows of their own if they were seen: first by the tag of a, then by a itself.
        for view in [tags, np.arange(state_count)] if state_count > tag_count else [tags]:
            _, first, rows = np.unique(view[a] * state_count + b, return_index=True, return_inverse=True)
            longer = next_tag(rows, _rows_within_limit(to_tag, contexts[a[first], b[first]]))
            new_rows = np.full((view[-1] + 1, state_count), -1)
            new_rows[view[a], b] = len(to_tag) + rows
            contexts = np.where(new_rows[view] >= 0, new_rows[view], contexts)
            to_tag = np.concatenate([to_tag, longer])
    shares = np.tile(sizes / (sizes @ membership)[tags], (tag_count, 1))
    within_tag = next_state(b, next_state(tags[b], shares)[tags])
    return Transitions(tags, contexts, logarithm(to_tag), logarithm(within_tag))


def _rows_within_limit(table: Floats, rows: Ints) -> Floats:
    if len(rows) * table.shape[1] > MAX_CELLS:
        raise InputError(
            f"{len(rows):,} contexts by {table.shape[1] - 1:,} tags is over the limit of {MAX_CELLS:,} "
            "probabilities. Use order 1, or a smaller tag set."
        )
    return table[rows]
