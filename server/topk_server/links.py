"""The tokens in links to the pages. Each is signed with its selection's secret and dies with it."""

import re
from hashlib import blake2s
from typing import Literal

from topk_server.errors import Reason, ServiceError
from topk_server.store.keys import Ref

Scope = Literal["vote", "progress"]

_TOKEN = re.compile(r"1\.([\w-]{1,64})\.([0-9a-f]{20})\.[0-9a-f]{32}", re.ASCII)


def token_for(ref: Ref, secret: bytes, scope: Scope) -> str:
    signature = blake2s(scope.encode(), key=secret, person=b"link", digest_size=16).hexdigest()
    return f"1.{ref.tenant}.{ref.id}.{signature}"


def claimed_ref(token: str) -> Ref:
    if not (parts := _TOKEN.fullmatch(token)):
        raise bad_link()
    return Ref(*parts.groups())


def bad_link() -> ServiceError:
    return ServiceError(Reason.BAD_TOKEN, "this link is not valid, or its selection is gone")
