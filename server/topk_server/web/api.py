"""The calls that the pages make. Each opens its link, and then uses the operations of gRPC."""

from typing import Annotated, Any, Literal

import msgspec
from google.protobuf.json_format import MessageToDict

from pairwise_topk.v1 import topk_pb2 as pb
from topk_server.operations import Operations

# A link's holder picks their own voter id, so it must not be able to name the caller's voters.
_VOTER_PREFIX = "page:"
_EXCERPT = 80


class _PromptRequest(msgspec.Struct):
    voter: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16,64}\Z")]


class _VoteRequest(msgspec.Struct):
    prompt: str
    choice: Literal["left", "right", "tie", "skip"]


async def prompt(operations: Operations, token: str, body: bytes) -> dict[str, Any]:
    """The voter's next prompt. The reply holds nothing about the standings."""
    tenant, selection_id = await operations.open_link(token, "vote")
    voter = _VOTER_PREFIX + msgspec.json.decode(body, type=_PromptRequest).voter
    taken = await operations.get_prompts(
        tenant, pb.GetPromptsRequest(selection_id=selection_id, voter=voter, include_items=True)
    )
    selection = await _selection(operations, tenant, selection_id)
    reply = {
        "question": selection.settings.question,
        "votes": selection.votes,
        "budget": selection.settings.budget,
        "round": _round(selection.round),
    }
    if not taken.prompts:
        shortage = pb.Shortage.Name(taken.shortage)
        return {
            **reply,
            "shortage": shortage,
            "retryAfter": taken.retry_after.ToMilliseconds() / 1e3,
        }
    (shown,) = taken.prompts
    left, right = _face(taken.items[shown.left]), _face(taken.items[shown.right])
    return {**reply, "prompt": {"id": shown.id, "left": left, "right": right}}


async def vote(operations: Operations, token: str, body: bytes) -> dict[str, Any]:
    tenant, selection_id = await operations.open_link(token, "vote")
    cast = msgspec.json.decode(body, type=_VoteRequest)
    votes = [
        pb.Vote(prompt_id=cast.prompt, choice=pb.Choice.Value(f"CHOICE_{cast.choice.upper()}"))
    ]
    reply = await operations.send_votes(tenant, pb.SendVotesRequest(votes=votes), only=selection_id)
    return {"outcome": pb.Outcome.Name(reply.outcomes[0])}


async def progress(operations: Operations, token: str, _: bytes) -> dict[str, Any]:
    tenant, selection_id = await operations.open_link(token, "progress")
    selection = await _selection(operations, tenant, selection_id)
    result, settings = selection.result, selection.settings
    items = await operations.items_by_id(tenant, selection_id, [e.item for e in result.leaders])
    chosen = set(result.top_k)
    # The last round is also among the closed ones, once it has closed.
    rounds = {r.number: _round(r) for r in (*selection.closed_rounds, selection.round) if r.number}
    return {
        "question": settings.question,
        "state": pb.State.Name(selection.state),
        "k": settings.k,
        "epsilon": settings.epsilon,
        "budget": settings.budget,
        "items": selection.item_count,
        "votes": selection.votes,
        "roundLimit": selection.round_limit,
        "rounds": list(rounds.values()),
        "expires": selection.expire_time.ToMilliseconds(),
        "ending": pb.Ending.Name(result.ending),
        "claim": result.claim,
        "assumptions": list(result.assumptions),
        "certifiedEpsilon": result.certified_epsilon,
        "estimatedFrom": result.votes,
        "leaders": [
            {
                **MessageToDict(leader, always_print_fields_with_no_presence=True),
                "name": _name(items[leader.item]),
                "chosen": leader.item in chosen,
            }
            for leader in result.leaders
        ],
    }


async def _selection(operations: Operations, tenant: str, selection_id: str) -> pb.Selection:
    request = pb.GetSelectionRequest(selection_id=selection_id)
    return (await operations.get_selection(tenant, request)).selection


def _round(progress: pb.RoundProgress) -> dict[str, int]:
    return {"number": progress.number, "asked": progress.asked, "answered": progress.answered}


def _name(item: pb.Item) -> str:
    excerpt = item.text[:_EXCERPT] + "…" * (len(item.text) > _EXCERPT)
    return item.label or (f"{item.id}: {excerpt}" if excerpt else item.id)


def _face(item: pb.Item) -> dict[str, str]:
    """What a voter sees. The id shows only if nothing else does, so a test can be blind."""
    label = item.label or ("" if item.text or item.image_url else item.id)
    return {"label": label, "text": item.text, "image": item.image_url}
