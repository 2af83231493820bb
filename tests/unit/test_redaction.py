import base64
import json
import random
import re

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.common.v1.evidence_pb2 import Incident, SourceReport
from rootward.evidence.v1.evidence_pb2 import GetOverviewRequest, GetOverviewResponse
from rootward.redaction import Redactor
from rootward.redaction_rules import MASK

SECRETS_ONLY = Redactor(key="")
EVERYTHING = Redactor(personal_data=True, key="")
# Made up here, in pieces, so that no scanner takes them for leaks.
NOISE = "q7Zk2Lw9Xv4Tb8Nc3Rm6Yd1Hs5Gf0Jp7Ua2E"
KEY_LINES = base64.b64encode(random.Random(1).randbytes(120)).decode()

SECRETS = [
    ("login failed password={} for svc", "hunter2"),
    ("DB_PASSWORD={}", "swordfish"),
    ("  password: {}\n", "swordfish"),
    ('{{"api_key": "{}", "n": 1}}', "two words"),
    ('{{"log": "{{\\"accessToken\\":\\"{}\\"}}"}}', "abc123xyz"),
    ("client_secret = '{}'", "correct horse"),
    ('os.environ["API_TOKEN"] = "{}"', "made-up"),
    ("GET /hook?token={}&page=2", "made-up-token"),
    ("rejected token: {}.", "tok_9f8e7d6c"),
    ("the token {} has expired", NOISE),
    ("    DB_PASSWORD:                {}\n", "swordfish"),
    ("- name: DB_PASSWORD\n  value: {}\n- name: MODE\n  value: fast", "swordfish"),
    ('{{"name": "API_TOKEN", "value": "{}"}}', "swordfish"),
    ("<password>{}</password>", "sword fish"),
    ("X-Api-Key: {}", "0123456789abcdef0123456789abcdef"),
    ("psql --password {} -h db", "s3cr3tpw"),
    ("dial postgres://shop:{}@db:5432/shop failed", "p@ss!word"),
    ("redis://:{}@cache", "swordfish"),
    ("Authorization: Bearer {}", "abcdefghij"),
    ("map[Authorization:[Basic {}]]", "dXNlcjpwYXNz"),
    ("sent bearer {} upstream", "abc.123-def"),
    ('"Cookie": "{}"', "sid=abc; theme=dark"),
    ("using {} now", "AKIA" + NOISE[:16].upper()),
    ("line one\\n{}", "ghp_" + NOISE),
    ("({})", "sk-" + "ant-api03-" + NOISE),
    ("{}", "xoxb-" + "1234567890-" + NOISE),
    ("{}", "sk_" + "live_" + NOISE),
    ("next=%2F%3Fjwt%3D{}", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + NOISE),
    ("https://hooks.slack" + ".com/services/{}", "T000/B000/" + NOISE),
    ("ALTER ROLE shop WITH PASSWORD '{}'", "sword fish"),
    ("CREATE USER 'a'@'%' IDENTIFIED BY '{}';", "swordfish"),
    ("curl -u shop:{} http://db", "swordfish"),
    ("MAILGUN_KEY={}", NOISE.lower()),
    ("SECRET_KEY_BASE: {}", "0f" * 32),
    ('{{"auth": "{}"}}', NOISE),
    ("POST https://api.telegram" + ".org/bot{} failed", "123456789:" + NOISE),
    ("sent {} twice", "abc8" + "Q~" + NOISE[:34]),
    *(("sent {} twice", prefix + NOISE) for prefix in ("gldt-", "SG.", "sha256~", "dp.pt.", "LTAI", "pypi-Ag", "hvb.")),
    *(("sent {} twice", prefix + "0f9e" * 10) for prefix in ("dapi", "dop_v1_", "shpat_", "pul-", "sntryu_")),
    ("deploy/key.pem:2:{}", KEY_LINES[:64]),
]
PERSONAL = [
    ("mail to <{}> bounced", "some.one+shop@example.com"),
    ("{} - - GET /", "93.184.216.34"),
    ("client [{}]:443", "2606:2800:220:1::1"),
    ("paid with {}.", "4111 1111 1111 1111"),
    ("card={}", "4111111111111111"),
    ("to {} failed", "DE89 3704 0044 0532 0130 00"),
    ("sms to {} failed", "+1 (202) 555-0143"),
    ("ssn {}", "078-05-1120"),
]
ORDINARY = [
    "pod pul-worker-5d8f7c9b6d-x2x7k set cache_key=4bf92f3577b34da6a3ce929d0e0e4736 SORT_KEY=created_at_descending",
    "docker run -u 1000:1000 shop; auth: scram-sha-256; pscale_connections_in_use_total 3",
    "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span_id=00f067aa0ba902b7 dd.trace_id=4111111111111111",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 2024-03-05T14:00:00Z Builder: Rotate the token cache",
    "image@sha256:" + "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    'llm_tokens_total{kind="cached"} 1709647200000 max_tokens=4096 token_count=12 input_token=512',
    "invalid token: signature is invalid; bad password: expected 8 characters; token: expired",
    "pod sk-learn-service-5d8f7c9b6d-x2x7k on 10.0.3.17:8080, Chrome/120.0.0.0, version 1.2.3.4.5",
    "token = issue_token(user)\npassword = request.password\nconnect(password=password, token=None)",
    'password: ${DB_PASSWORD}\ntoken: "{{ .Values.token }}"\nsecret=******\nPWD=/home/app\nif token == "abcdef":',
    "at org/springframework/boot/autoconfigure/orm/jpa/HibernateJpaAutoConfiguration2.run(Http11Processor.java:63)",
    "git@github.com:shop/cart.git user@1000.service left-pad@1.3.0 http://cart:8080/a@b",
    "550e8400-e29b-41d4-a716-446655440000 at 2024-03-05 14:00:00.123 +0100 2024-03-05, price.py +12 -3",
    "GET /oauth/token: 500 in 12ms; authorization: denied; missing bearer token; std::token::Kind3",
]


