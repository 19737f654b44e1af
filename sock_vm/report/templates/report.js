// Lists, filters and opens trials. Every number and sentence about a trial arrives ready-made, and no string is
// ever parsed as markup.
"use strict";

const PAGE = 50;
const SLICE_MS = 20;
const byId = (id) => document.getElementById(id);
const read = (id) => JSON.parse(byId(id).textContent);
const trials = read("index").map((trial, number) => ({ ...trial, data: `trial-${number}` }));
const controls = [...byId("filters").querySelectorAll("[name]")];
const menus = controls.filter((control) => control.name !== "text");
const search = controls.find((control) => control.name === "text");
let matches = [];
let first = 0;
let latest = 0;

// A node is a string, or [name, attributes, children].
function build(node, inSvg = false) {
  if (typeof node === "string") return node;
  const [name, attributes, children] = node;
  const svg = inSvg || name === "svg";
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.map((child) => build(child, svg)));
  return element;
}

function words(node) {
  return typeof node === "string" ? node : node[2].map(words).join("\n");
}

function mentions(trial, text) {
  trial.words ??= [trial.model, trial.task, words(read(trial.data))].join("\n").toLowerCase();
  return trial.words.includes(text);
}

function row(trial, open) {
  const cells = ["verdict", "task", "repeat", "model", "ended", "score", "reason"].map((name) => [
    "span",
    { class: name === "verdict" ? trial.verdict : `cell-${name}` },
    [trial[name]],
  ]);
  const element = build(["details", { class: "trial" }, [["summary", {}, cells]]]);
  const fill = () => {
    if (element.children.length > 1) return;
    const link = ["a", { class: "link", href: `#${new URLSearchParams({ trial: trial.id })}` }, ["Link to this trial"]];
    element.append(build(link), build(read(trial.data)));
  };
  element.addEventListener("toggle", fill);
  if (open) fill();
  element.open = open;
  return element;
}

function show(start, linked) {
  first = start;
  const page = matches.slice(first, first + PAGE);
  byId("list").replaceChildren(...page.map((trial) => row(trial, trial.id === linked)));
  const part = matches.length > PAGE ? `, showing ${first + 1} to ${first + page.length}` : "";
  byId("count").textContent = `${matches.length} of ${trials.length} trials${part}`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
}

// The first search reads every trial, so it works in slices and gives way to a newer one.
async function filter(linked) {
  const turn = ++latest;
  const text = search.value.trim().toLowerCase();
  const chosen = menus.filter((menu) => menu.value).map((menu) => [menu.name, menu.value]);
  const found = [];
  let pause = performance.now() + SLICE_MS;
  for (const trial of trials) {
    if (chosen.every(([name, value]) => trial[name] === value) && (!text || mentions(trial, text))) found.push(trial);
    if (text && performance.now() > pause) {
      byId("count").textContent = "Searching";
      await new Promise((resume) => setTimeout(resume));
      if (turn !== latest) return;
      pause = performance.now() + SLICE_MS;
    }
  }
  matches = found;
  const place = matches.findIndex((trial) => trial.id === linked);
  show(Math.floor(Math.max(0, place) / PAGE) * PAGE, linked);
  if (linked && place < 0) byId("count").append(". The linked trial is not among them.");
}

async function follow() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const control of controls) control.value = wanted.get(control.name) ?? "";
  await filter(wanted.get("trial"));
  if (location.hash.includes("=")) (document.querySelector(".trial[open]") ?? byId("trials")).scrollIntoView();
}

for (const menu of menus) {
  for (const value of new Set(trials.map((trial) => trial[menu.name]))) menu.add(new Option(value, value));
}
byId("filters").addEventListener("input", () => {
  const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen).toString() || "trials"}`);
  filter();
});
byId("previous").addEventListener("click", () => show(first - PAGE));
byId("next").addEventListener("click", () => show(first + PAGE));
addEventListener("hashchange", () => location.hash.includes("=") && follow());
follow();
