"""Turns ratings into votes: one for each pair of items that the same person rated."""

import numpy as np
import polars as pl

from topk_replay.log import FIRST, SECOND, TIE
from topk_replay.reading.parts import CLUSTERS
from topk_replay.reading.sources import refuse

MOST_PAIRS = 50_000_000


def most_rated(ratings: pl.DataFrame, count: int) -> pl.DataFrame:
    times = ratings.group_by("item").len().sort("len", "item", descending=[True, False])
    return ratings.join(times.head(count), on="item", how="semi")


def votes_from(ratings: pl.DataFrame) -> pl.DataFrame:
    """Ratings are compared only if they share their voter and input. Repeats are averaged."""
    clusters = [name for name in CLUSTERS if name in ratings.columns]
    ratings = (
        ratings.group_by(*clusters, "item")
        .agg(pl.col("rating").mean().round(9))
        .sort(clusters)
        .with_columns(later=pl.int_range(pl.len()).reverse().over(clusters))
    )
    later, item, rating = (ratings[name].to_numpy() for name in ("later", "item", "rating"))
    if (total := int(later.sum())) > MOST_PAIRS:
        refuse(
            f"the ratings give {total:,} votes, and the limit is {MOST_PAIRS:,}; "
            "keep fewer items with --most-rated"
        )
    one, other = np.empty(total, np.int32), np.empty(total, np.int32)
    rows, done, step = np.flatnonzero(later), 0, 1
    while len(rows):
        one[done : done + len(rows)], other[done : done + len(rows)] = rows, rows + step
        rows, done, step = rows[later[rows] > step], done + len(rows), step + 1
    level = np.unique(rating, return_inverse=True)[1].astype(np.int32)
    outcome = np.array([TIE, FIRST, SECOND], np.int8)[np.sign(level[one] - level[other])]
    votes = pl.DataFrame({"left": item[one], "right": item[other], "outcome": outcome})
    return votes.hstack([ratings[name].gather(one) for name in clusters])
