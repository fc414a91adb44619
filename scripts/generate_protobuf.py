"""Write the Python code for the schemas in proto/. Usage: python scripts/generate_protobuf.py [SOURCE_ROOT]"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def generate(source_root: Path) -> None:
    schemas = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("proto/**/*.proto"))
    outputs = [f"--python_out={source_root}", f"--pyi_out={source_root}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-Iproto", *outputs, *schemas], cwd=ROOT, check=True)


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "services")
