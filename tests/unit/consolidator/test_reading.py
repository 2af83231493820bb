import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from consolidator_svc.judging import judge
from consolidator_svc.problems import Fault, InvalidAnswerError
from consolidator_svc.schema import schema_of
from rootward.actions import optional_fields
from rootward.common.v1.evidence_pb2 import Tool
from rootward.words import ROLE
from tests.support.judging import NEW_POLICY, POLICY, consolidation, diagnosis, judgement_request, querying

APPROVAL = '{"reason": "It holds </think> and ``` and {}.", "approve": true}'
DRAFT = '{"reason": "A draft.", "approve": false}'
EXAMPLES = {
    "framing": {"hypotheses": [{"statement": "It is the pool.", "component": None}]},
    "short_step": querying('{"query": "SELECT 1"}'),
    "consolidation": consolidation(
        keep_notes=[], propose=None, findings=[{"direction": "neutral", "text": "a", "evidence_refs": []}]
    ),
    "full_turn": consolidation(propose=None, questions=[{"id": "Q1", "text": "When?", "status": "open"}]),
    "brief_rewrite": consolidation(propose=None, questions=[]),
    "early_review": json.loads(DRAFT),
    "diagnosis": diagnosis(next_checks=None),
    "question": {"queries": [], "evidence_refs": ["E1"], "answer": "The pool.", "answered": True},
}


def problems(role, answer, **details):
    with pytest.raises(InvalidAnswerError) as invalid:
        judge(judgement_request(role, answer, **details))
    return invalid.value.problems


@pytest.mark.parametrize(
    "wrapper",
    [
        "```json\n@\n```",
        "```\n@```",
        "\ufeff@\r\n",
        "Here it is:\n```json\n@\n```\nAsk if you need more.",
        f"<think>{DRAFT}</think>@",
        f"<Thinking>\n{DRAFT[:9]}\n</Thinking>\n```json\n@\n```",
        f"<thought>{DRAFT}</thought>@",
        f"First {DRAFT}, but no.</think>@",
        'I ran {"query": "x"}, so: @',
        "@\n@",
        'It has {"component": ...} in it:\n```json\n@\n```',
        'The form is {"reason": "…", "approve": ...}. So: @',
        'It begins {"component": and so on.\n```json\n@\n```',
        'I saw {"component": "db", "detail": "LONG"}. @'.replace("LONG", "x" * 200),
    ],
)
def test_what_surrounds_the_json_is_no_error(wrapper):
    assert judge(judgement_request("early_review", wrapper.replace("@", APPROVAL))).early_review.approve


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("I approve.", Fault.PROSE),
        ("", Fault.PROSE),
        (f"<think>Perhaps {DRAFT}, or else", Fault.PROSE),
        (APPROVAL[:-5], Fault.JSON),
        ("{'approve': true}", Fault.JSON),
        (f"{APPROVAL} or {DRAFT}", Fault.JSON),
        (f"{APPROVAL} No: {DRAFT[:-9]}", Fault.JSON),
        (APPROVAL.replace("true}", "true,}"), Fault.JSON),
        ('{"a":' * 5000, Fault.JSON),
        ("{}", Fault.SCHEMA),
        ('{"reason": "\\ud800", "approve": true}', Fault.SCHEMA),
        ('{"reason": "Yes.", "approve": 1}', Fault.SCHEMA),
        (" " * 200_001, Fault.SIZE),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_answer_is_refused_for_the_right_reason(text, fault):
    assert problems("early_review", text)[0].fault is fault


def test_an_answer_that_met_the_output_limit_is_told_so():
    assert "output limit" in problems("early_review", APPROVAL[:-5], truncated=True)[0].text


def test_arguments_are_the_same_query_as_an_object_or_a_string():
    forms = [{"query": "é", "a": 1}, ' {"a": 1, "query": "\\u00e9"} ']
    steps = [judge(judgement_request("short_step", querying(form))).step for form in forms]
    assert [step.next.queries[0].arguments for step in steps] == ['{"a":1,"query":"é"}'] * 2


@pytest.mark.parametrize(
    "arguments", ["SELECT 1", "[]", {}, {"query": "x" * 9000}, '{"query": "x", "a": NaN}'], ids=len
)
def test_bad_arguments_are_named(arguments):
    assert problems("short_step", querying(arguments))[0].text.startswith("next.queries[0].arguments")


@pytest.mark.parametrize("schema", [{"type": "text"}, {"$ref": "#/absent"}, {"$ref": "#"}, {"$ref": "FILE"}], ids=str)
def test_a_tool_with_an_unusable_schema_is_refused_and_nothing_is_fetched(schema, tmp_path):
    (permissive := tmp_path / "schema.json").write_text("{}")
    tool = Tool(name="sql", arguments_schema=json.dumps(schema).replace("FILE", permissive.as_uri()))
    assert "cannot be checked" in problems("short_step", querying({}), tools=[tool])[0].text


def nodes(value):
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(child)


@pytest.mark.parametrize("role", ROLE.values)
def test_each_schema_is_portable_and_agrees_with_validation(role):
    schema = json.loads(schema_of(ROLE.value(role)))
    fullest = schema_of(ROLE.value(role), optional_fields(NEW_POLICY))
    assert fullest.count("anyOf") <= 16  # Anthropic's limit
    for node in nodes([schema, json.loads(fullest)]):
        if isinstance(node, dict) and ("type" in node or "anyOf" in node):
            assert node.keys() <= {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
            assert node.get("required", []) == list(node.get("properties", []))
            assert node.get("additionalProperties") is (False if "properties" in node else None)
    Draft202012Validator(schema).validate(EXAMPLES[role])
    assert judge(judgement_request(role, EXAMPLES[role])).WhichOneof("kind")


@pytest.mark.parametrize("role", ROLE.values)
def test_a_schema_offers_no_test_where_there_is_none(role):
    whole, without = (schema_of(ROLE.value(role), without_test=flag) for flag in (False, True))
    assert ('"instructions"' in whole) == (role in ("full_turn", "consolidation", "brief_rewrite"))
    assert '"test"' not in without
    Draft202012Validator(json.loads(without)).validate(EXAMPLES[role])


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.sampled_from(list(EXAMPLES)), anything, st.data())
def test_any_value_in_any_place_is_judged_and_never_crashes(role, value, data):
    answer = json.loads(json.dumps(EXAMPLES[role]))
    place = data.draw(st.sampled_from([node for node in nodes(answer) if isinstance(node, dict)]))
    place[data.draw(st.sampled_from([*place, "then", "amend", "queries"]) | st.text(st.characters()))] = value
    try:
        assert judge(
            judgement_request(role, answer, policy=data.draw(st.sampled_from([POLICY, NEW_POLICY])))
        ).SerializeToString()
    except InvalidAnswerError as invalid:
        assert all(problem.text.encode() for problem in invalid.problems)
