"""`topk demo`: one whole selection, on a service of its own."""

import sys
import time
from typing import TYPE_CHECKING

import click

from topk_cli import display
from topk_cli.live import follow
from topk_cli.terminal import echo

if TYPE_CHECKING:
    from topk_client import TopKClient

_K = 3
_FLAVOURS = {
    "chocolate": "🍫",
    "strawberry": "🍓",
    "mango": "🥭",
    "coffee": "☕",
    "lemon": "🍋",
    "coconut": "🥥",
    "cherry": "🍒",
    "mint": "🌿",
    "banana": "🍌",
    "peach": "🍑",
    "honey": "🍯",
    "blueberry": "🫐",
    "pineapple": "🍍",
    "peanut": "🥜",
    "melon": "🍈",
    "green tea": "🍵",
    "cookie": "🍪",
    "chestnut": "🌰",
    "kiwi": "🥝",
    "orange": "🍊",
}
_SAMPLE_SIZE, _SAMPLE_VOTES = 8, 20
_PAGE_REFRESH_SECONDS = 3


@click.command()
@click.option("--interactive", is_flag=True, help="Vote yourself, in a browser, on a small sample.")
def demo(interactive: bool) -> None:
    """Run a whole selection, with simulated voters or with you."""
    from topk_cli.demo_service import temporary_service
    from topk_client import TopKClient

    with temporary_service() as address, TopKClient(address) as client:
        echo(f"Started a temporary service, with gRPC on {address}.")
        if interactive:
            _let_user_vote(client)
        else:
            _simulate_voters(client)


def _simulate_voters(client: "TopKClient") -> None:
    import numpy as np

    from topk_engine.simulation import bradley_terry

    names = list(_FLAVOURS)
    index = {name: at for at, name in enumerate(names)}
    rng = np.random.default_rng(0)
    tastes = bradley_terry(len(names), rng)
    echo(f"Finding the best {_K} of {len(names)} ice-cream flavours.")
    echo("The voters are simulated: each flavour has a hidden score, and the better one of a pair")
    echo("wins more often, not always. The service sees only their votes.")
    echo()

    selection = client.create(names, k=_K)
    shown = 0
    while not selection.done:
        prompts = client.prompts(selection.id, count=10_000)
        if prompts:
            left, right = np.array([(index[p.left], index[p.right]) for p in prompts]).T
            choices = np.where(
                rng.random(len(prompts)) < tastes.chance(left, right), "left", "right"
            )
            client.vote(zip([prompt.id for prompt in prompts], choices.tolist(), strict=True))
        else:
            time.sleep(prompts.retry_after)
        selection = client.get(selection.id)
        for progress in selection.closed_rounds[shown:]:
            echo(display.round_line(progress))
        shown = len(selection.closed_rounds)

    display.print_answer(client, selection)
    truth = np.argsort(-tastes.matrix().sum(axis=1))[:_K]
    echo()
    echo(f"The simulated voters' true top {_K}: {', '.join(names[at] for at in truth)}.")
    echo("To vote yourself: topk demo --interactive")


def _let_user_vote(client: "TopKClient") -> None:
    from topk_client import Item

    sample = list(_FLAVOURS.items())[:_SAMPLE_SIZE]
    selection = client.create(
        [Item(name, label=f"{picture} {name.capitalize()}") for name, picture in sample],
        k=_K,
        budget=_SAMPLE_VOTES,
        allow_repeats=True,
        question="Which ice cream would you rather have?",
    )
    echo(f"Find your top {_K} of {len(sample)} ice-cream flavours in {_SAMPLE_VOTES} votes.")
    echo("Open the voting page in a browser on this machine. Ctrl-C stops the demo.")
    echo()
    display.print_links(client.links(selection.id))
    echo()
    display.print_answer(client, follow(client, selection.id))
    if sys.stdin.isatty() and sys.stdout.isatty():
        click.pause("\nThe pages stay up until you press a key.")
    else:
        time.sleep(_PAGE_REFRESH_SECONDS)
