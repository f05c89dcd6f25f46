// Requests to the server. Each carries the token, and a refusal is thrown with the server's words.

const token = new URLSearchParams(location.search).get("token");

export const uploadLimit = Number(document.body.dataset.uploadLimit);

/** A failure that is not the page's fault, in words for the user. */
export class Refusal extends Error {}

export function url(path, parameters = {}) {
  return new URL(`${path}?${new URLSearchParams({ token, ...parameters })}`, location.href).href;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Refusal("bgsub does not answer. Is it still running?");
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const get = (path) => request(url(path));

export const post = (path, values = {}) => request(url(path), { method: "POST", body: JSON.stringify(values) });

export async function upload(path, file) {
  if (file.size > uploadLimit) throw new Refusal(`${file.name}: is over the limit of ${uploadLimit / 1e6} MB`);
  return request(url(path, { name: file.name }), { method: "POST", body: file });
}

/** Has the browser save the answer, under the name that the server gives it. */
export async function download(path, values) {
  const response = await post(path, values);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Wraps `work` so that it runs once at a time. Calls that come meanwhile make it run once more. */
export function coalesced(work) {
  let again = false;
  async function run() {
    again = true;
    if (run.busy) return;
    run.busy = true;
    while (again) {
      again = false;
      await work().catch(reportError);
    }
    run.busy = false;
  }
  return run;
}
