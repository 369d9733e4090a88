// Keeps a job's page current, and reloads it when the job's state changes.
const card = document.getElementById("job");

async function refresh() {
  try {
    const job = await (await fetch(card.dataset.status)).json();
    if (job.state !== card.dataset.state) return location.reload();
    card.querySelector("progress").value = job.progress;
    if (job.message) document.getElementById("job-message").textContent = job.message;
  } catch {
    // The server may be restarting; the job outlives it.
  }
  setTimeout(refresh, 500);
}

refresh();
