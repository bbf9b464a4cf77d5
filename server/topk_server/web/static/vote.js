import {
  byId, call, count, element, setQuestion, setText, sleep, token, untilVisible,
} from "./page.js";

const CHOICES = ["left", "right", "tie", "skip"];
const KEYS = { arrowleft: "left", a: "left", arrowright: "right", b: "right", t: "tie", s: "skip" };
const LONG_TEXT = 120; // characters; a phone shows longer items one above the other
const CONFIRM_SECONDS = 0.25; // long enough that a double click cannot vote on the next pair
const PICTURE_SECONDS = 3;
const LONGEST_WAIT_SECONDS = 5;

const SHORTAGES = {
  SHORTAGE_PLANNING: "Choosing the next pairs…",
  SHORTAGE_NOTHING_FOR_VOTER:
    "You have answered all that this round needs from you. More will appear here when it closes.",
  SHORTAGE_DONE: "Voting has ended. Thank you!",
};
const WAITING = "Waiting for other people’s votes. The next pair will appear here.";
const RECORDED = ["OUTCOME_COUNTED", "OUTCOME_DUPLICATE"];

// Without storage the page still works, but a reload makes a new voter.
function memory(storage) {
  const key = `topk-1:${token.slice(-12)}`;
  const tolerant = (action) => (value) => {
    try {
      return action(value);
    } catch {
      return null;
    }
  };
  return {
    load: tolerant(() => JSON.parse(window[storage].getItem(key))),
    save: tolerant((value) => window[storage].setItem(key, JSON.stringify(value))),
  };
}

const savedVoter = memory("localStorage");
const savedTurn = memory("sessionStorage"); // a reload must not waste its prompt
let voter = savedVoter.load() ?? { id: randomId(), votes: 0, skips: 0 };
savedVoter.save(voter);

function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

let choose = null; // set only while a pair waits for its answer

for (const choice of CHOICES) byId(choice).addEventListener("click", () => choose?.(choice));

addEventListener("keydown", (event) => {
  if (event.repeat) {
    if (event.key === "Enter") event.preventDefault(); // a held key is one vote
    return;
  }
  const choice = KEYS[event.key.toLowerCase()];
  if (choice && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    choose?.(choice);
  }
});

async function face({ label, text, image }) {
  const parts = [];
  if (image) {
    const picture = element("img", { src: image, alt: label ? "" : "A picture" });
    await Promise.race([picture.decode().catch(() => {}), sleep(PICTURE_SECONDS)]);
    const broken = picture.complete && !picture.naturalWidth;
    const apology = element("span", { className: "quiet" }, "The picture did not load.");
    parts.push(broken ? apology : picture);
  }
  if (label) parts.push(element("span", { className: "label", dir: "auto" }, label));
  if (text) parts.push(element("span", { className: "text", dir: "auto" }, text));
  return parts;
}

async function showPair({ left, right }) {
  // Both sides appear at once, so that a slow picture does not put its item at a disadvantage.
  const [leftFace, rightFace] = await Promise.all([face(left), face(right)]);
  byId("left").firstElementChild.replaceChildren(...leftFace);
  byId("right").firstElementChild.replaceChildren(...rightFace);
  byId("pair").classList.toggle("long", Math.max(left.text.length, right.text.length) > LONG_TEXT);
  for (const choice of CHOICES) byId(choice).classList.remove("chosen");
  byId("ballot").hidden = false;
  scrollTo(0, 0);
}

function showProgress({ votes, budget, round, shortage }) {
  const skipped = voter.skips ? ` and skipped ${count(voter.skips)}` : "";
  setText("mine", `You have cast ${count(voter.votes)} vote${voter.votes === 1 ? "" : "s"}${skipped}.`);
  const [scope, value, max] = budget
    ? ["In all", votes, budget]
    : [`Round ${round.number}`, Math.min(round.answered, round.asked), round.asked];
  setText("overall", `${scope}: ${count(value)} of ${count(max)} votes`);
  Object.assign(byId("bar"), { max, value });
  byId("overall").hidden = byId("bar").hidden = shortage === "SHORTAGE_DONE";
  byId("footer").hidden = false;
}

async function answer(prompt) {
  await showPair(prompt);
  byId("ballot").setAttribute("aria-busy", "false");
  const choice = await new Promise((resolve) => (choose = resolve));
  choose = null;
  byId("ballot").setAttribute("aria-busy", "true");
  byId(choice).classList.add("chosen");
  const [{ outcome }] = await Promise.all([
    call("vote", { prompt: prompt.id, choice }),
    sleep(CONFIRM_SECONDS),
  ]);
  savedTurn.save(null);
  if (!RECORDED.includes(outcome)) return false;
  voter = savedVoter.load() ?? voter; // another tab may have voted meanwhile
  voter[choice === "skip" ? "skips" : "votes"] += 1;
  savedVoter.save(voter);
  return true;
}

async function run() {
  let recorded = true;
  for (;;) {
    await untilVisible();
    const turn = savedTurn.load() ?? (await call("prompt", { voter: voter.id }));
    setQuestion(turn.question || "Which is better?");
    showProgress(turn);
    if (turn.prompt) {
      savedTurn.save(turn);
      setText("notice", recorded ? "" : "Your last answer could not be counted.");
      recorded = await answer(turn.prompt);
      continue;
    }
    byId("ballot").hidden = true;
    setText("notice", SHORTAGES[turn.shortage] ?? WAITING);
    if (turn.shortage === "SHORTAGE_DONE") return;
    await sleep(Math.min(Math.max(turn.retryAfter, 0.5), LONGEST_WAIT_SECONDS));
  }
}

run().catch((error) => {
  byId("ballot").hidden = byId("footer").hidden = true;
  setText("notice", error.message);
});
