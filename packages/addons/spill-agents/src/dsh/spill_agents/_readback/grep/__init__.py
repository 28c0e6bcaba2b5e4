"""The grep tool: `pattern` compiles, `search` walks the artifact, and `hits` picks the text to show."""
