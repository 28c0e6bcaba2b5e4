"""Content and a budget in, text out. Nothing here knows a store."""
