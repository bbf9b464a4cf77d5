"""Public logs and matrices, as their makers saved them."""

import pytest

from tests.replay.logs import topk_json


@pytest.mark.parametrize(
    ("pattern", "votes", "items", "clusters", "best"),
    [
        ("logs/llmfao*", 8931, 59, {"voter": 124, "input": 13}, "GPT 4"),
        ("logs/allourideas*", 5533 - 47, 29, {"voter": 127}, "680076"),
        ("logs/tone_mapping*", 1213, 7, {"voter": 18, "input": 5}, "irawan05"),
        ("logs/bundesliga/*", 3060, 28, {}, "Bayern Munich"),
        ("logs/*.soc", 42 * 105, 15, {"voter": 42}, "Danish pastry"),
        ("logs/*.soi", 392 * 15, 36, {"voter": 392}, "Zurich"),
        ("matrices/jester*", 14_221_003, 100, {}, "j50"),
        ("matrices/chatbot*", 806_070, 35, {}, "gpt-4o-2024-05-13"),
        ("matrices/irish*", 3_066_256, 14, {}, "Noel Dempsey F.F."),
        ("matrices/breakfast*", 42 * 105, 15, {}, "Danish pastry"),
        ("matrices/movielens*", 118_234, 50, {}, "Shawshank Redemption, The (1994)"),
        ("matrices/bundesliga*", 36 * 20, 9, {}, "Bayern Munich"),
    ],
)
def test_each_reads_with_no_flags(shared_data, pattern, votes, items, clusters, best):
    found = topk_json("rank", *shared_data.glob(pattern), "--k", 1)
    assert (found["votes"], found["items"], found["top_k"]) == (votes, items, [best])
    assert found["read"]["clusters"] == clusters
    assert (found["widening"] > 1.2) == bool(clusters)


def test_jester_is_certified_through_a_server(shared_data, server):
    path = shared_data / "matrices/jester_100.csv"
    found = topk_json("replay", path, "--k", 5, "--seeds", 0, "--server", server.address)
    assert found["certified"] and "j50" in found["top_k"]


def test_llmfao_gets_an_answer_although_half_of_its_pairs_are_missing(shared_data):
    found = topk_json("replay", *shared_data.glob("logs/llmfao*"), "--k", 5, "--seeds", 0)
    assert len(found["top_k"]) == 5 and "GPT 4" in found["top_k"]
    assert "784" in found["warnings"][0] and "simulated voters" in found["about"]
