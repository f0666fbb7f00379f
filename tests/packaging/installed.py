"""Install plait as users do, into empty environments outside the checkout, and run its demo there.

python tests/packaging/installed.py [PYTHON...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = "import importlib.resources as r; assert all((r.files('plait') / n).is_file() for n in {})"
FILES = ["py.typed", "server/console/static/lab.js"]
NEED_AN_EXTRA = {"server": ["serve"], "mcp": ["mcp"], "cluster": ["reshard", "2"]}


def run(*command, folder, status=0):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PLAIT"))}
    done = subprocess.run(command, cwd=folder, env=clean, capture_output=True, text=True, errors="replace")
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def check(python, source):
    with tempfile.TemporaryDirectory() as folder:
        run(python, "-m", "venv", "env", folder=folder)
        scripts = Path(folder, "env", "Scripts" if os.name == "nt" else "bin")
        run(scripts / "python", "-m", "pip", "install", "--no-compile", source, folder=folder)
        run(scripts / "python", "-c", SHIPPED.format(FILES), folder=folder)
        assert "subprocess.run" in run(scripts / "plait", "demo", folder=folder)
        for extra, command in NEED_AN_EXTRA.items():
            assert f"pip install '.[{extra}]'" in run(scripts / "plait", *command, folder=folder, status=1)
        print(f"{run(scripts / 'python', '--version', folder=folder).strip()}: {source} works", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as built:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, folder=built)
        for python in sys.argv[1:] or [sys.executable]:
            for source in (next(Path(built).glob("*.whl")), f"git+{ROOT.as_uri()}"):
                check(python, source)
