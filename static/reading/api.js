const TIMEOUT_MS = 20000;
const IMAGE_TIMEOUT_MS = 90000;

/** The server said no. Any other failure is the network's, and worth another try. */
export class Refused extends Error {
  constructor(status, detail) {
    super(detail ?? "The server refused this.");
    this.status = status;
  }
}

/** GET, or POST when there is a body. */
export async function call(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { ...(body && post), signal: AbortSignal.timeout(TIMEOUT_MS) });
  // A proxy's or a guest network's page is not JSON, so it can pass for neither a receipt nor a refusal.
  const content = await response.json();
  if (response.ok) return content;
  if (response.status === 400 || response.status === 403) throw new Refused(response.status, content.detail);
  throw new Error(`The server answered ${response.status}.`);
}

/** @returns {Promise<HTMLImageElement>} Decoded, so that showing it takes one frame. */
export async function loadImage(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(IMAGE_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  const image = new Image();
  image.src = URL.createObjectURL(await response.blob());
  image.draggable = false;
  await image.decode();
  return image;
}

export function releaseImage(image) {
  if (image) URL.revokeObjectURL(image.src);
}
