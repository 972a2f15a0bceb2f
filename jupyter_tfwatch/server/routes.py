"""The REST routes. docs/reference.md lists them."""

import json
from collections.abc import Callable
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import url_path_join
from tornado import web

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.record.reader import RecordError
from jupyter_tfwatch.server.service import Conflict, Service

_ID = r"([0-9a-z-]{1,64})"


class _Handler(APIHandler):
    auth_resource = "tfwatch"
    _track_activity = False  # polling must not keep an idle server from being culled

    def initialize(self, service: Service) -> None:
        self.service = service

    async def answer(self, method: Callable[..., object], *arguments: object) -> None:
        try:
            result = await self.service.call(method, *arguments)
        except postmortem.NotFound as error:
            raise web.HTTPError(404, "%s", error) from error
        except Conflict as error:
            raise web.HTTPError(409, "%s", error) from error
        except (RecordError, OSError) as error:
            raise web.HTTPError(500, "%s", error) from error
        await self.finish(json.dumps({} if result is None else result))

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", (None, None))[1]
        if isinstance(error, web.HTTPError) and error.log_message == "%s":
            self.finish(json.dumps({"message": str(error.args[0])}))
        else:
            super().write_error(status_code, **details)

    def field(self, name: str, kind: type, required: bool = False) -> Any:
        body = self.get_json_body()
        value = body.get(name) if isinstance(body, dict) else None
        if type(value) is not kind and (required or value is not None):
            raise web.HTTPError(400, "%s", f"The body needs {name!r} as {kind.__name__}.")
        return value


class Incidents(_Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.answer(self.service.incidents)


class Incident(_Handler):
    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        width = self.get_query_argument("chart_width", "520")
        if not (width.isascii() and width.isdigit() and 200 <= int(width[:5]) <= 2000):
            raise web.HTTPError(400, "%s", "chart_width must be a number from 200 to 2000.")
        await self.answer(self.service.report, run_id, int(width))

    @web.authenticated
    @authorized
    async def delete(self, run_id: str) -> None:
        await self.answer(self.service.delete, run_id)


class Export(_Handler):
    @web.authenticated
    @authorized
    async def get(self, run_id: str) -> None:
        form = self.get_query_argument("format", "markdown")
        if form not in postmortem.FORMATS:
            raise web.HTTPError(
                400, "%s", f"format must be one of {', '.join(postmortem.FORMATS)}."
            )
        await self.answer(lambda: {"content": self.service.export(run_id, form)})


class Seen(_Handler):
    @web.authenticated
    @authorized
    async def post(self, run_id: str) -> None:
        await self.answer(self.service.mark_seen, run_id)


class RunningCell(_Handler):
    @web.authenticated
    @authorized
    async def put(self, run_id: str) -> None:
        source = self.field("source", str, required=True)
        cell_id, count = self.field("cell_id", str), self.field("execution_count", int)
        await self.answer(self.service.add_cell, run_id, source, cell_id, count)


class Kernel(_Handler):
    @web.authenticated
    @authorized
    async def get(self, kernel_id: str) -> None:
        has_panel = self.get_query_argument("panel", "") == "1"
        await self.answer(self.service.kernel, kernel_id, has_panel)


class Autoload(_Handler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.answer(self.service.autoload)

    @web.authenticated
    @authorized
    async def put(self) -> None:
        await self.answer(self.service.autoload, self.field("enabled", bool, required=True))


ROUTES: tuple[tuple[str, type[_Handler]], ...] = (
    ("incidents", Incidents),
    (f"incidents/{_ID}", Incident),
    (f"incidents/{_ID}/export", Export),
    (f"incidents/{_ID}/seen", Seen),
    (f"incidents/{_ID}/cell", RunningCell),
    (r"kernels/([\w-]{1,128})", Kernel),
    ("autoload", Autoload),
)


def add(application: Any, service: Service) -> None:
    base = url_path_join(application.settings["base_url"], "tfwatch", "api")
    handlers = [(f"{base}/{path}", handler, {"service": service}) for path, handler in ROUTES]
    application.add_handlers(".*$", handlers)
