import pytest

from evidence_svc.analysis.kubernetes.revisions import differences
from evidence_svc.store.kubernetes.parts import PodSpec


@pytest.mark.parametrize("setting", [{"runAsGroup": 7}, {"runAsNonRoot": True}])
def test_a_security_setting_that_no_rule_names_still_tells_two_revisions_apart(setting):
    (difference,) = differences(PodSpec(), PodSpec.model_validate({"securityContext": setting}))
    assert difference.startswith("securityContext unset -> ")
