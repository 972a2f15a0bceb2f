"""`tfwatch enable`, `disable` and `doctor`."""

LOADED = "import sys; 'jupyter_tfwatch' in sys.modules"


def test_enable_reaches_restarts_and_leaves_the_users_configuration_alone(workspace):
    profile = workspace.root / "ipython" / "profile_default"
    (profile / "startup").mkdir(parents=True)
    (profile / "startup" / "10-mine.py").write_text("mine = 'ran'")
    (profile / "ipython_config.py").write_text("c.InteractiveShellApp.extensions = ['autoreload']")
    before = {path: path.read_bytes() for path in profile.rglob("*.py")}
    assert workspace.tfwatch("enable").returncode == 0
    with workspace.kernel(load=False) as kernel:
        first = kernel.run("mine, [name for name in dir() if 'tfwatch' in name]")
        assert (first.result, first.stdout, first.stderr) == ("('ran', [])", "", "")
        assert not kernel.run("%autoreload 2").stderr
        kernel.run("import ctypes; ctypes.string_at(0)")
        assert workspace.report()["location"]["line"] == 1
        kernel.manager.restart_kernel(now=True)
        kernel.client.wait_for_ready(60)
        restarted = kernel.run(LOADED)
        assert restarted.result == "True" and restarted.shown.startswith("Segmentation fault")
    assert workspace.tfwatch("disable").returncode == 0
    assert {path: path.read_bytes() for path in profile.rglob("*.py")} == before
    with workspace.kernel(load=False) as kernel:
        assert kernel.run(LOADED).result == "False"


def test_a_kernel_without_the_package_is_unharmed(workspace):
    startup = workspace.root / "ipython" / "profile_default" / "startup"
    workspace.tfwatch("enable")
    (startup / "0-hide.py").write_text("import sys; sys.modules['jupyter_tfwatch'] = None")
    (startup / "10-mine.py").write_text("mine = 'ran'")
    with workspace.kernel(load=False) as kernel:
        output = kernel.run("mine")
    assert (output.result, output.stdout, output.stderr) == ("'ran'", "", "")
    assert not workspace.store.exists()


def test_doctor(workspace):
    healthy = workspace.tfwatch("doctor")
    assert healthy.returncode == 0, healthy.stdout
    for line in (
        "ok    Store",
        "ok    Python stack",
        "ok    Native handler",
        "ok    JupyterLab",
        "ok    Trial crash",
    ):
        assert line in healthy.stdout
    assert workspace.incidents() == []
    (workspace.root / "file").touch()
    sick = workspace.tfwatch("doctor", env={"TFWATCH_DIR": str(workspace.root / "file")})
    assert sick.returncode == 1
    assert "FAIL  Store" in sick.stdout and "TFWATCH_DIR" in sick.stdout
