from playwright.sync_api import expect

from tests.support.redness_model import add_redness_model


def test_a_coordinator_tests_a_model_and_downloads_the_table(
    coordinator_page, coordinator, dataset, tmp_path
):
    page, model = coordinator_page, add_redness_model(tmp_path, dataset, user=coordinator)
    page.goto(model.get_absolute_url())
    page.get_by_role("link", name="Test brightness and colour").click()
    page.get_by_label("Number of images").fill("2")
    page.get_by_role("button", name="Start the test").click()
    page.get_by_role("link", name="See the plots").click()
    expect(page.get_by_role("heading", name="Largest change in the probability of Melanoma")).to_be_visible()
    assert (
        page.get_by_alt_text("Colour", exact=True).evaluate("i => i.decode().then(() => i.naturalWidth)")
        > 500
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Largest change in the probability of Melanoma, as CSV").click()
    assert "CAT16 cast" in download.value.path().read_text("utf-8-sig")
