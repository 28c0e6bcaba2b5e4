"""What an adapter for an agent framework is built from. The adapters in this package use nothing else.

An adapter only translates. It describes each call with `tool_call`, says where the text is in its
framework's results with a `Shape`, and shows its messages as a `Conversation`. An `Adapter` takes these and
asks the policy.
"""

from dsh.spill_agents.adapter._adapter import Adapter, Authorize, tool_call
from dsh.spill_agents.adapter._conversation import Conversation, Message
from dsh.spill_agents.adapter._shape import Channels, Shape, Text

__all__ = ["Adapter", "Authorize", "Channels", "Conversation", "Message", "Shape", "Text", "tool_call"]
