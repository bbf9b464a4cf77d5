"""Prompt ids: signed tickets that hold all that a vote needs, so that none has to be stored.

An id is the selection's id (20 characters), the ticket in base64url (32) and its signature (20).
A ticket's 24 bytes, little-endian:

    version 1 | word 8 | serial 4 | time of issue in ms, wrapping 5 | voter's digest 6

The word is that of `records`: pair, side and round. The signature is BLAKE2s of the selection's
secret and the ticket's text, cut to 80 bits. BLAKE2 has no length extension, so that is a MAC.
"""

import secrets
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Sequence
from hashlib import blake2s
from hmac import compare_digest

from topk_server.records import PAIR_MASK, ROUND_SHIFT, SIDE_BIT, VOTER_BYTES

VERSION = 1
ID_LENGTH = 20
NOBODY = bytes(VOTER_BYTES)

_TEXT_LENGTH = 32
_SIGNATURE_LENGTH = 20
_SIGNATURE_AT = ID_LENGTH + _TEXT_LENGTH
_TICKET = struct.Struct("<BQI11s")


def voter_digest(secret: bytes, voter: str) -> bytes:
    if not voter:
        return NOBODY
    return blake2s(voter.encode(), key=secret, person=b"voter", digest_size=VOTER_BYTES).digest()


def draw_sides(rows: bytes, round_number: int) -> list[int]:
    """The word of a ticket for each row of the schedule."""
    pairs = struct.unpack(f"<{len(rows) // 8}Q", rows)
    base = round_number << ROUND_SHIFT
    return [
        pair & PAIR_MASK | base | (SIDE_BIT if coin & 1 else 0)
        for pair, coin in zip(pairs, secrets.token_bytes(len(pairs)), strict=True)
    ]


def issue(
    selection_id: str,
    secret: bytes,
    words: Iterable[int],
    first_serial: int,
    now: int,
    voter: bytes,
) -> list[str]:
    pack, tail = _TICKET.pack, (now % 2**40).to_bytes(5, "little") + voter
    tickets = [pack(VERSION, word, serial, tail) for serial, word in enumerate(words, first_serial)]
    joined = urlsafe_b64encode(b"".join(tickets))
    texts = [joined[at : at + _TEXT_LENGTH] for at in range(0, len(joined), _TEXT_LENGTH)]
    return [
        f"{selection_id}{text.decode()}{blake2s(secret + text).hexdigest()[:_SIGNATURE_LENGTH]}"
        for text in texts
    ]


def check(secret: bytes, prompt_ids: Sequence[str]) -> tuple[list[int], bytes]:
    """The positions of the genuine ids, and their tickets end to end."""
    genuine, texts = [], []
    for at, prompt_id in enumerate(prompt_ids):
        text = prompt_id[ID_LENGTH:_SIGNATURE_AT].encode()
        signature = blake2s(secret + text).hexdigest()[:_SIGNATURE_LENGTH]
        if prompt_id.isascii() and compare_digest(signature, prompt_id[_SIGNATURE_AT:]):
            genuine.append(at)
            texts.append(text)
    return genuine, urlsafe_b64decode(b"".join(texts))
