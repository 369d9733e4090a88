// One slider for every map on the page. It keeps its place from case to case.
const slider = /** @type {HTMLInputElement} */ (document.getElementById("opacity"));

function apply() {
  document.body.style.setProperty("--map-opacity", slider.value);
  sessionStorage.setItem("map-opacity", slider.value);
}

slider.value = sessionStorage.getItem("map-opacity") ?? slider.value;
slider.addEventListener("input", apply);
apply();
