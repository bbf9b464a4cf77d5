"""Retries, deadlines and paging, against a gRPC server whose replies the test writes."""

import asyncio
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from grpc import StatusCode

import topk_client as topk
from pairwise_topk.v1 import topk_pb2 as pb
from pairwise_topk.v1 import topk_pb2_grpc
from tests.servers import free_port, wait_until

DOWN = (StatusCode.UNAVAILABLE, "STORE_UNAVAILABLE")
HANG = object()


class Scripted(topk_pb2_grpc.TopKServiceServicer):
    """Gives its replies in turn, and the last one ever after. A list is a stream."""

    def __init__(self, replies):
        self.replies, self.requests, self.metadata = list(replies), [], []
        self.ended = threading.Event()
        for method in pb.DESCRIPTOR.services_by_name["TopKService"].methods:
            setattr(self, method.name, self._stream if method.server_streaming else self._unary)

    def _unary(self, request, context):
        return self._act(self._next(request, context), context)

    def _stream(self, request, context):
        return (self._act(reply, context) for reply in self._next(request, context))

    def _next(self, request, context):
        self.requests.append(request)
        context.add_callback(self.ended.set)
        self.metadata.append(dict(context.invocation_metadata()))
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    def _act(self, reply, context):
        if reply is HANG:
            self.ended.wait(60)
            context.abort(StatusCode.DEADLINE_EXCEEDED, "gave up")
        if isinstance(reply, tuple):
            context.set_trailing_metadata([("topk-reason", reply[1]), ("topk-field", "k")])
            context.abort(reply[0], "as scripted")
        return reply


@contextmanager
def scripted(*replies):
    service, server = Scripted(replies), grpc.server(ThreadPoolExecutor(2))
    topk_pb2_grpc.add_TopKServiceServicer_to_server(service, server)
    service.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield service
    finally:
        server.stop(0).wait()


@pytest.mark.parametrize(
    ("reply", "call"),
    [
        (pb.CreateSelectionResponse(), lambda client: client.create(["a", "b"], k=1)),
        (pb.AddItemsResponse(), lambda client: client.add("s", ["c"])),
        (pb.ReportTalliesResponse(), lambda client: client.report("s", 1, [("a", "b", 1, 0)])),
    ],
)
def test_a_retry_keeps_its_request_id_and_a_new_call_does_not(connect, reply, call):
    with scripted(DOWN, reply) as service, connect(service.address) as client:
        call(client)
        call(client)
    first, retry, second = service.requests
    assert first == retry
    assert "" != first.request_id != second.request_id


def test_retries_are_bounded(connect):
    with scripted(DOWN) as service, connect(service.address, retries=2) as client:
        with pytest.raises(topk.Unavailable):
            client.get("s")
        assert len(service.requests) == 3


def test_the_timeout_bounds_the_retries(connect):
    with (
        connect(f"127.0.0.1:{free_port()}", timeout=0.3, retries=10**6) as client,
        pytest.raises((topk.Unavailable, topk.DeadlineExceeded), match="service at 127"),
    ):
        client.get("s")


def test_a_silent_service_meets_the_deadline(connect):
    with scripted(HANG) as service, connect(service.address, timeout=0.2) as client:
        with pytest.raises(topk.DeadlineExceeded) as caught:
            client.get("s")
        assert "gave up" not in str(caught.value)


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (StatusCode.INVALID_ARGUMENT, topk.InvalidRequest),
        (StatusCode.NOT_FOUND, topk.NotFound),
        (StatusCode.FAILED_PRECONDITION, topk.Conflict),
        (StatusCode.RESOURCE_EXHAUSTED, topk.LimitReached),
        (StatusCode.UNAUTHENTICATED, topk.AccessDenied),
        (StatusCode.INTERNAL, topk.TopKError),
    ],
)
def test_other_errors_are_typed_and_not_retried(connect, code, kind):
    with scripted((code, "WHY")) as service, connect(service.address) as client:
        with pytest.raises(topk.TopKError) as caught:
            client.get("s")
        assert len(service.requests) == 1
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error), error.reason, error.field) == (kind, "as scripted", "WHY", "k")


def exported(*ids):
    return pb.ExportVotesResponse(votes=[pb.RecordedVote(left=left) for left in ids])


