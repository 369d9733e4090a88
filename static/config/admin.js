// Two habits of every admin page: data-confirm asks first, and data-copy copies the field before it.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button && "copy" in button.dataset) {
    button.previousElementSibling.select();
    // navigator.clipboard is missing on plain HTTP, which is how a local network is often served.
    if (document.execCommand("copy")) button.textContent = "Copied";
  }
});
