"""The service. Only this package sees the database and GitHub credentials."""
