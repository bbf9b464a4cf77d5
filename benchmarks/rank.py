"""Times `topk rank` against pandas with evalica on a generated log, in each format.

    python benchmarks/rank.py [--votes N] [--items N] [--formats csv,parquet] [--plain]

Each run is a new process, so times include start-up and memory is the process's peak. evalica only
fits scores; `topk rank` also gives intervals, a proof and its checks.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

K = 10
FORMATS = ["csv", "csv.gz", "jsonl", "json", "parquet"]


def write_log(path: Path, votes: int, items: int, plain: bool) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    scores = rng.normal(0, 1, items)
    left = rng.integers(items, size=votes)
    right = (left + rng.integers(1, items, size=votes)) % items
    won = rng.logistic(size=votes) < scores[left] - scores[right]
    outcome = np.where(rng.random(votes) < 0.1, 2, won)
    names = pl.Series([f"model-{index:05d}" for index in range(items)])
    frame = pl.DataFrame(
        {
            "left": names.gather(left),
            "right": names.gather(right),
            "winner": pl.Series(["right", "left", "tie"]).gather(outcome),
            "voter": "v" + pl.Series(rng.integers(votes // 100 + 2, size=votes)).cast(pl.String),
            "prompt": rng.integers(votes // 1000 + 2, size=votes),
        }
    ).drop(["voter", "prompt"] if plain else [])
    if path.suffix == ".gz":
        frame.write_csv(unzipped := path.with_suffix(""))
        with unzipped.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as target:
            shutil.copyfileobj(source, target)
        unzipped.unlink()
    else:
        getattr(frame, "write_" + path.suffix[1:].replace("jsonl", "ndjson"))(path)


def rank_with_evalica(path: Path) -> None:
    import evalica
    import pandas as pd

    columns = ["left", "right", "winner"]
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path, columns=columns)
    elif path.suffix in (".json", ".jsonl"):
        frame = pd.read_json(path, lines=path.suffix == ".jsonl")
    else:
        frame = pd.read_csv(path, usecols=columns)
    sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    result = evalica.bradley_terry(frame["left"], frame["right"], frame["winner"].map(sides))
    print(json.dumps({"top_k": list(result.scores.nlargest(K).index)}))


def measure(*arguments: str | Path) -> tuple[str, set[str]]:
    """Time and memory as table cells, and the top k that the command printed."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        return "failed | | ", set()
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    return f"{seconds:.1f} | {cpu:.1f} | {megabytes:,.0f}", set(json.loads(output)["top_k"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument("--formats", default=",".join(FORMATS))
    parser.add_argument("--plain", action="store_true", help="name no voters and no prompts")
    parser.add_argument("--write", type=Path, help="only write the log to this file")
    parser.add_argument("--evalica", type=Path, help="only rank this file with evalica")
    args = parser.parse_args()
    if args.write:
        return write_log(args.write, args.votes, args.items, args.plain)
    if args.evalica:
        return rank_with_evalica(args.evalica)
    print("| Format | File, MB | topk, s | CPU, s | MB | evalica, s | CPU, s | MB | Same top 10 |")
    print("|---" * 9 + "|")
    for suffix in args.formats.split(","):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"votes.{suffix}")
            # In another process, since a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, *sys.argv, "--write", path], check=True)
            ours, our_top = measure("-m", "topk_cli", "rank", path, "--k", str(K), "--json")
            theirs, their_top = measure(__file__, "--evalica", path)
            size, shared = path.stat().st_size / 1e6, len(our_top & their_top)
            print(f"| {suffix} | {size:,.0f} | {ours} | {theirs} | {shared} |", flush=True)
    return None


if __name__ == "__main__":
    main()
