"""What a secret and an item of personal data look like.

Every pattern takes linear time: an unbounded run is possessive and, once read, is consumed. Whatever else decides
about a match is asked afterwards, by the rule's `confirms`.
"""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

MASK = re.compile(r"\[(?:secret|email|ip|card|phone|ssn|iban)-[0-9a-f]{10}\]")


@dataclass(frozen=True)
class Rule:
    """The group `value` is masked. One of `hints`, in the syntax that RE2 shares, is in the lower case of any match."""

    kind: str
    hints: tuple[str, ...]
    pattern: re.Pattern[str]
    confirms: Callable[[re.Match[str]], object] = bool

    def may_match(self, lowered: str) -> bool:
        return any(hint.search(lowered) for hint in map(_hint, self.hints))


# Apart, most hints start with plain letters, which Python finds many times faster than it does a choice.
_hint = cache(re.compile)


def exactly(secret: str) -> Rule:
    hint = re.sub(r"[^a-z0-9]", r"[\\s\\S]", secret.lower())
    return Rule("secret", (hint,), re.compile(f"{MASK.pattern}|(?P<value>{re.escape(secret)})"))


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.VERBOSE)


# An escaped line break or an encoded `=` ends in a letter, yet a word starts after it.
_START = r"(?:(?<![A-Za-z0-9\\])|(?<=\\[nrt])|(?<=%3[Dd])|(?<=%20))"
# A proxy's `proxy_pass` is an address, and often the very cause.
_PASSWORDS = ("password", "passwd", "passphrase", "pwd", "(?<!proxy)(?<!cgi)(?<!wsgi)(?<!grpc)[_.-]pass")
_KEYS = tuple(
    f"{kind}[_.-]?key"
    for kind in ("api", "access", "secret", "private", "account", "signing", "encryption", "license", "master", "auth")
)
_NAMES = (
    *_PASSWORDS,
    "secret",
    "token",
    "credentials?",
    *_KEYS,
    "session[_-]?id",
    "[?&]sig",
    "-signature",
)
_NAME = f"(?P<name>(?i:{'|'.join(_NAMES)}))"
_ASSIGNED = r"""(?:\\{0,3}["'])?\]?(?P<sign>[ ]{0,3}(?:=>|:=|=(?!=)|:(?!:))[ ]{0,60})"""
_NAME_ENDS = ("pass[a-z]{0,6}", "pwd", "secret", "token", "credentials?", *_KEYS, "session[_-]?id", "sig(?:nature)?")
_ASSIGNED_HINTS = tuple(rf"""{end}[\\"'\] ]*[=:]""" for end in _NAME_ENDS)
# Groups are atomic, never possessive: before Python 3.11.5, a possessive group kept what a failed repeat had read.
_BARE_VALUE = r"""(?P<value>(?>(?:[^\s"'`\\,;&<>)\]}.]|\.(?=\w))+))"""
_PLACEHOLDER = re.compile(
    r"[*xX.•#-]+|\$\{.*|\$\(.*|\$[A-Z_]+|\{.*|<.*>|%\(?\w*\)?[sv]|\[.*|\W*(?:redacted|masked|hidden|filtered)\W*"
    r"|true|false|null|none|nil|yes|undefined|empty|unset|missing|required|invalid|expired|incorrect|string|bytes",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[/~][a-z_./-]*")
_MEASURE = re.compile(r"[\d.]{1,7}[a-z%]{0,3}|\d+\.\d+|\d{4}-\d\d-\d\d.*")


def is_name_of_a_secret(name: str) -> bool:
    return re.search(f"{_NAME}$", name) is not None


def _is_literal(match: re.Match[str]) -> bool:
    return len(match["value"]) >= 4 and not _PLACEHOLDER.fullmatch(match["value"])


def _is_bare_secret(match: re.Match[str]) -> bool:
    """Unquoted, the name may as well be prose (`bad token: expired`) or code (`token = issue(user)`)."""
    value, name = match["value"], match["name"].lower()
    if not _is_literal(match) or _CODE.fullmatch(value) or value.lower() == name:
        return False
    is_password = re.fullmatch("|".join(_PASSWORDS), name)
    if not is_password and _MEASURE.fullmatch(value):
        return False
    ends_line = match.string[match.end() : match.end() + 1] in "\r\n"
    return match["sign"] == "=" or _is_no_word(value) or bool(is_password and ":" in match["sign"] and ends_line)


def _is_no_word(value: str) -> bool:
    return len(value) >= 6 and bool(
        re.search(r"[\d!@#$%^*+=]", value) or re.search("[A-Za-z]{24}|[A-Z].*-.*-", value[:99])
    )


def _is_random(value: str) -> bool:
    """Base64 of random bytes mixes both cases and digits, as no hash, path or identifier does."""
    upper, lower = sum(map(str.isupper, value)), sum(map(str.islower, value))
    return min(upper, lower) * 6 >= len(value) and any(map(str.isdigit, value))


# Tokens whose issuer gives them a prefix: hints, and the pattern.
_ISSUED = {
    "akia|a[bs]ia[0-9a-z]{16}": r"A[BKS]IA[0-9A-Z]{16,}+",
    "gh[pousr]_|github_pat_": r"(?:gh[pousr]|github_pat)_\w{20,}+",
    "glpat-|glsa_|glc_": r"(?:glpat-|glsa_|glc_)[\w=-]{20,}+",
    "xox[abeoprs]-": r"xox[abeoprs]-[\w-]{10,}+",
    # A pod may be called sk-something, but has no capital and no long unbroken run.
    "sk-[a-z0-9_-]{20}": r"sk-(?=[\w-]{0,40}?(?:[A-Z]|[a-z0-9]{20}))[\w-]{20,}+",
    "k_live_|k_test_|k_prod_|whsec_": r"(?:[sr]k_(?:live|test|prod)|whsec)_\w{10,}+",
    "aiza|ya29[.]|hvs[.]": r"(?:AIza|ya29\.|hvs\.)[\w-]{24,}+",
    "npm_|hf_": r"(?:npm|hf)_[A-Za-z0-9]{30,}+",
    "eyj": r"eyJ[\w-]{8,2000}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}",
}
# More prefixes, of tokens that all go on with 16 or more letters, digits and signs.
_PREFIXES = r"""
    A3- AGE-SECRET-KEY- AKCp AQVN ATATT3 CLOJARS_ EZ[AT]K FLWSECK GR1348941 HRKU- LTAI NR[AI][KI]- PMAK- SG[.] api_org_
    dapi dckr_pat_ dnkey- do[opr]_v1_ dp[.][ps]t[.] dt0c01[.] duffel_ fio-u- f[mo][12][ar]?_ glagent- glcbt- gl[dfr]t-
    glffct- glimt- gloas- glptt- glsoat- hvb[.] ico- lin_api_ ntn_ p8e- pnu_ pplx- pscale_ pul- pypi-Ag rdme_ rubygems_
    sgp_ sha256~ shippo_ shp[acps][aspt]_ sm_[aps]at_ sntry[su]_ sq0[ac][ts]p- sq[apu]_ tfp_ tk-us- xapp- xkeysib-
"""
_TOKEN_CHARACTER = "[A-Za-z0-9_.=+/-]"


def _is_token(match: re.Match[str]) -> bool:
    """A pod or a metric may have such a prefix, but has only short words and hashes after it."""
    value = match["value"][:200]
    return (
        bool(re.search(r"\d", value) and re.search("[A-Za-z0-9]{16}", value))
        or _is_random(value)
        or bool(re.search("[A-Za-z]{30}|[A-Z0-9]{5}-[A-Z0-9]{5}-", value))
    )


SECRETS = (
    Rule(
        "secret",
        (r"://[^ /:]*:[^ /]+@",),
        _compiled(r"""://[^\s/:"']{0,200}+:(?P<value>[^\s/"']{1,400})@"""),
        lambda match: not _PLACEHOLDER.fullmatch(match["value"]),
    ),
    Rule(
        "secret",
        ("authorization",),
        _compiled(
            rf"(?i:authorization){_ASSIGNED}"
            r"""\[?(?:\\{0,3}["'])?(?>(?P<scheme>(?i:bearer|basic|token|apikey)[ ])?)""" + _BARE_VALUE
        ),
        lambda match: _is_literal(match) and (_is_no_word(match["value"]) or (match["scheme"] and match["value"][7:])),
    ),
    Rule(
        "secret",
        ("bearer ",),
        _compiled(r"(?i:bearer)[ ]" + _BARE_VALUE),
        lambda match: _is_literal(match) and _is_no_word(match["value"]),
    ),
    Rule(
        "secret",
        (r"""cookie[\\"' ]*[=:]""",),
        _compiled(
            rf"(?i:cookie){_ASSIGNED}" r"""\[?(?:\\{0,3}["'])?(?P<value>[\w.-]{1,80}+=(?>(?:;[ ]|[^\s"'\\])+))"""
        ),
    ),
    *(
        Rule("secret", _ASSIGNED_HINTS, _compiled(_NAME + _ASSIGNED + quoted), _is_literal)
        for quoted in (
            r""" b?"(?P<value>(?>(?:[^"\\\n]|\\.){1,4000}))" """,
            r""" b?'(?P<value>(?>(?:[^'\\\n]|\\.){1,4000}))' """,
            r""" \\{1,3}"(?P<value>[^"\\\n]{1,4000}+)\\ """,
        )
    ),
    Rule("secret", _ASSIGNED_HINTS, _compiled(_NAME + _ASSIGNED + _BARE_VALUE), _is_bare_secret),
    Rule(
        "secret",
        tuple(f"{name} (?:is )?[^ ]{{16}}" for name in ("password", "secret", "token", "api[ _-]?key")),
        _compiled(r"""(?i:password|secret|token|api[ _-]?key)[ ](?:is[ ])?["']?""" + _BARE_VALUE),
        lambda match: len(match["value"]) >= 16 and _is_random(match["value"]),
    ),
    Rule(
        "secret",
        ("--[a-z-]{0,30}(?:password|secret|token|api-key) ",),
        _compiled(r"--[a-z-]{0,30}(?:password|secret|token|api-key)[ ](?!-)" + _BARE_VALUE),
        lambda match: _is_literal(match) and _is_no_word(match["value"]),
    ),
    # A Kubernetes environment variable, in YAML or JSON.
    Rule(
        "secret",
        tuple(rf"""{end}[\\",n\s\v]*value""" for end in _NAME_ENDS),
        _compiled(
            _NAME + r"""[\\",]{0,3}(?>(?:\s|\\n){0,60})[\\"]{0,2}value[\\"]{0,2}:[ ]?[\\"']{0,2}""" + _BARE_VALUE
        ),
        _is_literal,
    ),
    Rule(
        "secret",
        tuple(f"{end}>" for end in _NAME_ENDS),
        _compiled(_NAME + r""">(?P<value>[^<>"\\\n]{1,4000}+)</"""),
        _is_literal,
    ),
    # Variables such as MAILGUN_KEY and SECRET_KEY_BASE. In small letters, a key is more often a cache's or a row's.
    Rule(
        "secret",
        tuple(rf"""{name}[\\"'\] ]*[=:]+[\\"'> ]*[^ ]{{16}}""" for name in ("_key(?:_base)?", "auth", "creds")),
        _compiled(
            rf"""(?:(?<!CACHE)(?<!PUBLIC)_KEY|(?i:secret_key_base|auth|creds)){_ASSIGNED}(?:\\{{0,3}}["'])?"""
            + _BARE_VALUE
        ),
        lambda match: (
            _is_literal(match) and not _CODE.fullmatch(match["value"]) and _is_token(match) and match["value"][15:]
        ),
    ),
    # Databases log the statements that set a password.
    Rule(
        "secret",
        ("password '", " by '"),
        _compiled(r"(?i:password|identified(?:[ ]with[ ]\w{1,40})?[ ]by)[ ]'(?P<value>[^'\"\n]{1,400}+)'"),
        _is_literal,
    ),
    Rule(
        "secret",
        (" -u ", " --user[ =]"),
        _compiled(r"""[ ](?:-u[ ]|--user[ =])(?:\\{0,3}["'])?[\w.@-]{0,80}+:""" + _BARE_VALUE),
        lambda match: _is_literal(match) and not match["value"].isdigit(),
    ),
    Rule(
        "secret",
        ("hooks[.]slack", "/webhook", "telegram[.]org/bot"),
        _compiled(
            r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/|office\.com/webhookb2/|discord(?:app)?\.com/api/webhooks/"
            r"|telegram\.org/bot)(?P<value>[\w/@:-]{20,}+)"
        ),
    ),
    Rule(
        "secret",
        tuple(f"{prefix}{_TOKEN_CHARACTER}{{16}}".lower() for prefix in _PREFIXES.split()),
        _compiled(f"{_START}(?P<value>(?:{'|'.join(_PREFIXES.split())}){_TOKEN_CHARACTER}{{16,}}+)"),
        _is_token,
    ),
    # Azure's client secrets and Terraform's tokens have their mark further in.
    Rule(
        "secret",
        ("q~", "[.]atlasv1[.]"),
        _compiled(_START + r"(?P<value>[\w.~]{3}\dQ~[\w.~-]{30,}+|\w{14}\.atlasv1\.[\w=-]{40,}+)"),
    ),
    Rule("secret", tuple("|".join(_ISSUED).split("|")), _compiled(f"{_START}(?P<value>{'|'.join(_ISSUED.values())})")),
    # A private key is masked line by line, so that a search that returns one line of it shows nothing.
    Rule(
        "secret",
        ("[a-z0-9+/]{62}",),
        _compiled(_START + r"(?P<value>[A-Za-z0-9][A-Za-z0-9+/]{61,}+={0,2})"),
        lambda match: _is_random(match["value"]),
    ),
    Rule(
        "secret",
        ("private key-----",),
        _compiled(
            _START + r"(?P<value>[A-Za-z0-9+/=]{16,76}+)(?:\s|\\[rn]){0,12}-----END[A-Z ]{1,12}PRIVATE[ ]KEY-----"
        ),
    ),
)


def _is_public_address(match: re.Match[str]) -> bool:
    """A private address names a host or a pod, not a person."""
    try:
        return ipaddress.ip_address(match["value"]).is_global
    except ValueError:
        return False


def _is_card(match: re.Match[str]) -> bool:
    """One long ID in ten passes the Luhn check, so unbroken digits also need a word that says what they are."""
    digits = [int(each) for each in reversed(match["value"]) if each.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])
    before = match.string[max(0, match.start() - 30) : match.start()]
    named = re.search(r"card|\bpan\b|\bcc|visa|amex", before, re.IGNORECASE)
    return luhn % 10 == 0 and bool(named or not match["value"].isdigit())


