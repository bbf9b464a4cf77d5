// What both pages share. The link's token stays in the fragment, which a browser never sends,
// and travels only in a header. Users' text reaches the page only as text nodes.

export const token = location.hash.slice(1);
addEventListener("hashchange", () => location.reload());

const RETRY_SECONDS = 2;
const CALL_TIMEOUT_MS = 15_000;

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Rewriting unchanged text would make a screen reader say it again.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function setQuestion(question) {
  setText("question", question);
  document.title = question;
}

export async function untilVisible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}

// Every call is safe to repeat, so it is repeated until the service answers or refuses it.
export async function call(name, body = {}) {
  if (!/^[\w.-]+$/.test(token)) throw new Error("This link is incomplete. Ask for it again.");
  for (;;) {
    const reply = await attempt(name, body).catch(() => null);
    if (reply?.error) throw new Error(reply.error);
    if (reply) return reply;
    setText("notice", "The service is not answering. Trying again…");
    await sleep(RETRY_SECONDS);
  }
}

async function attempt(name, body) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
  });
  return response.status >= 500 ? null : response.json();
}
