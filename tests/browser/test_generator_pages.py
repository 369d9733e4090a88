from playwright.sync_api import expect

from tests.support.redness_model import add_redness_model


def test_a_coordinator_trains_a_generator_and_sees_its_samples(
    coordinator_page, coordinator, dataset, tmp_path
):
    page, model = (
        coordinator_page,
        add_redness_model(tmp_path, dataset, user=coordinator, width=16, height=16),
    )
    page.goto(model.get_absolute_url())
    page.get_by_role("link", name="Trained generators").click()
    page.get_by_role("link", name="Train a generator").click()
    page.get_by_label("Name").fill("Redder")
    page.get_by_label("Reduced").check()
    page.get_by_label("Steps").fill("2")
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("heading", name="Samples after 2 steps")).to_be_visible()
    assert page.locator(".sheet").evaluate("i => i.decode().then(() => i.naturalWidth)") > 1000
    page.get_by_role("link", name="Make pairs with it").click()
    expect(page.locator("[name=generator]")).to_have_value(str(model.parts.get().generators.get().pk))
