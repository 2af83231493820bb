from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from rootward.investigation.v1.case_pb2 import Case
from rootward_app.report.html.rendering import environment

CASE = Case(evidence=[{"id": "E1"}], hypotheses=[{"id": "H1"}])
TEMPLATE = environment().from_string("{{ text|linked }}")


def shown(text, case_url="/cases/c"):
    return TEMPLATE.render(text=text, case=CASE, case_url=case_url)


def test_names_are_code_and_the_ids_of_the_case_are_links():
    assert shown("`db` (H1, E1).") == '<code>db</code> (<a href="#H1">H1</a>, <a href="/cases/c/evidence/E1">E1</a>).'
    assert shown("E1", case_url="") == '<a href="#E1">E1</a>'


def test_what_only_looks_like_an_id_stays_plain():
    text = "E2, H12, 1E1, pod-E1, E1.log, H1N1"
    assert shown(text) == text


@given(st.lists(st.sampled_from(["`", "a", "<b>", "&lt;", '"', "E1", "H1", ".", "{}", "`a`"])).map("".join))
def test_prose_keeps_its_words_and_gets_no_other_markup(text):
    assert Markup(shown(text)).striptags().replace("`", "") == text.replace("`", "")
