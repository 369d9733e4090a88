from playwright.sync_api import expect

from tests.support.redness_model import add_redness_model


def test_a_coordinator_makes_heat_maps_and_looks_through_them(
    coordinator_page, coordinator, dataset, tmp_path
):
    page, model = coordinator_page, add_redness_model(tmp_path, dataset, user=coordinator)
    page.goto(f"/explanations/?model={model.pk}")
    page.get_by_label("How many").fill("2")
    page.get_by_role("button", name="Make heat maps").click()
    page.get_by_role("link", name="See the heat maps").click()
    expect(page.get_by_role("cell", name="Random map")).to_be_visible()

    page.get_by_role("link", name="secretcase").first.click()
    maps = page.get_by_alt_text("heat map")
    expect(maps).to_have_count(6)
    page.get_by_label("Opacity").fill("0.2")
    page.get_by_role("link", name="Next case").click()
    expect(maps.last).to_have_css("opacity", "0.2")
    expect(maps.last).to_have_js_property("naturalWidth", 512)

    page.goto("/explanations/preprocessing/")
    page.get_by_role("link", name="Next image").click()
    expect(page.get_by_alt_text("Lesion alone")).to_have_count(2)
    expect(page.get_by_alt_text("Lesion alone").first).to_have_js_property("naturalWidth", 64)
