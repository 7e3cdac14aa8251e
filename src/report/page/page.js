"use strict";
// Lays out what src/report/html.c worked out. Text from the heap only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Control characters and direction overrides are spelled out, as they are in a terminal.
const visible = (text) =>
  text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

function make(tagAndClass, ...children) {
  const [tag, className = ""] = tagAndClass.split(".");
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean).map((child) => (child.nodeType ? child : visible(child))));
  return element;
}

const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (bytes) => `${Math.round((100 * bytes) / Math.max(data.bytes, 1))}%`;
const more = (count, noun) => count > 0 && make("p.note", `… and ${counted(count, `more ${noun}`)}`);
const nameOf = (item) => item.name ?? `${grouped(item.count)} ${item.type}`;

function size(bytes) {
  let unit = 0;
  for (; bytes >= 999.95 && unit < 5; unit++) bytes /= 1000;
  return `${unit ? bytes.toFixed(1) : bytes} ${["B", "kB", "MB", "GB", "TB", "PB"][unit]}`;
}

// ---- Holders ----

let chosen = null;

// A long path breaks before a dot or a bracket, if it must.
const breakable = (path) => path.split(/(?=[.[])/).flatMap((part) => [make("wbr"), part]);

const pathOf = ({ path, file, line }) =>
  make("span.path", make("code", ...breakable(path)), file && make("span.place", `${file.split("/").pop()}:${line}`));

function verdict(item) {
  const count = item.holders.length + item.omitted;
  if (!item.exact) return "";
  if (item.jointly) return `kept by ${counted(count, "holder")} (${count === 2 ? "both" : "all"} must let go)`;
  return count > 1 ? `kept by ${counted(count, "holder")}` : "";
}

function describeHolders(item) {
  const isType = !item.address;
  const quoted = `'${item.type?.replaceAll("'", "'\\''")}'`;
  const command = `refscope why SNAPSHOT ${isType ? quoted : item.address}`;
  const share = (holder) => item.count > 1 && `${grouped(holder.count)} of ${grouped(item.count)}`;
  return [
    make("h3", nameOf(item)),
    make("p", [`${size(item.retained)} retained`, verdict(item)].filter(Boolean).join(", ")),
    make("ul", ...item.holders.map((holder) => make("li", pathOf(holder), make("span.note", share(holder))))),
    more(item.omitted, item.exact ? "holder" : "path"),
    item.children?.length > 0 && item !== zoomed && make("p.note", "Click it again to zoom in."),
    item.garbage > 0 && make("p.warning", `Already garbage: ${counted(item.garbage, "object")}.`),
    !item.exact && item.count > 0 &&
      make("p.note", "This is one path to each object, and there may be others. ", make("code", command),
        isType || item.count === 1 ? " finds them all." : " finds them all for one of these."),
  ];
}

const describeCycle = (cycle) => [
  make("h3", counted(cycle.count, "garbage cycle")),
  make("p", `${size(cycle.retained)} retained by ${counted(cycle.objects, "object")} that hold each other`),
  make("ul", make("li", pathOf(cycle))),
  cycle.holds && make("p", "What hangs from the loop is mostly ", make("code", cycle.holds), "."),
  !cycle.collectable && make("p.warning", "The collector will never free this: the loop is frozen or untracked."),
];

function choose(item, element) {
  chosen = item;
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  element?.setAttribute("aria-current", "true");
  byId("holders").replaceChildren(make("div", ...(item.holders ? describeHolders : describeCycle)(item)));
}

function clickable(item, element) {
  element.onclick = () => choose(item, element);
  if (item === chosen) choose(item, element);
  return element;
}

// ---- Findings ----

function finding(item, ...description) {
  const bar = make("span.bar");
  bar.style.setProperty("--share", percent(item.retained));
  const figures = [make("b", size(item.retained)), bar, make("span.note", percent(item.retained))];
  return clickable(item, make("button.finding", ...figures, make("span", ...description)));
}

function showFindings() {
  const resident = data.resident ? ` of ${size(data.resident)} resident` : "";
  const facts = [counted(data.objects, "object"), size(data.bytes) + resident, data.interpreter, data.occasion];
  byId("summary").append(visible(facts.filter(Boolean).join(" · ")));
  byId("title").append(visible(data.title));
  document.title = `${data.title} · refscope`;

  const entries = data.entries.map((entry) =>
    finding(entry, make("b", nameOf(entry)), ...(entry.name ? [] : [
      verdict(entry) && `, ${verdict(entry)}`, ...entry.holders.slice(0, 2).map(pathOf)])));
  const none = entries.length === 0 && make("p", "No one place holds 1% of it.");
  byId("entries").append(make("div", ...entries, none, more(data.omitted_entries, "place")));

  const cycles = data.cycles.map((cycle) =>
    finding(cycle, make("b", counted(cycle.count, "cycle")), cycle.holds && `, holding ${cycle.holds}`, pathOf(cycle)));
  byId("cycles").append(make("div", ...cycles, more(data.omitted_cycles, "shape")));
  byId("garbage").hidden = cycles.length === 0;

  byId("accounts").append(make("span",
    `Collector ${data.collector_enabled ? "on" : "off"}, ${grouped(data.frozen)} frozen. `,
    `Unaccounted for: ${counted(data.held_from_c, "object")} held from C, `,
    make(data.deficits ? "b.warning" : "span", `${grouped(data.deficits)} with a deficit`), ". ",
    data.resident > data.bytes && `${size(data.resident - data.bytes)} is outside Python objects.`));
}

// ---- The picture ----

const HUES = [255, 160, 320, 95, 205, 130, 290];
const GARBAGE_HUE = 45;
const [HEADING, MARGIN, SMALLEST] = [20, 3, 6]; // pixels
const whole = { name: "whole heap", retained: data.bytes, children: [] };
let zoomed = whole;

const titleOf = (branch) => (branch.label && !branch.name ? `${branch.label} · ` : "") + nameOf(branch);

// Squarified layout: along the shorter side, a strip takes boxes for as long as that makes the
// worst of them squarer. What the children leave over stays empty.
function tile({ children, retained }, { x, y, width, height }) {
  const scale = (width * height) / retained;
  const areas = children.map((child) => child.retained * scale);
  const tiles = [];
  while (tiles.length < areas.length && Math.min(width, height) >= SMALLEST) {
    const first = tiles.length;
    const side = Math.min(width, height);
    const worst = (sum, least) => Math.max((areas[first] * side ** 2) / sum ** 2, sum ** 2 / (least * side ** 2));
    let [end, sum] = [first + 1, areas[first]];
    while (end < areas.length && worst(sum + areas[end], areas[end]) <= worst(sum, areas[end - 1])) {
      sum += areas[end++];
    }
    const [thickness, isColumn] = [sum / side, width >= height];
    for (let index = first, offset = 0; index < end; offset += areas[index++] / thickness) {
      const length = areas[index] / thickness;
      tiles.push(isColumn ? { x, y: y + offset, width: thickness, height: length }
                          : { x: x + offset, y, width: length, height: thickness });
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return tiles;
}

function drawBranch(branch, { x, y, width, height }, depth) {
  if (Math.min(width, height) < SMALLEST) return;
  const label = `${titleOf(branch)}, ${size(branch.retained)}`;
  const fits = height >= HEADING && width > 40;
  const title = width < 190 && !branch.name ? branch.type.split(".").pop() : titleOf(branch);
  const box = make("button", fits && make("span", title), fits && width > 130 && make("b", size(branch.retained)));
  box.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px;
                       --hue: ${branch.hue}; --depth: ${Math.min(depth, 6)}`;
  Object.assign(box, { branch, title: visible(label), ariaLabel: visible(label), tabIndex: -1 });
  byId("map").append((branch.box = clickable(branch, box)));
  box.onclick = () => (branch === chosen ? zoom(branch, branch) : focusOn(branch));
  if (fits && (!branch.isRest || branch === zoomed || width * height > 40000)) {
    const inside = { x: x + MARGIN, y: y + HEADING, width: width - 2 * MARGIN, height: height - HEADING - MARGIN };
    tile(branch, inside).forEach((area, index) => drawBranch(branch.children[index], area, depth + 1));
  }
}

// One box at a time is a stop for the Tab key.
function focusOn(branch) {
  if (!branch?.box?.isConnected) return;
  for (const box of byId("map").children) box.tabIndex = box === branch.box ? 0 : -1;
  branch.box.focus({ preventScroll: true });
  choose(branch, branch.box);
}

function zoom(branch, focused) {
  zoomed = branch;
  const map = byId("map");
  const area = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  map.replaceChildren();
  if (branch === whole) tile(whole, area).forEach((part, index) => drawBranch(whole.children[index], part, 0));
  else drawBranch(branch, area, 0);
  map.firstChild?.setAttribute("tabindex", 0);

  byId("trail").replaceChildren();
  for (let above = branch; above; above = above.above) {
    const step = make("button", titleOf(above));
    step.onclick = () => zoom(above, above === whole ? whole.children[0] : above);
    byId("trail").prepend(step);
  }
  focusOn(focused);
}

function steer(event) {
  const { branch } = event.target;
  const siblings = branch.above.children;
  const moves = {
    ArrowLeft: () => focusOn(siblings[siblings.indexOf(branch) - 1]),
    ArrowRight: () => focusOn(siblings[siblings.indexOf(branch) + 1]),
    ArrowDown: () => focusOn(branch.children.find((child) => child.box?.isConnected)),
    ArrowUp: () => focusOn(branch.above),
    Escape: () => zoomed.above && zoom(zoomed.above, zoomed),
  };
  if (moves[event.key]) {
    event.preventDefault();
    moves[event.key]();
  }
}

// Boxes too small to click go together in one that can be zoomed into. A child that is most of its
// parent keeps the parent's colour.
function arrange(branch) {
  const isSmall = (child, index) => index >= (branch.isRest ? 40 : 1) && child.retained < branch.retained / 80;
  const small = branch.children.filter(isSmall);
  if (small.length > 4) gather(branch, small);
  branch.children.forEach((child, index) => {
    const inherits = branch.hue === GARBAGE_HUE || (branch !== whole && child.retained > 0.8 * branch.retained);
    const next = HUES[(HUES.indexOf(branch.hue) + 1 + index) % HUES.length];
    child.hue = child.name === "garbage" ? GARBAGE_HUE : inherits ? branch.hue : next;
    child.above = branch;
    arrange(child);
  });
}

function gather(branch, children) {
  const retained = children.reduce((sum, child) => sum + child.retained, 0);
  const rest = { name: `${grouped(children.length)} smaller`, isRest: true, retained, children, holders: [] };
  branch.children = [...branch.children.slice(0, -children.length), rest].sort((a, b) => b.retained - a.retained);
}

function showPicture() {
  for (const branch of data.branches) {
    branch.children = [];
    (data.branches[branch.parent] ?? whole).children.push(branch);
  }
  arrange(whole);
  byId("map-omitted").append(data.omitted_branches
    ? `Left out of this page: ${counted(data.omitted_branches, "smaller group")}, shown as empty space.` : "");
  byId("map").onkeydown = steer;
  new ResizeObserver(() => zoom(zoomed, document.activeElement.branch)).observe(byId("map"));
}

// ---- Types ----

const table = { key: "retained", descending: true, limit: 25 };

function typeRow(type) {
  const figures = [grouped(type.count), size(type.bytes), size(type.retained)];
  const name = make("td", make("button", make("code", type.type)));
  return clickable(type, make("tr", name, ...figures.map((figure) => make("td", figure))));
}

function showTypes() {
  const { key, descending, limit } = table;
  const wanted = byId("search").value.trim().toLowerCase();
  const compare = (a, b) => (key === "type" ? a.type.localeCompare(b.type) : a[key] - b[key]);
  const types = data.types.filter(({ type }) => type.toLowerCase().includes(wanted));
  types.sort((a, b) => (descending ? compare(b, a) : compare(a, b)));
  byId("types").replaceChildren(...types.slice(0, limit).map(typeRow));
  byId("all-types").hidden = types.length <= limit;
  byId("types-omitted").textContent =
    `${grouped(Math.min(types.length, limit))} of ${counted(types.length, wanted ? "matching type" : "type")}. ` +
    (data.omitted_types ? `Left out of this page: ${counted(data.omitted_types, "smaller type")}; refscope top lists them.` : "");
  for (const button of document.querySelectorAll("th button")) {
    button.parentNode.ariaSort = button.value !== key ? null : descending ? "descending" : "ascending";
  }
}

function changeTable(changes) {
  Object.assign(table, changes);
  showTypes();
}

// ---- Start ----

for (const button of document.querySelectorAll("th button")) {
  const key = button.value;
  button.onclick = () => changeTable({ key, descending: key === table.key ? !table.descending : key !== "type" });
}
byId("all-types").onclick = () => changeTable({ limit: Infinity });
byId("search").oninput = showTypes;
byId("search").onkeydown = (event) => event.key === "Enter" && byId("types").firstChild?.click();
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
};

chosen = data.entries[0] ?? data.cycles[0] ?? data.types[0];
showFindings();
showPicture();
showTypes();
