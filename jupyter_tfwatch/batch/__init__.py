"""Scripts and commands: `tfwatch run` and `tfwatch.watch()`."""
