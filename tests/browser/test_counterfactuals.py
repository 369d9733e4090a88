from django.urls import reverse
from playwright.sync_api import expect

from tests.support.redness_model import add_redness_model
from tests.support.tinted_cases import tinted_dataset


def test_a_coordinator_makes_pairs_and_reviews_mistakes(coordinator_page, coordinator, tmp_path):
    page, dataset = coordinator_page, tinted_dataset(tmp_path / "tinted", user=coordinator)
    model = add_redness_model(tmp_path, dataset, user=coordinator, width=16, height=16, temperature=0.25)
    page.goto(model.get_absolute_url())
    page.get_by_role("link", name="Make pairs for an audit").click()
    page.get_by_label("Number of pairs").fill("3")
    page.get_by_role("button", name="Make the pairs").click()
    page.get_by_role("link", name="See the pairs").click()
    expect(page.locator(".pair-card")).to_have_count(3)

    page.goto(f"{reverse('counterfactuals:failures_new')}?model={model.pk}")
    page.get_by_role("button", name="Find the mistakes").click()
    page.get_by_role("link", name="See the mistakes").click()
    expect(page.get_by_role("heading", name="missed: Melanoma, called")).to_be_visible()
    for picture in ("Edited image", "Grad-CAM heat map"):
        assert page.get_by_alt_text(picture).evaluate("i => i.decode().then(() => i.naturalWidth)") > 0
    page.get_by_role("link", name="False positives (2)").click()
    expect(page.locator(".mistake")).to_have_count(2)
