"""Bounds the tool output of Claude Code, a ready-made coding agent, and prints the settings for such hosts.

`prefix` wraps the shell, and so reaches commands that fail. `hook` replaces a result that succeeded, from the
shell or from an MCP server. Both run for every tool call, so they import `replace` and `transcript` only when
a result is over the cap.
"""
