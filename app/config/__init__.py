"""cherrygate.toml: its schema, and reading it."""
