// SPDX-License-Identifier: GPL-2.0-or-later
// The form that follows one packet across the fabric.

const TIMEOUT_MS = 10000;

async function ask(form) {
  const address = new URL("trace.json", location.origin + location.pathname);
  address.search = new URLSearchParams([...new FormData(form)].map(([key, text]) => [key, text.trim()]));
  try {
    const reply = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return reply.ok ? await reply.json() : { error: "Give two addresses of one family." };
  } catch {
    return { error: "The controller does not answer." };
  }
}

// Calls show with each result, and with null when the form is cleared.
export function watchTraceForm(form, show) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    show(await ask(form));
  });
  form.addEventListener("reset", () => show(null));
}
