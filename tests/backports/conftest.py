import pytest


@pytest.fixture
def start(serve, database_url):
    """Starts the service without its web server, on each database in turn."""
    return lambda config, **env: serve(config, env, web=False)
