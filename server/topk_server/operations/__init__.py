"""What the service does, apart from any transport: gRPC and the pages call the same methods.

Each RPC is a method of the same name in snake case. It takes the caller's tenant and the request,
returns the response, and raises `ServiceError`.
"""

from topk_server.operations.creation import Creation
from topk_server.operations.items import Items
from topk_server.operations.prompts import Prompts
from topk_server.operations.selections import Selections


class Operations(Creation, Selections, Prompts, Items):
    pass
