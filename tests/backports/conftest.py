import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def start(request, idle_service):
    """Starts the service without its web server.

    The tests in which writers race ask for `database_url` instead, and so always run on both.
    """
    if request.param == "postgresql":
        idle_service.database_url = request.getfixturevalue("postgres").create_database()
    return lambda config, **env: idle_service.start(config, env, web=False)
