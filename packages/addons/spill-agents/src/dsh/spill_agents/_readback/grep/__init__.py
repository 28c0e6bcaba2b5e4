"""The grep tool.

`search` answers a call. `steps` walks the artifact, skipping what `literals` rules out. In each step a
`pattern` is matched against the `visible` text, and against the same text with its JSON `escapes` undone.
`hits` picks the text to show. `counting` and `tally` count instead, by way of `worker`.
"""
