import pytest
from playwright.sync_api import expect

from tests.browser.aside import in_a_thread
from tests.support.embeddings import embed_all
from tests.support.provider import make_model
from workflows.models import Document

pytestmark = pytest.mark.usefixtures("on_pgvector")


def test_an_admin_chooses_a_model_and_finds_a_passage_by_meaning(page, organization, embedder, on_pgvector):
    make_model(organization, embedder, "chat", provider="azure", name="gpt-4o")
    make_model(organization, embedder, "meaning")
    Document.objects.create(
        organization=organization, key="policy", title="Policy", content="A refund takes five days.", public=True
    )

    def save():
        with page.expect_navigation():
            page.locator("[name=_save]").click()

    def choose(key):
        page.goto(f"/admin/accounts/organization/{organization.pk}/change/")
        page.get_by_label("Embedding model").select_option(key)
        save()

    choose("chat")
    expect(page.get_by_text("“chat” is a chat model (gpt-4o)")).to_be_visible()
    with on_pgvector.without_pgvector():
        choose("meaning")
        expect(page.get_by_text("lacks the extension pgvector").first).to_be_visible()
        page.goto("/admin/workflows/document/")
        expect(page.locator("#search-by-meaning")).to_contain_text("lacks the extension pgvector")
    choose("")
    choose("meaning")
    expect(page.get_by_text("(1 passage) will be sent to “meaning”")).to_be_visible()
    save()

    page.goto("/admin/workflows/document/")
    expect(page.locator("#search-by-meaning")).to_contain_text("0 of 1 passages")
    in_a_thread(embed_all)
    page.get_by_role("link", name="Try a search").click()
    page.get_by_label("Question or words").fill("my money")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.get_by_text("A refund takes five days.")).to_be_visible()
