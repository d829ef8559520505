"""The watchdog embeds passages, pays for them, and says how far it has come."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from ledger.models import Entry, Reservation
from synapse.accounts.models import Organization
from synapse.alerts import findings, watchdog
from synapse.alerts.models import Alert
from tests.support.alerts import open_alerts, watch
from tests.support.embeddings import Embed, by_topic, embed_all, texts_of
from tests.support.http import Reply, hang
from tests.support.ledger import make_budget, set_limit
from tests.support.provider import API_KEY, make_model
from tests.support.token_services import CLIENT_SECRET, Entra
from workflows.meaning import background
from workflows.models import Connection, Document, EmbeddingJob, LanguageModel, PassageVector
from workflows.watch import embedding

pytestmark = pytest.mark.usefixtures("on_pgvector", "clock")


def sections(count):
    return "\n\n".join(f"# Part {number}\n\nText {number}." for number in range(count))


def sent(embedder):
    return [text for request in embedder.requests for text in texts_of(request)]


def test_the_watchdog_embeds_in_batches_and_each_is_reserved_and_charged(model, write, embedder, standing):
    write(sections(150))
    assert standing() | {"detail": ""} == {
        "state": "preparing", "detail": "", "passages": 150, "embedded": 0, "refused": 0
    }  # fmt: skip
    background.embed_due()
    assert standing()["detail"].startswith("64 of 150 passages can be found by meaning")

    assert watchdog.run().failed == []
    embed_all()
    assert [len(texts_of(request)) for request in embedder.requests] == [64, 64, 22]
    assert (standing()["state"], standing()["embedded"]) == ("ready", 150)
    entries = Entry.objects.order_by("pk")
    assert [(each.kind, each.model, each.input_tokens) for each in entries] == [
        ("settled", "meaning", 5 * count) for count in (64, 64, 22)
    ]
    assert [each.reserved_nano_usd for each in entries] == [len(each.body) * 10_000 for each in embedder.requests]


@pytest.mark.parametrize(
    ("made", "target", "header"),
    [
        ({}, "/v1/embeddings", "Authorization"),
        ({"provider": "azure"}, "/openai/v1/embeddings", "api-key"),
        (
            {"provider": "azure", "api_version": "2024-10-21"},
            "/openai/deployments/scripted/embeddings?api-version=2024-10-21",
            "api-key",
        ),
        ({"provider": "google"}, "/v1beta/models/scripted:batchEmbedContents", "x-goog-api-key"),
    ],
)
def test_each_provider_is_asked_in_its_own_way(organization, embedder, choose, shelf, search, made, target, header):
    make_model(organization, embedder, "meaning", **made)
    choose("meaning")
    embed_all()
    assert search("vacation")[0][0] == "leave"
    assert {(each.target, each.headers[header].removeprefix("Bearer ")) for each in embedder.requests} == {
        (target, API_KEY)
    }
    assert [each.kind for each in Entry.objects.all()] == ["settled"] * 2


def test_azure_with_entra_is_sent_a_token_and_never_the_client_secret(
    api, organization, embedder, http_server, choose, shelf, search
):
    entra = Entra(http_server)
    connection = make_model(organization, embedder, "meaning", provider="azure", **entra.config).connection
    connection.secret = CLIENT_SECRET
    connection.save()
    choose("meaning")
    embed_all()
    assert search("vacation")[0][0] == "leave"
    assert api.post("/api/v1/models/meaning/test/").json()["ok"]
    sent = [(each.headers["Authorization"], each.headers["api-key"]) for each in embedder.requests]
    assert sent == [(f"Bearer {entra.issued[0]}", None)] * 3


def test_an_edit_pays_only_for_what_changed(model, write, embedder):
    document = write(sections(3))
    embed_all()
    embedder.requests.clear()
    document.content = document.content.replace("Text 1.", "Another text.")
    document.save()
    embed_all()
    assert sent(embedder) == ["Notes\nPart 1\nAnother text."]
    document.title = "Handbook"
    document.save()
    embed_all()
    assert (len(sent(embedder)), PassageVector.objects.count()) == (4, 3)
    document.delete()
    assert not PassageVector.objects.exists()


@pytest.mark.parametrize("change", ["another model", "another name", "another address"])
def test_vectors_of_different_models_are_never_compared(
    organization, model, embedder, choose, shelf, search, standing, change
):
    embed_all()
    embedder.on("*", Embed(lambda texts: [vector[::-1] for vector in by_topic(texts)]))
    if change == "another model":
        choose(make_model(organization, embedder, "second").key)
    elif change == "another name":
        LanguageModel.objects.update(name="second")
    else:
        Connection.objects.update(config={"provider": "openai", "url": f"{embedder.url}/second"})

    found, trace = search("money")
    assert (found, trace["words_alone"], standing()["embedded"]) == ([], True, 0)
    embed_all()
    assert search("money")[0][0] == "refunds"


def test_a_server_that_changes_its_dimensions_is_noticed_by_a_search(model, embedder, shelf, search, standing):
    embed_all()
    embedder.on("*", Embed(lambda texts: [vector * 768 for vector in by_topic(texts)]))
    assert "prepared again" in search("money")[1]["caveat"]
    assert standing()["embedded"] == 0
    embed_all()
    assert search("money")[0][0] == "refunds"


def test_vectors_go_when_no_model_is_named(model, shelf, choose, standing):
    embed_all()
    assert not background.remove_unused()
    choose("")
    while background.remove_unused():
        pass
    assert (PassageVector.objects.count(), EmbeddingJob.objects.count(), standing()["state"]) == (0, 0, "off")


def vectors(*listed):
    return Reply(json={"data": [{"index": index, "embedding": each} for index, each in enumerate(listed)]})


@pytest.mark.parametrize(
    ("reply", "entry", "said"),
    [
        (Reply(401, json={"error": {"message": f"Wrong key {API_KEY}"}}), "released", "Check its connection's API key"),
        (Reply(400, json={"error": {"message": "Not for this model"}}), "released", "not a chat model"),
        (Reply(503), "released", "503"),
        (Reply(json={"error": {"code": 429}}), "released", "429"),
        (Reply(500), "estimated", "500"),
        (Reply(json={"choices": []}), "estimated", "not a chat model"),
        (vectors([1, 2], [1, 2]), "estimated", "not one vector"),
        (vectors([1, 2], [1, 2], [1]), "estimated", "not one vector"),
        (vectors([1, 2], [1, 2], [0, 0]), "estimated", "not one vector"),
        (vectors([1, 2], [1, 2], [1, float("nan")]), "estimated", "not one vector"),
        (vectors([1, 2], [1, 2], "AAAA"), "estimated", "not one vector"),
    ],
)
def test_a_failure_is_shown_and_tried_again_later(model, shelf, embedder, standing, clock, reply, entry, said):
    embedder.on("*", reply)
    embed_all()
    asked = len(embedder.requests)
    embed_all()
    stuck = standing()
    assert (stuck["state"], stuck["embedded"], stuck["refused"], len(embedder.requests)) == ("stuck", 0, 0, asked)
    assert said in stuck["detail"] and API_KEY not in stuck["detail"]
    assert [each.kind for each in Entry.objects.all()] == [entry] * asked

    embedder.on("*", Embed())
    clock.advance("20s")
    embed_all()
    assert standing()["state"] == "ready"


@pytest.mark.parametrize("ending", ["fixed", "unwatched"])
def test_ten_minutes_of_failures_raise_an_alert(organization, model, shelf, embedder, clock, ending):
    embedder.on("*", Reply(401))
    for pause in (20, 40, 80, 160, 320, 600):
        findings.apply(embedding.stuck)
        assert not Alert.objects.exists()
        embed_all()
        clock.advance(f"{pause}s")
    watch()
    assert len(open_alerts("embedding_stuck")) == 1

    embedder.on("*", Embed())
    if ending == "unwatched":
        Organization.objects.update(embedding_model="")
    clock.advance("10m")
    embed_all()
    watch()
    assert [alert.ending for alert in Alert.objects.filter(kind="embedding_stuck")] == [ending]


def test_a_budget_stops_it_before_anything_is_sent(organization, model, shelf, embedder, standing, clock):
    budget = make_budget(organization, usd="0.0001", key="tight")
    embed_all()
    assert 'the budget "tight"' in standing()["detail"] and embedder.requests == []
    set_limit(budget, 1)
    clock.advance("20s")
    embed_all()
    assert standing()["state"] == "ready"


def test_a_freeze_stops_it(api, model, shelf, embedder, standing):
    api.post("/api/v1/organization/freeze/")
    embed_all()
    assert "freeze" in standing()["detail"] and embedder.requests == []


def test_it_keeps_to_the_connections_calls_a_minute(model, write, embedder, clock):
    write(sections(100))
    Connection.objects.update(max_calls_per_minute=1)
    embed_all()
    assert len(embedder.requests) == 1
    clock.advance("2m")
    embed_all()
    assert len(embedder.requests) == 2


def test_small_batches_and_a_refused_passage_hold_up_no_other(model, write, embedder, standing, search):
    def fussy(request):
        texts = texts_of(request)
        return Reply(413) if len(texts) > 10 or any("Text 17." in text for text in texts) else Embed()(request)

    embedder.on("*", fussy)
    write(sections(40).replace("Text 17.", "Text 17. Zebra."), "zoo")
    embed_all()
    shown = standing()
    assert (shown["state"], shown["embedded"], shown["refused"]) == ("ready", 39, 1)
    assert "The model refused 1" in shown["detail"]
    assert search("zebra")[0] == ["zoo"]


def test_a_dead_watchdogs_batch_is_sent_again(model, shelf, embedder, standing, clock, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("workflows.llm.embeddings.Request.send", lambda *_, **__: exit())
        background.embed_due()
    embed_all()
    assert (standing()["embedded"], Reservation.objects.count()) == (0, 1)
    clock.advance(background.LEASE)
    embed_all()
    assert standing()["state"] == "ready"


def test_two_watchdogs_pay_once_and_a_document_may_be_deleted_meanwhile(transactional_db, model, shelf, embedder):
    def first_watchdog():
        try:
            embed_all()
        finally:
            connection.close()

    embedder.on("*", lambda request: hang(request) or Embed()(request), Embed())
    with ThreadPoolExecutor() as pool:
        first = pool.submit(first_watchdog)
        embedder.wait_for(1)
        try:
            embed_all()
            Document.objects.filter(key="leave").delete()
        finally:
            embedder.release()
        first.result()
    assert (len(embedder.requests), PassageVector.objects.count()) == (1, 2)
