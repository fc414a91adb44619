import importlib
import pkgutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import hubbub.events
from hubbub.events import internal
from hubbub.events.fields import Event
from hubbub.events.protobuf import PUBLIC_MESSAGES
from hubbub.events.v1 import internal_pb2
from tests.needs import ROOT

MODELS = {
    name: value
    for module in pkgutil.iter_modules(hubbub.events.__path__, "hubbub.events.")
    for name, value in vars(importlib.import_module(module.name)).items()
    if isinstance(value, type) and issubclass(value, Event) and value.model_fields
}


@pytest.mark.parametrize("check", [["lint"], ["format", "--diff", "--exit-code"]], ids=["lint", "format"])
def test_buf_is_content(check):
    subprocess.run([Path(sys.executable).with_name("buf"), *check], cwd=ROOT, check=True)


def test_generated_code_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_protobuf.py", tmp_path], check=True)

    def generated(root):
        return {path.name: path.read_text() for path in root.glob("hubbub/events/v1/*_pb2.py*")}

    assert generated(tmp_path)
    assert generated(tmp_path) == generated(ROOT / "services"), "run `make generate`"


def test_every_model_has_a_schema_and_every_schema_a_model():
    assert MODELS.keys() == PUBLIC_MESSAGES.keys()


@pytest.mark.parametrize("name", MODELS)
def test_schema_agrees_with_model(name):
    properties = MODELS[name].model_json_schema()["properties"]
    descriptor = PUBLIC_MESSAGES[name].DESCRIPTOR
    assert set(properties) == set(descriptor.fields_by_name)
    for field in descriptor.fields:
        schema, *alternatives = properties[field.name].get("anyOf", [properties[field.name]])
        nullable = {"type": "null"} in alternatives
        if "$ref" in schema:
            assert schema["$ref"].endswith(f"/{field.message_type.name}"), field.name
        else:
            assert schema["type"] == json_type(field), field.name
        if field.enum_type:
            prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
            assert [value.name for value in field.enum_type.values[1:]] == [prefix + w.upper() for w in schema["enum"]]
        elif field.full_name != "hubbub.events.v1.SensitivityChange.sensitivity":
            assert nullable == field.has_presence, field.name


def json_type(field):
    if field.is_repeated:
        return "object" if field.message_type and field.message_type.GetOptions().map_entry else "array"
    numbers = {field.TYPE_DOUBLE: "number", field.TYPE_INT32: "integer", field.TYPE_INT64: "integer"}
    return (numbers | {field.TYPE_BOOL: "boolean"}).get(field.type, "string")


@pytest.mark.parametrize("cls", (internal.ChatRecord | internal.QueryRecord).__args__, ids=lambda cls: cls.__name__)
def test_internal_schema_has_every_field(cls):
    assert {field.name for field in fields(cls)} == set(getattr(internal_pb2, cls.__name__).DESCRIPTOR.fields_by_name)
