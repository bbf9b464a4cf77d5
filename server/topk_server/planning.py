"""The work of planner processes: bytes in, bytes out. Only this module runs the engine."""

import numpy as np
import zstandard
from msgspec import Struct, msgpack, structs

from pairwise_topk.v1 import topk_pb2 as pb
from topk_engine import AllowedPairs, Ending, InvalidInput, Result, Selection, Tally
from topk_engine.arrays import Bools, Floats, Ints
from topk_server import records
from topk_server.catalog import Catalog, counts_of, prior_scores_of
from topk_server.errors import invalid
from topk_server.terms import for_engine

_MOST_LEADERS, _LEADERS_PAST_K = 100, 10
_ENDINGS = dict(pb.Ending.items())


class Wave(Struct, frozen=True):
    """Prompts for some missing votes."""

    votes: int
    schedule: bytes = b""

    @property
    def head_fields(self) -> dict[str, int]:
        rows = np.frombuffer(self.schedule, records.SCHEDULE_ROW)
        # Tallies have no schedule, and so never run out of one.
        left = int((rows >> records.PAIR_BITS).sum()) if len(rows) else self.votes
        return {"left": left, "live": len(rows), "cursor": 0, "next_live": 0}


class Outcome(Struct, frozen=True, kw_only=True):
    """A selection after the engine has worked on it."""

    parts: dict[str, bytes]  # to store as they are
    summary: bytes  # a pb.Selection with the result, the item count and the round limit
    hurried: bool = False
    round: int = 0  # 0 once the selection has ended
    pairs: int = 0
    asked: int = 0
    wave: Wave = Wave(0)


class Brief(Struct, frozen=True, kw_only=True):
    """What planning needs from the service. `rate` is None where votes come as tallies."""

    rate: float | None
    more_rounds: int | None = None
    ending: Ending | None = None


def start(packed_request: bytes, packed_settings: bytes, brief: Brief) -> Outcome:
    request = pb.CreateSelectionRequest.FromString(packed_request)
    packed_catalog, details = Catalog().extended(request.items)
    catalog = Catalog(packed_catalog)
    selection = Selection(
        catalog.ids,
        **structs.asdict(for_engine(pb.Settings.FromString(packed_settings))),
        prior_scores=prior_scores_of(request.items),
        prior_votes=Tally(
            *catalog.indices("prior_votes", request.prior_votes), *counts_of(request.prior_votes).T
        ),
        pairs=_allowed_pairs(catalog, request),
    )
    return _next_round(selection, brief, {"catalog": packed_catalog, "details": details})


def advance(state: bytes, packed_log: bytes, brief: Brief) -> Outcome:
    """Tells the engine the votes of the round that has closed, and late ones before them."""
    selection = _loaded(state)
    log = records.Log(packed_log, tallies=brief.rate is None)
    asked = selection.ask()
    assert asked is not None, "a running selection is always saved with its round open"
    for number in np.unique(log.round[log.round < asked.number]).tolist():
        selection.tell_late(log.tally(number), number)
    tally = log.tally(asked.number)
    if tally.size or brief.ending is None:
        wins, ties, losses = tally.between(asked.first, asked.second)
        selection.tell(wins, losses, ties, allow_extra=True)
    if brief.ending is not None:
        selection.finish(brief.ending)
    elif asked.number == records.MOST_ROUNDS:
        selection.finish(Ending.MAX_ROUNDS)
    return _next_round(selection, brief, {})


def top_up(
    packed_plan: bytes, packed_log: bytes, number: int, rate: float | None, most: int | None
) -> Wave:
    """The wave for the votes that a round's pairs still lack, or for `most` of them."""
    plan = np.frombuffer(packed_plan, records.PLAN_ROW)
    tally = records.Log(packed_log, tallies=rate is None).tally(number)
    missing = np.maximum(plan["repeats"] - sum(tally.between(*records.items_of(plan["pair"]))), 0)
    total = int(missing.sum())
    votes = total if most is None else min(total, most)
    return _wave(plan["pair"], missing * (votes / max(total, 1)), votes, rate)


def add_items(state: bytes, packed_catalog: bytes, packed_request: bytes) -> Outcome:
    items = pb.AddItemsRequest.FromString(packed_request).items
    catalog, details = Catalog(packed_catalog).extended(items)
    selection = _loaded(state)
    selection.add([item.id for item in items], prior_scores_of(items))
    return _outcome(selection, {"catalog": catalog, "details": details})


