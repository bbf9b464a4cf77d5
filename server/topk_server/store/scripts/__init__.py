"""The Lua scripts. Each change of state is one of them, and so is atomic."""

import hashlib
from importlib.resources import files


class Script:
    def __init__(self, *names: str, flags: str = "", wait: bool = True) -> None:
        # With a shebang, a full Redis refuses a script before it starts unless flags allow it.
        bodies = [files(__name__).joinpath(f"{name}.lua").read_text("utf-8") for name in names]
        self.source = "\n".join([f"#!lua flags={flags}" if flags else "#!lua", *bodies]).encode()
        self.sha = hashlib.sha1(self.source, usedforsecurity=False).hexdigest().encode()
        self.writes = wait and flags != "no-writes"


READ = Script("prelude", "read", flags="no-writes")
CONFIRMED_READ = Script("prelude", "touch", "read", flags="allow-oom")
READ_LOG = Script("prelude", "read_log", flags="no-writes")
COMMIT = Script("prelude", "commit")
PROMPTS = Script("prelude", "voter_sets", "prompts")
VOTES = Script("prelude", "voter_sets", "votes")
TALLIES = Script("prelude", "tallies")
DELETE = Script("prelude", "delete", flags="allow-oom")

STAGE = Script("stage")
REGISTER = Script("register")
SCHEDULE = Script("schedule", flags="allow-oom")
# No replica need confirm a lease: if it is lost, the work is only done twice.
CLAIM = Script("claim", flags="allow-oom", wait=False)
