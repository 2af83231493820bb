"""The web page. It holds no state and no rights: each request calls the scheduler with its visitor's token."""

from aiohttp import web

from rootward_app.web import actions, hooks, listing, pages, sessions, starting
from rootward_app.web.guard import guard
from rootward_app.web.site import SITE, Site

__all__ = ["Site", "create_app"]

# A test's result can have a million characters, each up to twelve bytes once it is escaped for a form.
MAX_FORM_BYTES = 16 * 1024 * 1024


def create_app(site: Site) -> web.Application:
    """Routes that are added under /hooks/, and /metrics, are left to check their callers themselves."""
    app = web.Application(middlewares=[guard], client_max_size=MAX_FORM_BYTES)
    app[SITE] = site
    for module in (sessions, starting, listing, pages, actions, hooks):
        app.add_routes(module.routes)
    return app
