// Steps through a trace. Position 0 is the launch, and position n is after the nth instruction.

/** @typedef {{register: string, values: (number | null)[]}} Write */
/** @typedef {{address: string, instruction: string, exec: string, writes: Write[], is_float: boolean}} Step */
/** @typedef {{lanes: number, lane: number, launch: Write[], steps: Step[], is_cut: boolean}} Trace */
/** @typedef {{title: string, code: [string, string][], trace: Trace, picture: ?string, size: number[], pixel: ?number[]}} Data */

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(element("data").textContent ?? "");
const { lanes, lane, launch, steps } = data.trace;
let position = 0;
/** The register whose lanes are shown, or "" for the last that was written. */
let watched = "";

/** For each register, the positions that write it. @type {Map<string, [number, Write][]>} */
const writers = new Map();
[launch, ...steps.map((step) => step.writes)].forEach((writes, at) => {
  for (const write of writes) {
    const known = writers.get(write.register) ?? [];
    known.push([at, write]);
    writers.set(write.register, known);
  }
});
const names = [...writers.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);

/** The value of a register in one lane at the present position. @param {string} name @param {number} index */
function read(name, index) {
  /** @param {Write} write */
  const own = (write) => write.values[index % write.values.length];
  const last = writers.get(name)?.findLast(([at, write]) => at <= position && own(write) !== null);
  return last ? own(last[1]) : null;
}

/** @param {number} word */
const asFloat = (word) => new Float32Array(Uint32Array.of(word).buffer)[0];

/** @param {?number} word */
function format(word) {
  if (word === null) return "-";
  if (element("format").value === "integer") return String(word | 0);
  if (element("format").value === "float") return String(Number(asFloat(word).toPrecision(7)));
  return `0x${word.toString(16).padStart(8, "0")}`;
}

/** @param {string} tag @param {string} text @param {Record<string, boolean>} classes */
function make(tag, text, classes) {
  const made = document.createElement(tag);
  made.textContent = text;
  for (const [name, present] of Object.entries(classes)) made.classList.toggle(name, present);
  return made;
}

const visited = new Set(steps.map((step) => step.address));
const rows = new Map(
  data.code.map(([address, text]) => [address, make("li", `${address}  ${text}`, { idle: !visited.has(address) })]),
);

/** @param {number} to @param {string} [remark] */
function show(to, remark = "") {
  position = Math.max(0, Math.min(steps.length, to));
  const step = steps[position - 1];
  const writes = step?.writes ?? launch;
  element("slider").value = String(position);
  const place = step ? `after ${step.instruction}, EXEC ${step.exec}` : "at launch";
  element("status").value = `Step ${position} of ${steps.length}${data.trace.is_cut ? "+" : ""}, ${place}${remark}`;
  document.querySelector(".current")?.classList.remove("current");
  rows.get(step?.address)?.classList.add("current");
  rows.get(step?.address)?.scrollIntoView({ block: "nearest" });

  const name = watched || (writes.find((write) => write.values.length > 1) ?? writes[0])?.register;
  element("watched").textContent = name ? `All lanes of ${name}` : "No register is written";
  /** @param {number} index */
  const cell = (index) => {
    const idle = step !== undefined && ((BigInt(step.exec) >> BigInt(index)) & 1n) === 0n;
    return make("span", `${String(index).padStart(2)} ${format(read(name, index))}`, { idle, picked: index === lane });
  };
  element("lanes").replaceChildren(...Array.from({ length: name ? lanes : 0 }, (_, index) => cell(index)));

  const buttons = names.flatMap((register) => {
    const word = read(register, lane);
    const written = writes.some((write) => write.register === register);
    const button = make("button", `${register.padEnd(7)} ${format(word)}`, { written, picked: register === watched });
    button.onclick = () => {
      watched = watched === register ? "" : register;
      show(position);
    };
    return word === null ? [] : [button];
  });
  element("registers").replaceChildren(...buttons);
}

function runToNan() {
  /** @param {number} index */
  const firstIn = (index) =>
    steps.findIndex(
      (step) => step.is_float && step.writes.some(({ values }) => Number.isNaN(asFloat(values[index] ?? 0))),
    );
  const others = Array.from({ length: lanes }, (_, index) => [firstIn(index), index]).filter(([at]) => at >= 0);
  const found = others.find(([, index]) => index === lane) ?? others.sort(([a], [b]) => a - b)[0];
  if (!found) return show(position, ". No float result is a NaN.");
  element("format").value = "float";
  watched = "";
  show(found[0] + 1, `. The first NaN of lane ${found[1]}.`);
}

/** Each button's key, and what it does. @type {Record<string, [string, () => void]>} */
const actions = {
  first: ["Home", () => show(0)],
  back: ["ArrowLeft", () => show(position - 1)],
  forward: ["ArrowRight", () => show(position + 1)],
  last: ["End", () => show(steps.length)],
  nan: ["n", runToNan],
};
for (const [id, [, action]] of Object.entries(actions)) element(id).onclick = action;
document.onkeydown = (event) => {
  const action = Object.values(actions).find(([key]) => key === event.key);
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action[1]();
};
element("slider").max = String(steps.length);
element("slider").oninput = () => show(Number(element("slider").value));
element("format").onchange = () => show(position);
for (const [address, row] of rows) {
  element("code").append(row);
  row.onclick = () => {
    const next = steps.findIndex((step, at) => at >= position && step.address === address);
    if (visited.has(address)) show(1 + (next < 0 ? steps.findIndex((step) => step.address === address) : next));
  };
}

document.title = data.title;
element("title").textContent = `${data.title}, lane ${lane} of ${lanes}`;
if (data.picture) {
  element("picture").src = data.picture;
  element("figure").hidden = false;
}
if (data.pixel) {
  const [left, top] = data.pixel.map((place, axis) => `${(100 * (place + 0.5)) / data.size[axis]}%`);
  Object.assign(element("marker").style, { left, top });
  element("marker").hidden = false;
}
show(0);
