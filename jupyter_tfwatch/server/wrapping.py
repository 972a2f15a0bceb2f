"""All that tfwatch wraps in Jupyter, or relies on there.

A wrapper passes on whatever it is given, and what goes wrong in its hook stays out of Jupyter.
Where Jupyter is not as expected, tfwatch does without that one feature, and tells of it.
"""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from jupyter_tfwatch.kernel.hooking import assumptions
from jupyter_tfwatch.record import errors
from jupyter_tfwatch.record.schema import HookError
from jupyter_tfwatch.record.value import Value


class Events(Value):
    loss: str  # what tfwatch cannot do without them
    name: str


KERNEL_EVENTS = Events("reporting a kernel that could not be launched", "kernel_actions/v1")
CONTENTS_EVENTS = Events("following a renamed or deleted notebook", "contents_service/v1")


class Method(Value):
    loss: str  # what tfwatch cannot do without it
    names: tuple[str, ...]  # of several, the first that its class calls
    first_parameter: str | None = None
    is_async: bool = True

    def name_in(self, owner: object) -> str:
        name = assumptions.used_name(owner, *self.names) if self.names[1:] else self.names[0]
        parameters = filter(None, [self.first_parameter])
        assumptions.method(owner, name, *parameters, is_async=self.is_async)
        return name


PREPARE = Method("following each kernel's start", ("pre_start_kernel",), is_async=False)
CULL = Method("reporting a culled kernel", ("cull_kernel_if_idle",), "kernel_id")
SHUT_DOWN = Method("reporting a stopped server", ("shutdown_all",))
# jupyter_client 7 has both, and calls the second.
LAUNCH = Method(
    "watching a kernel again after a restart",
    ("_async_launch_kernel", "_launch_kernel"),
    "kernel_cmd",
)
PROVISION = Method("keeping a failed start's output", ("launch_kernel",), "cmd")


class Call(Value):
    first: Any  # the value of the method's `first_parameter`
    options: dict[str, Any]  # the keyword arguments, which a hook may change


# Runs ahead of the call. What it returns is called once the call has succeeded.
Hook = Callable[[Call], Awaitable[Callable[[], object] | None]]


class Wrapping:
    def __init__(self, tell: Callable[[HookError], object]) -> None:
        self._tell = tell
        self._lost: set[str] = set()

    @contextlib.contextmanager
    def needed_for(self, loss: str) -> Iterator[None]:
        try:
            yield
        except assumptions.Unmet as unmet:
            if loss not in self._lost:
                self._lost.add(loss)
                self._tell(unmet.entry(loss))

    def after_preparing(self, kernels: Any, *hooks: Callable[[str, Any], object]) -> None:
        """Each hook gets a new kernel's id and manager, before the launch."""
        with self.needed_for(PREPARE.loss):
            name = PREPARE.name_in(kernels)
            prepare = getattr(kernels, name)

            @functools.wraps(prepare)
            def wrapper(*arguments: Any, **options: Any) -> Any:
                prepared = prepare(*arguments, **options)
                for hook in hooks:
                    with errors.logged(Exception), self.needed_for(PREPARE.loss):
                        hook(*_id_and_manager(prepared))
                return prepared

            setattr(kernels, name, wrapper)

    def around(self, owner: Any, method: Method, hook: Hook) -> None:
        with self.needed_for(method.loss):
            name = method.name_in(owner)
            original = getattr(owner, name)

            @functools.wraps(original)
            async def wrapper(*arguments: Any, **options: Any) -> Any:
                afterwards = None
                with errors.logged(Exception):
                    first = arguments[0] if arguments else options.get(method.first_parameter or "")
                    afterwards = await hook(Call(first, options))
                result = await original(*arguments, **options)
                if afterwards:
                    with errors.logged(Exception):
                        afterwards()
                return result

            setattr(owner, name, wrapper)

    def listen(
        self, server: Any, wanted: Events, hear: Callable[[dict[str, Any]], Awaitable[None]]
    ) -> None:
        schema_id = f"https://events.jupyter.org/jupyter_server/{wanted.name}"
        with self.needed_for(wanted.loss):
            events = assumptions.attribute(server, "event_logger")
            if schema_id not in events.schemas:
                raise assumptions.Unmet(f"this jupyter_server sends no {wanted.name} events")
            from jupyter_events import EventLogger

            # Early releases of jupyter_events refuse a listener without these very annotations.
            async def listener(logger: EventLogger, schema_id: str, data: dict) -> None:  # type: ignore[type-arg]
                await hear(data)

            events.add_listener(schema_id=schema_id, listener=listener)


def managers(kernels: Any) -> dict[str, Any]:
    """By kernel id. A gateway's kernels are among these, and have no process here.

    Only on the event loop: listing them also adds and removes the server's external kernels.
    """
    return {each: kernels.get_kernel(each) for each in kernels.list_kernel_ids()}


def manager_of(kernels: Any, kernel_id: str) -> Any:
    """None where the server has no such kernel."""
    return kernels.get_kernel(kernel_id) if kernel_id in kernels else None


def connections(kernels: Any, kernel_id: str) -> int:
    """The public `kernel_model` has this too, but fails for a kernel that is still starting."""
    return int(getattr(kernels, "_kernel_connections", {}).get(kernel_id, 0))


def before_saving(contents: Any, hook: Callable[[dict[str, Any], str], object]) -> None:
    """The hook gets the model and the path of each file that is about to be saved on disk."""
    from jupyter_server.services.contents.filemanager import FileContentsManager

    def pre_save(model: dict[str, Any], path: str, **_: object) -> None:
        with errors.logged(Exception):
            hook(model, path)

    is_on_disk = isinstance(contents, FileContentsManager)
    if is_on_disk:
        contents.register_pre_save_hook(pre_save)


def _id_and_manager(prepared: object) -> tuple[str, Any]:
    match prepared:
        case (manager, _, str(kernel_id), *_):
            return kernel_id, manager
    raise assumptions.Unmet("pre_start_kernel does not return a manager, a name and an id")


def try_stock_classes() -> list[HookError]:
    """For `tfwatch doctor`. A server with classes of its own notes what it finds as it runs."""
    from jupyter_client.provisioning.local_provisioner import LocalProvisioner
    from jupyter_server.services.kernels import kernelmanager

    found: list[HookError] = []
    kernels = kernelmanager.AsyncMappingKernelManager
    for owner, method in (
        *((kernels, each) for each in (PREPARE, CULL, SHUT_DOWN)),
        (kernelmanager.ServerKernelManager, LAUNCH),
        (LocalProvisioner, PROVISION),
    ):
        with Wrapping(found.append).needed_for(method.loss):
            method.name_in(owner)
    return found
