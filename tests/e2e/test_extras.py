"""A feature whose extra is not installed says how to install it."""

import pytest

from tests.support.command import Shell

EXTRAS = {
    "gemini": ("google.genai", "--model", "gemini:any", "--base-url", "http://127.0.0.1:1"),
    "postgres": ("psycopg", "--database-url", "postgresql://127.0.0.1:1/any"),
    "temporal": ("temporalio", "--temporal", "127.0.0.1:1"),
    "tracing": ("opentelemetry.sdk", "--otlp-endpoint", "http://127.0.0.1:1"),
}


@pytest.fixture
def run_without_extras(tmp_path):
    modules = [module for module, *_ in EXTRAS.values()]
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({modules}))\n")
    return lambda *words: Shell(tmp_path).run(*words, status=1, PYTHONPATH=str(tmp_path), GEMINI_API_KEY="any")


@pytest.mark.parametrize("extra", EXTRAS)
def test_serve_names_the_missing_extra(run_without_extras, extra):
    assert f"pip install '.[{extra}]'" in run_without_extras("serve", "--port", "0", *EXTRAS[extra][1:]).stderr


def test_doctor_takes_the_same_flags_and_names_them_all(run_without_extras):
    report = run_without_extras("doctor", *(flag for _, *flags in EXTRAS.values() for flag in flags)).stdout
    assert [extra for extra in EXTRAS if f"pip install '.[{extra}]'" not in report] == []
    assert "Start PostgreSQL" not in report