def withdraw_items(state: bytes, packed_plan: bytes, schedule: bytes, ids: list[str]) -> Outcome:
    """The open round keeps its rows, but asks nothing more of the pairs with these items."""
    selection = _loaded(state)
    try:
        selection.withdraw(ids)
    except InvalidInput as error:
        raise invalid("item_ids", error.message) from None
    withdrawn = set(selection.withdrawn)
    gone: Bools = np.array([item in withdrawn for item in selection.items])
    if (~gone).sum() == selection.settings.k:
        gone[:] = True

    def touched(words: Ints) -> Bools:
        low, high = records.items_of(words)
        return gone.take(low) | gone.take(high)

    plan = np.frombuffer(packed_plan, records.PLAN_ROW).copy()
    plan["repeats"][touched(plan["pair"])] = 0
    rows = np.frombuffer(schedule, records.SCHEDULE_ROW)
    return structs.replace(
        _outcome(selection, {"plan": plan.tobytes()}),
        pairs=int(np.count_nonzero(plan["repeats"])),
        asked=int(plan["repeats"].sum()),
        wave=Wave(0, rows[~touched(rows.astype(np.int64))].tobytes()),
    )


def _saved(selection: Selection) -> bytes:
    """Every vote waits for the same disk as the state, which this shrinks to a third."""
    return zstandard.compress(selection.save(), level=1)


def _loaded(state: bytes) -> Selection:
    return Selection.load(zstandard.decompress(state))


def _allowed_pairs(catalog: Catalog, request: pb.CreateSelectionRequest) -> AllowedPairs | None:
    pairs = request.allowed_pairs
    if not pairs:
        return None
    most = [pair.most for pair in pairs if pair.HasField("most")]
    if 0 < len(most) < len(pairs):
        raise invalid("allowed_pairs", "give most for every allowed pair or for none")
    return AllowedPairs(*catalog.indices("allowed_pairs", pairs), np.array(most) if most else None)


def _next_round(selection: Selection, brief: Brief, parts: dict[str, bytes]) -> Outcome:
    limit = selection.round_limit
    if brief.more_rounds is not None and not selection.done:
        selection.limit_rounds(brief.more_rounds)
    asked = selection.ask()
    outcome = structs.replace(_outcome(selection, parts), hurried=selection.round_limit != limit)
    if asked is None:
        outcome.parts.update(state=b"", plan=b"", anchors=b"")
        return outcome
    plan, items = records.plan_of(asked), selection.items
    anchors = msgpack.encode([items[index] for index in asked.anchors.tolist()])
    outcome.parts.update(plan=plan.tobytes(), anchors=anchors)
    wave = _wave(plan["pair"], plan["repeats"].astype(float), asked.size, brief.rate)
    return structs.replace(
        outcome, round=asked.number, pairs=len(plan), asked=asked.size, wave=wave
    )


def _wave(pairs: Ints, missing: Floats, votes: int, rate: float | None) -> Wave:
    if rate is None or not votes:
        return Wave(votes)
    rng = np.random.default_rng(votes)
    return Wave(votes, records.schedule(pairs, missing / rate, rng).tobytes())


def _outcome(selection: Selection, parts: dict[str, bytes]) -> Outcome:
    result = selection.result()
    estimates = result.estimates
    index = {item: at for at, item in enumerate(selection.items)}
    standings = np.empty(len(index), records.STANDING)
    standings["item"] = [index[item] for item in (*estimates.items, *selection.withdrawn)]
    standings["estimate"] = np.nan
    columns = estimates.score, estimates.low, estimates.high, estimates.chance
    standings["estimate"][: len(estimates.items)] = np.column_stack(columns)
    summary = pb.Selection(
        result=_result(result),
        item_count=len(estimates.items),
        round_limit=min(selection.round_limit or 0, records.MOST_ROUNDS),
    )
    parts = parts | {"state": _saved(selection), "standings": standings.tobytes()}
    return Outcome(parts=parts, summary=summary.SerializeToString())


def _result(result: Result) -> pb.Result:
    shown, seen = min(len(result.top_k) + _LEADERS_PAST_K, _MOST_LEADERS), result.estimates
    rows = zip(seen.items[:shown], seen.score, seen.low, seen.high, seen.chance, strict=False)
    return pb.Result(
        top_k=result.top_k,
        certified=result.certified,
        certified_epsilon=result.certified_epsilon,
        votes=result.votes,
        rounds=result.rounds,
        ending=_ENDINGS.get(f"ENDING_{result.ending.name}", pb.ENDING_UNSPECIFIED),
        ranked_by=result.ranked_by,
        claim=result.claim,
        assumes_sst=result.assumes_sst,
        assumptions=result.assumptions,
        leaders=[
            pb.Estimate(item=item, score=score, low=low, high=high, chance=chance)
            for item, score, low, high, chance in rows
        ],
    )
