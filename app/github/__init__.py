"""GitHub as a source of requests and a place for pull requests and checks."""
