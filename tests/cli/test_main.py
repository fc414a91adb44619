import subprocess
import sys

import pytest
from click.testing import CliRunner

from hubbub.cli.main import main
from tests.command import CHAT_EN, hubbub


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_listed_command_has_help(command):
    result = CliRunner().invoke(main, [command, "--help"])
    assert result.exit_code == 0, result.output
    assert "Usage:" in result.output


@pytest.mark.parametrize("arguments", [["--help"], ["threads", "--help"], ["skills", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    done = python(f"""
import sys
from hubbub.cli.main import main
main({arguments}, standalone_mode=False)
sys.exit(" ".join({{"numpy", "pydantic", "rich", "aiokafka"}} & sys.modules.keys()) or None)
""")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("flags", "env", "named"),
    [
        (["--sensitivity", "1.5"], {}, "--sensitivity"),
        (["--sensitivity", "nan"], {}, "--sensitivity"),
        ([], {"HUBBUB_SENSITIVITY": "high"}, "HUBBUB_SENSITIVITY"),
        ([], {"HUBBUB_MAX_TEXT_CHARS": "0"}, "HUBBUB_MAX_TEXT_CHARS"),
    ],
)
def test_a_bad_setting_is_wrong_usage(flags, env, named):
    result = CliRunner().invoke(main, ["threads", str(CHAT_EN), *flags], env=env)
    assert result.exit_code == 2
    assert f"Error: {named}: " in result.stderr


def test_a_missing_file_is_wrong_usage():
    assert "does not exist" in hubbub("threads", "no-such-file.jsonl", status=2).stderr


@pytest.mark.parametrize("command", ["threads", "skills"])
@pytest.mark.parametrize(("stdin", "cause"), [("\n", "stdin is empty"), ("a,b\n1,2\n", "no line of stdin is usable")])
def test_an_input_with_no_usable_record_fails(command, stdin, cause):
    done = hubbub(command, "-", stdin=stdin, status=1)
    assert cause in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("variable", ["HUBBUB_KAFKA", "HUBBUB_TRITON"])
@pytest.mark.parametrize("address", ["127.0.0.1:99999", "http://127.0.0.1:8001"])
def test_an_address_that_can_never_answer_is_wrong_usage(variable, address):
    stderr = hubbub("threads", "-", env={variable: address}, status=2).stderr
    assert f"{variable}: should be host:port" in stderr
