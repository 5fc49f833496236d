"""The web application: the API, the dashboard, webhooks and the workers' routes."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.middleware.gzip import GZipMiddleware

from app.api import backports, errors, fixes, projects, verdicts
from app.github import routes as github
from app.jobs import routes as jobs
from app.operations import routes as operations
from app.operations.limits import BodyLimit
from app.web import forms, pages, rendering, signin


def _api() -> APIRouter:
    api = APIRouter(
        prefix="/api/v1",
        responses={
            "4XX": {"model": errors.Error, "description": "Refused"},
            "503": {"model": errors.Error, "description": "Try again later"},
        },
        generate_unique_id_function=lambda route: route.name,
    )
    for area in (fixes, backports, verdicts, projects):
        api.include_router(area.router)
    return api


def _refuse(request: Request, error: Exception) -> Response:
    if rendering.wants_page(request):
        return rendering.error_page(request, error)
    return errors.error_response(error)


def create_app() -> FastAPI:
    """It neither migrates the database nor starts tasks; `serve` does both."""
    app = FastAPI(title="cherrygate", version=version("cherrygate"), docs_url=None, redoc_url=None)
    for router in (
        github.router,
        jobs.router,
        operations.router,
        signin.router,
        pages.router,
        forms.router,
    ):
        app.include_router(router, include_in_schema=False)
    app.include_router(_api())
    app.mount("/static", rendering.static_files())
    app.add_middleware(BodyLimit)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    for kind in (*errors.EXPECTED, Exception):
        app.add_exception_handler(kind, _refuse)
    return app
