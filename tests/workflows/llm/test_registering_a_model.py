import pytest

from workflows.models import Connection, LanguageModel

URL = "/api/v1/models/"
PRICES = ("input_usd_per_million", "output_usd_per_million")


@pytest.fixture
def register(api, organization, clock):
    def post(name, config, kind="model", **fields):
        Connection.objects.create(organization=organization, key="ai", kind=kind, config=config)
        return api.post(URL, {"key": "default", "connection": "ai", "name": name, **fields})

    return post


@pytest.mark.parametrize(
    ("name", "config", "prices"),
    [
        ("gpt-4o-mini", {"provider": "openai"}, ["0.15", "0.60"]),
        ("gpt-4o-mini", {"provider": "openai", "url": "https://api.openai.com/v1"}, ["0.15", "0.60"]),
        ("claude-haiku-4-5", {"provider": "anthropic"}, ["1.00", "5.00"]),
        ("gemini-3.1-pro-preview", {"provider": "google"}, ["4.00", "18.00"]),  # The rates for long prompts.
        ("gpt-4o-mini", {"provider": "openai", "url": "http://127.0.0.1:9/v1"}, [None, None]),
        ("our-deployment", {"provider": "azure", "url": "http://127.0.0.1:9"}, [None, None]),
    ],
)
def test_a_new_model_gets_list_prices_where_they_are_known(register, name, config, prices):
    made = register(name, config).json()

    assert [made[field] for field in PRICES] == prices


def test_an_admins_prices_are_kept_and_zero_is_one(register, api):
    made = register("gpt-4o-mini", {"provider": "openai"}, **dict.fromkeys(PRICES, "0")).json()
    assert [made[field] for field in (*PRICES, "cache_read_usd_per_million")] == ["0.00", "0.00", None]

    cleared = api.patch(f"{URL}default/", dict.fromkeys(PRICES)).json()
    assert [cleared[field] for field in PRICES] == [None, None]


def test_a_model_needs_a_connection_to_a_provider(register):
    refused = register("gpt-4o-mini", {"url": "https://api.openai.com/v1"}, kind="http")

    assert "not a connection to a model provider" in str(refused.json()["errors"]["connection"])
    assert not LanguageModel.objects.exists()


@pytest.mark.parametrize(
    ("name", "told"), [("gpt-4o-mini", "filled in: $0.15 in, $0.60 out"), ("home-made", "cannot be called until")]
)
def test_the_admin_says_what_became_of_empty_prices(admin_as, organization, name, told):
    ai = Connection.objects.create(organization=organization, key="ai", kind="model", config={"provider": "openai"})
    typed = {"key": "default", "connection": ai.pk, "name": name}

    assert told in admin_as("admin").post("/admin/workflows/languagemodel/add/", typed, follow=True).text
