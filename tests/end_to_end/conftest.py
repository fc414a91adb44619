import pytest

from tests.end_to_end.deployment import Deployment
from tests.kafka_server import running_kafka


@pytest.fixture(scope="package")
def kafka(tmp_path_factory):
    with running_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture
def deployment(kafka, tmp_path):
    with Deployment(kafka.address, tmp_path) as deployed:
        yield deployed
