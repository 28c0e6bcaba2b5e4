"""`dsh-spill mcp --url`: a Streamable HTTP server in place of a child process.

`address` checks the URL and the headers. `connection` carries the relay's lines over the official SDK's
transport, with the HTTP client of `client`. Only those two need the `http` extra.
"""