def _is_iban(match: re.Match[str]) -> bool:
    packed = match["value"].replace(" ", "")
    return int("".join(str(int(each, 36)) for each in packed[4:] + packed[:4])) % 97 == 1


PERSONAL_DATA = (
    Rule(
        "email",
        ("@[a-z0-9-]+[.]",),
        _compiled(_START + r"(?P<value>[A-Za-z0-9][\w.+-]{0,63}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24})\b"),
        lambda match: not re.fullmatch(r"git@.*|.*\.(?:service|socket|slice|png|jpg|js)", match["value"]),
    ),
    Rule(
        "ip",
        ("[0-9][.][0-9]+[.][0-9]+[.][0-9]",),
        _compiled(r"(?<![\w.-])(?<![A-Za-z]/)(?P<value>\d{1,3}(?:\.\d{1,3}){3})(?![\w-]|\.\d)"),
        _is_public_address,
    ),
    Rule(
        "ip",
        ("[23][0-9a-f]{3}:[0-9a-f]*:",),
        _compiled(r"(?<![\w:])(?P<value>[23][0-9A-Fa-f]{3}(?::[0-9A-Fa-f]{0,4}){2,7})(?![\w:])"),
        _is_public_address,
    ),
    Rule(
        "iban",
        ("[a-z]{2}[0-9]{2} ?[a-z0-9]{4} ?[0-9]{3}",),
        _compiled(
            r"\b(?P<value>[A-Z]{2}\d\d[ ]?[A-Z0-9]{4}[ ]?\d{3}[A-Z0-9](?:[ ]?[A-Z0-9]{4}){0,5}(?:[ ]?\d{1,3})?)\b"
        ),
        _is_iban,
    ),
    Rule(
        "card",
        ("[2-6][0-9]{3}[ -]?[0-9]{4}[ -]?[0-9]{2}",),
        _compiled(r"(?<![\w.-])(?P<value>[2-6]\d{3}([ -]?)(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{5}))(?![\w-]|\.\d)"),
        _is_card,
    ),
    Rule("ssn", ("[0-9]{3}-[0-9]{2}-[0-9]{4}",), _compiled(r"(?<![\w-])(?P<value>\d{3}-\d\d-\d{4})(?![\w-])")),
    Rule(
        "phone",
        ("[+][1-9]",),
        _compiled(r"(?<![\w+])(?P<value>\+[1-9](?:[ ()-]{0,2}\d){9,14})(?![\w:]|\.\d)"),
        lambda match: not re.search(r" -|\d{4}-\d\d-\d\d", match["value"]),
    ),
)
