"""The read-back tools. `tools` takes a model's call, and each tool has a module or a folder of its own."""
