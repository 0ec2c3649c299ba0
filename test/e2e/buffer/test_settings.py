"""Mistakes that show before any broker is asked."""

import pytest

from harness.pipeline import USAGE

URL = "kafka://127.0.0.1:1/changes"


@pytest.fixture
def pipeline(make_pipeline, source, make_target):
    return make_pipeline(source, make_target("sqlite"))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"buffer": "redis://127.0.0.1:1"}, "must be a Kafka topic"),
        ({"buffer": {"secret": "sesame"}}, "url"),
        ({"buffer": URL, "former_buffer": URL}, "both a buffer and a former one"),
    ],
)
def test_a_bad_buffer_is_refused(pipeline, keys, cause):
    pipeline.config |= keys
    output = pipeline.command("check", expect=USAGE).stderr
    assert cause in output
    assert "sesame" not in output


def test_polling_has_no_stream_for_it(pipeline):
    pipeline.config["buffer"] = URL
    pipeline.config["source"]["read_mode"] = "poll"
    assert "has no stream" in pipeline.command("run", expect=USAGE).stderr


def test_there_is_no_capture_without_it(pipeline):
    assert "buffer" in pipeline.command("run", "--capture", expect=USAGE).stderr