def test_a_broken_export_goes_on_without_loss_or_repeat(connect):
    streams = [exported(*"ab"), exported("c"), DOWN], [exported("a"), DOWN]
    whole = [exported(*"ab"), exported(*"cd"), exported("e")]
    with scripted(*streams, whole) as service, connect(service.address) as client:
        assert [vote.left for vote in client.export("s")] == list("abcde")


def test_an_export_that_always_breaks_gives_up(connect):
    with (
        scripted([exported("a"), DOWN]) as service,
        connect(service.address, retries=1, timeout=2) as client,
        pytest.raises(topk.Unavailable),
    ):
        list(client.export("s"))


def watched(state):
    return pb.WatchSelectionResponse(selection=pb.Selection(state=state))


def test_a_watch_that_has_worked_waits_out_a_restart(connect):
    streams = [watched(pb.STATE_COLLECTING), DOWN], [DOWN], [DOWN], [watched(pb.STATE_DONE)]
    with scripted(*streams) as service, connect(service.address, retries=1) as client:
        assert [selection.state for selection in client.watch("s")] == ["collecting", "done"]


def test_leaving_a_watch_ends_its_call():
    with scripted([watched(pb.STATE_COLLECTING), HANG]) as service:
        client = topk.TopKClient(service.address)
        assert next(client.watch("s")).state == "collecting"
        assert service.ended.wait(30)
        client.close()


def test_the_blocking_client_works_inside_an_event_loop():
    async def notebook_cell(address):
        with topk.TopKClient(address) as client:
            return [selection.done for selection in client.watch("s")]

    with scripted([DOWN], [watched(pb.STATE_DONE)]) as service:
        assert asyncio.run(notebook_cell(service.address)) == [True]


def round_page(number, first, token=""):
    page = pb.Round(number=number, comparisons=[pb.Comparison(first=first)], next_page_token=token)
    return pb.GetRoundResponse(round=page, state=pb.STATE_COLLECTING)


def test_pages_of_two_rounds_are_never_mixed(connect):
    replies = (
        round_page(1, "old", "t1"),
        (StatusCode.ABORTED, "PAGE_EXPIRED"),
        pb.GetRoundResponse(state=pb.STATE_PLANNING),
        round_page(2, "x", "t2"),
        round_page(2, "y"),
    )
    with scripted(*replies) as service, connect(service.address) as client:
        whole = client.round("s")
    assert (whole.number, [c.first for c in whole.comparisons]) == (2, ["x", "y"])
    assert [request.page_token for request in service.requests] == ["", "t1", "", "", "t2"]


def test_a_listing_goes_past_an_empty_page(connect):
    pages = (
        pb.ListSelectionsResponse(next_page_token="t"),
        pb.ListSelectionsResponse(selections=[{"id": "s"}]),
    )
    with scripted(*pages) as service, connect(service.address) as client:
        assert [selection.id for selection in client.selections()] == ["s"]
    assert service.requests[1].page_token == "t"


def test_a_large_report_is_split_and_closes_the_round_last(connect):
    with scripted(pb.ReportTalliesResponse()) as service, connect(service.address) as client:
        client.report("s", 1, [("a", "b", 1, 0)] * 10_001, close_round=True, request_id="r")
    sent = [(r.request_id, len(r.tallies), r.close_round) for r in service.requests]
    assert sent == [("r", 10_000, False), ("r/1", 1, True)]


def test_a_later_services_outcome_is_unknown(connect):
    with (
        scripted(pb.SendVotesResponse(outcomes=[99])) as service,
        connect(service.address) as client,
    ):
        assert client.vote([("p", "tie")]) == ["unknown"]


def test_a_token_function_is_asked_for_each_call(connect):
    tokens = iter(["old\n", "new"])
    with scripted(pb.GetSelectionResponse()) as service:
        with connect(service.address, token=lambda: next(tokens)) as client:
            client.get("s")
            client.get("s")
        assert [sent["authorization"] for sent in service.metadata] == ["Bearer old", "Bearer new"]


def test_calls_are_spread_over_every_address(connect):
    reply = pb.GetSelectionResponse()
    with scripted(reply) as one, scripted(reply) as two:
        with connect(f"ipv4:{one.address},{two.address}") as client:
            wait_until(lambda: client.get("s") and one.requests and two.requests, timeout=30)
        assert one.requests[0].selection_id == two.requests[0].selection_id == "s"
