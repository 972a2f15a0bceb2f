# PYTHONSTARTUP under `tfwatch run -- COMMAND`. IPython kernels run it, so those that papermill or
# nbconvert start load tfwatch if they have it. The user's own PYTHONSTARTUP still runs.


def _run_startup_files() -> None:
    import os

    for name in ("TFWATCH_STARTUP", "TFWATCH_USERS_STARTUP"):
        path = os.environ.get(name, "")
        if os.path.isfile(path):
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec"), globals())


_run_startup_files()
del _run_startup_files
