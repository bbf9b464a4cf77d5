"""What was understood of a log, in words."""

from collections import Counter, defaultdict

from topk_replay.reading import Reading
from topk_replay.reading.parts import FileReading


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def account(reading: Reading) -> list[str]:
    alike: dict[str, list[FileReading]] = defaultdict(list)
    for file in reading.files:
        columns = ", ".join(f"{role.replace('_', ' ')} = {c}" for role, c in file.columns.items())
        alike[f"{file.format} as {file.shape}" + (f" ({columns})" if columns else "")].append(file)
    lines = []
    for layout, files in alike.items():
        rows = counted(sum(file.rows for file in files), "row")
        lines.append(f"Read {rows}{f' in {len(files)} files' * (len(files) > 1)} of {layout}.")
    left_out = sum((Counter(file.left_out) for file in reading.files), Counter[str]())
    lines += [f"Left out {counted(rows, 'row')}: {reason}." for reason, rows in left_out.items()]
    clusters = "".join(f", {counted(count, name)}" for name, count in reading.clusters.items())
    possible = reading.items * (reading.items - 1) // 2
    lines.append(
        f"{counted(reading.votes, 'vote')} ({counted(reading.ties, 'tie')}), "
        f"{counted(reading.items, 'item')}{clusters}; {reading.pairs:,} of "
        f"{counted(possible, 'pair')} compared."
    )
    return lines
