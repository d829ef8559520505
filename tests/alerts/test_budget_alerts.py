import pytest

from ledger import reservations
from synapse.accounts.models import EndUser, Tenant
from tests.support.alerts import open_alerts, statuses, watch
from tests.support.ledger import make_budget, reserve, spend


def test_a_budget_alerts_at_80_and_100_percent_and_both_end_with_the_period(organization, clock):
    make_budget(organization, usd=10, key="daily")
    for usd, warning, exhausted in [(7.9, [], []), (0.1, ["open"], []), (2, ["open"], ["open"])]:
        spend(organization, usd)
        watch()
        assert (statuses("budget_warning"), statuses("budget_exhausted")) == (warning, exhausted)
    assert open_alerts("budget_exhausted")[0].summary == "The budget “daily” is used up: $10.00 of $10.00."

    clock.advance("1d")
    watch()
    assert statuses("budget_warning") == statuses("budget_exhausted") == ["resolved"]


def test_a_budget_that_denies_a_request_is_used_up_though_short_of_its_limit(organization, clock):
    make_budget(organization, usd=10)
    spend(organization, 5)
    with pytest.raises(reservations.Denied):
        reserve(organization, 6)
    watch()
    assert (statuses("budget_warning"), statuses("budget_exhausted")) == ([], ["open"])


def test_a_budget_for_each_names_a_tenant_but_never_an_end_user(organization, clock):
    tenant = Tenant.objects.create(organization=organization, key="elm")
    user = EndUser.objects.create(organization=organization, key="ada@example.com")
    make_budget(organization, "tenant", "*", usd=1, key="t")
    make_budget(organization, "end_user", "*", tokens=1000, key="u")
    spend(organization, 0.9, tenant=tenant.pk, end_user=user.pk)
    watch()

    assert sorted(alert.summary for alert in open_alerts("budget_warning")) == [
        "The budget “t” of the tenant “elm” is nearly used up: $0.90 of $1.00.",
        "The budget “u” of one end user is nearly used up: 900 of 1,000 tokens.",
    ]
