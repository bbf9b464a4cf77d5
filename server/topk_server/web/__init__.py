"""The voting page and the progress page.

The pages are static and hold no data. A link's token stays in the URL's fragment, so it reaches
no log and no referrer; the page's script sends it in a header to the calls in `api`.
"""

from topk_server.web.routes import mount

__all__ = ["mount"]
