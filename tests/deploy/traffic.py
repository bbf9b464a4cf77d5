"""What a caller does with a deployed service."""


def run_selection(client):
    """Runs a selection to its end, with voters who always prefer the earlier letter."""
    selection = client.create(list("abcdef"), k=2)
    while not selection.done:
        prompts = client.prompts(selection.id, count=1000)
        client.vote([(p.id, "left" if p.left < p.right else "right") for p in prompts])
        selection = client.get(selection.id)
    assert selection.result.certified
    assert set(selection.result.top_k) == {"a", "b"}
    return selection