@pytest.fixture(scope="module")
def prefiltered():
    with duckdb.connect() as database:
        query = "SELECT regexp_matches(lower(?), ?)"
        yield lambda redactor, text: database.execute(query, [text, redactor.prefilter]).fetchone()[0]


@pytest.mark.parametrize(("layout", "secret"), SECRETS)
def test_a_secret_is_masked_and_nothing_else(layout, secret, prefiltered):
    assert MASK.sub("MASK", SECRETS_ONLY.text(layout.format(secret))) == layout.format("MASK")
    assert prefiltered(SECRETS_ONLY, layout.format(secret))


@pytest.mark.parametrize(("layout", "value"), PERSONAL)
def test_personal_data_is_masked_by_option(layout, value, prefiltered):
    text = layout.format(value)
    assert SECRETS_ONLY.text(text) == text
    assert MASK.sub("MASK", EVERYTHING.text(text)) == layout.format("MASK")
    assert prefiltered(EVERYTHING, text)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_telemetry_is_left_alone(text):
    assert EVERYTHING.text(text) == text


def test_the_prefilter_passes_over_common_lines(prefiltered):
    assert not prefiltered(SECRETS_ONLY, 'INFO cache miss key=cart:12 {"value": 3} <b>x</b> took 12ms')


def test_a_private_key_is_masked_and_its_lines_keep_their_numbers():
    label = "RSA PRIVATE" + " KEY-----"
    lines = [f"-----BEGIN {label}", *re.findall(".{1,64}", KEY_LINES), f"-----END {label}"]
    masked = SECRETS_ONLY.text("\n".join(lines)).splitlines()
    assert [MASK.sub("MASK", line) for line in masked] == [lines[0], "MASK", "MASK", "MASK", lines[-1]]
    assert json.loads(SECRETS_ONLY.text(json.dumps("\n".join(lines)))).splitlines() == masked


def test_a_secret_is_masked_at_any_place_in_a_long_text():
    for padding in range(950, 1010):
        assert "swordfish" not in SECRETS_ONLY.text(f"{'.' * padding}\n- name: DB_PASSWORD\n  value: swordfish")


def test_a_value_has_one_mask_wherever_it_stands():
    token = "ghp_" + NOISE
    texts = [token, f"token={token}", f'"secret": "{token}"', f"Authorization: Bearer {token}", f"https://x:{token}@h"]
    redactors = [SECRETS_ONLY, EVERYTHING, Redactor(known_secrets=(token,), key="")]
    masks = {mask for redactor in redactors for text in texts for mask in MASK.findall(redactor.text(text))}
    assert len(masks) == 1
    assert SECRETS_ONLY.text(token + "x") not in masks


def test_the_key_changes_every_mask_and_the_fingerprint(monkeypatch):
    monkeypatch.setenv("ROOTWARD_REDACTION_KEY", "pepper")
    assert Redactor().text("password=hunter2") != SECRETS_ONLY.text("password=hunter2")
    assert len({each.fingerprint for each in (Redactor(), SECRETS_ONLY, EVERYTHING)}) == 3
    assert "pepper" not in repr(Redactor())


def test_a_known_secret_needs_no_label(prefiltered):
    redactor = Redactor(known_secrets=("plain (words)", "secret", ""))
    masked = redactor.text("refused plain (words) here, secret")
    assert MASK.sub("MASK", masked) == "refused MASK here, MASK"
    assert redactor.text(masked) == masked
    assert prefiltered(redactor, "a plain (words)")


def test_a_message_is_masked_at_any_depth_or_by_field():
    said = "password=hunter2"
    response = GetOverviewResponse(warnings=[said], reports=[SourceReport(detail=said, rows=3)], guidance=said)
    masked = SECRETS_ONLY.message(response)
    assert b"hunter2" not in masked.SerializeToString()
    assert (masked.reports[0].rows, masked.HasField("overview"), response.guidance) == (3, False, said)
    request = SECRETS_ONLY.message(GetOverviewRequest(incident=Incident(title=said), tenant=said), "incident")
    assert (request.incident.title, request.tenant) == (SECRETS_ONLY.text(said), said)


PIECES = [part for layout, value in SECRETS + PERSONAL for part in (layout.format(value), value, *layout.split("{}"))]
TEXTS = st.lists(st.sampled_from(PIECES + ORDINARY) | st.text("\"'\\ \n=:@[]-+/.aZ9é", max_size=3), max_size=6).map(
    "".join
)


@settings(max_examples=400)
@given(TEXTS)
def test_masking_twice_changes_nothing_and_the_prefilter_misses_nothing(prefiltered, text):
    masked = EVERYTHING.text(text)
    assert EVERYTHING.text(masked) == masked
    assert masked.count("\n") == text.count("\n")
    assert masked == text or prefiltered(EVERYTHING, text)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(["message", "token", "cookie", "authorization"]), TEXTS))
def test_json_of_strings_stays_json(record):
    assert json.loads(EVERYTHING.text(json.dumps(record))).keys() == record.keys()


def test_a_proxys_target_is_no_password():
    assert Redactor().text("proxy_pass=http://10.0.0.1:9210") == "proxy_pass=http://10.0.0.1:9210"
    assert "hunter2222" not in Redactor().text("db_pass=hunter2222")
