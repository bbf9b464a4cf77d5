import { byId, call, count, element, setQuestion, setText, sleep, untilVisible } from "./page.js";

const REFRESH_SECONDS = 2;
const NOTHING_PROVED = 0.5;
const STATES = {
  STATE_COLLECTING: "Collecting votes",
  STATE_PLANNING: "Planning the next round",
  ENDING_CERTIFIED: "Certified",
  ENDING_BUDGET: "Ended: the budget is spent",
  ENDING_MAX_ROUNDS: "Ended: no rounds are left",
  ENDING_EXHAUSTED: "Ended: nothing is left to ask",
  ENDING_CANCELLED: "Cancelled",
  ENDING_DEADLINE: "Ended: time ran out",
  ENDING_ABANDONED: "Ended: no votes came",
  ENDING_FAILED: "Ended: planning failed",
};

const signed = (score) => score.toLocaleString("en", {
  signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2,
});
const tolerance = (epsilon) => epsilon.toLocaleString("en", { maximumSignificantDigits: 3 });
// An estimate is never shown as a certainty.
const percent = (chance) => (chance > 0.99 ? ">99%" : chance < 0.01 ? "<1%" : `${Math.round(100 * chance)}%`);
const number = (text) => element("td", { className: "number" }, text);
const rowName = (text) => element("th", { scope: "row", dir: "auto" }, text);

// Marks are [class, from, to], in shares of the width.
function chart(description, ...marks) {
  const track = element("div", { className: "track", title: description });
  track.setAttribute("role", "img");
  for (const [className, from, to] of marks) {
    const mark = track.appendChild(element("span", { className }));
    mark.style.left = `${100 * from}%`;
    if (to !== undefined) mark.style.width = `${100 * (to - from)}%`;
  }
  return element("td", { className: "chart" }, track);
}

function showFigures({ k, items, votes, budget, rounds, roundLimit, epsilon, certifiedEpsilon }) {
  const limit = (most) => (most ? ` of at most ${count(most)}` : "");
  const proved = certifiedEpsilon < NOTHING_PROVED ? tolerance(certifiedEpsilon) : "None";
  const figures = [
    ["Choosing", count(k), ` of ${count(items)}`],
    ["Votes", count(votes), limit(budget)],
    ["Round", count(rounds.at(-1)?.number ?? 0), limit(roundLimit)],
    ["Tolerance proved", proved, ` ${tolerance(epsilon)} was asked for`],
  ];
  byId("figures").replaceChildren(...figures.map(([name, value, detail]) => element(
    "div", {},
    element("dt", {}, name),
    element("dd", {}, value, element("span", { className: "quiet" }, detail)),
  )));
}

function showLeaders({ leaders, k, estimatedFrom }) {
  byId("leaders").hidden = !estimatedFrom;
  setText("chance-title", `Chance of top ${k}`);
  const bold = k > leaders.length ? "The first of the chosen items are" : "The answer is";
  setText("leaders-note", estimatedFrom
    ? `${bold} in bold. Order, scores and chances are a model’s estimates from ${count(estimatedFrom)} votes, and are not proved.`
    : "No round has closed with votes.");
  const lowest = Math.min(...leaders.map((leader) => leader.low));
  const highest = Math.max(...leaders.map((leader) => leader.high));
  const share = (score) => (score - lowest) / (highest - lowest);
  byId("leaders").tBodies[0].replaceChildren(...leaders.map((leader, at) => element(
    "tr", { className: leader.chosen ? "top" : "" },
    number(at + 1),
    rowName(leader.name),
    number(signed(leader.score)),
    chart(
      `${signed(leader.low)} to ${signed(leader.high)}`,
      ["range", share(leader.low), share(leader.high)],
      ["point", share(leader.score)],
    ),
    number(percent(leader.chance)),
  )));
}

function showRounds({ rounds, state }) {
  const most = Math.max(...rounds.flatMap(({ asked, answered }) => [asked, answered]));
  const open = state === "STATE_COLLECTING" ? rounds.at(-1) : null;
  byId("rounds").tBodies[0].replaceChildren(...rounds.map((round) => element(
    "tr", {},
    rowName(round === open ? `${round.number} (open)` : round.number),
    number(count(round.asked)),
    number(count(round.answered)),
    chart(
      `${Math.round((100 * round.answered) / round.asked)}% answered`,
      ["range", 0, round.asked / most],
      ["filled", 0, round.answered / most],
    ),
  )));
}

function show(progress) {
  setQuestion(progress.question || `The best ${count(progress.k)} of ${count(progress.items)}`);
  setText("state", STATES[progress.state] ?? STATES[progress.ending] ?? "Ended");
  byId("state").classList.toggle("certified", progress.ending === "ENDING_CERTIFIED");
  showFigures(progress);
  setText("claim", progress.claim);
  byId("assuming").hidden = !progress.assumptions.length;
  byId("assumptions").replaceChildren(...progress.assumptions.map((text) => element("li", {}, text)));
  showLeaders(progress);
  showRounds(progress);
  const expiry = new Date(progress.expires);
  setText("expiry", `Kept until ${expiry.toLocaleString("en", { dateStyle: "long", timeStyle: "short" })}.`);
  byId("report").hidden = false;
}

async function run() {
  let shown = "";
  for (;;) {
    await untilVisible();
    const progress = await call("progress");
    setText("notice", "");
    const latest = JSON.stringify(progress);
    if (latest !== shown) show(progress); // redrawing would drop a reader's place and selection
    shown = latest;
    if (progress.state === "STATE_DONE") return;
    await sleep(REFRESH_SECONDS);
  }
}

run().catch((error) => {
  byId("report").hidden = byId("state").hidden = true;
  setText("notice", error.message);
});
