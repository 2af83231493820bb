"""A case as HTML: the parts that the web page and the one-file report share, and that report."""

from rootward.client import Client
from rootward.investigation.v1.case_pb2 import Case
from rootward_app.report.html.case_view import gather, read_excerpts
from rootward_app.report.html.rendering import content_policy, environment


async def html_report(client: Client, case: Case) -> str:
    """Return one file that needs no server, no script and no network."""
    view = await gather(client, case)
    excerpts = await read_excerpts(client, case)
    return environment().get_template("report.html").render(view=view, excerpts=excerpts, policy=content_policy())
