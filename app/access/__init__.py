"""Who may do what: tokens, roles and signing in."""
