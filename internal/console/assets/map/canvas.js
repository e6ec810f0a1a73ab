// Draws the map, and lets the user move about in it.
import { h } from "../dom.js";
import * as format from "../format.js";
import { color } from "../theme.js";
import { Layout } from "./layout.js";

const margin = 56;
const mostLabels = 80;
const glideMilliseconds = 500;
// Among more nodes than this, some move at every refresh, and the map would be drawn without a pause.
const mostGliding = 200;

export class MapCanvas {
  element = h("canvas", { role: "img", "aria-label": "The nodes in the latency space. The list beside it has the same nodes." });
  // #scene has nodes, the server first, and links and tree, whose members lead from one node to another. tree is null unless a view is chosen.
  #scene = { nodes: [], links: [], tree: null };
  #layout = new Layout();
  #camera = { x: 0, y: 0, zoom: 1 };
  // #shown has where each node is drawn, by name, and #origins where it glides from.
  #shown = new Map();
  #origins = new Map();
  #changed = 0;
  #frame = null;
  #hovered = null;
  #chosen = null;

  constructor(signal, onChoose) {
    const resizes = new ResizeObserver(() => this.show(this.#scene));
    resizes.observe(this.element);
    signal.addEventListener("abort", () => resizes.disconnect());
    addEventListener("themechange", () => this.#redraw(), { signal });
    let dragged = 0;
    this.element.onpointerdown = ({ pointerId }) => ((dragged = 0), this.element.setPointerCapture(pointerId));
    this.element.onpointerup = (event) => dragged < 4 && onChoose(this.#nodeAt(event)?.name ?? null);
    this.element.onpointerleave = () => ((this.#hovered = null), this.#redraw());
    this.element.onpointermove = (event) => {
      if (event.buttons) {
        dragged += Math.hypot(event.movementX, event.movementY);
        this.#camera.x += event.movementX;
        this.#camera.y += event.movementY;
      }
      this.#hovered = this.#nodeAt(event)?.name;
      this.element.style.cursor = this.#hovered ? "pointer" : "";
      this.#redraw();
    };
    this.element.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX - this.element.clientWidth / 2, event.offsetY - this.element.clientHeight / 2);
    };
  }

  show(scene) {
    this.#scene = scene;
    const room = [this.element.clientWidth, this.element.clientHeight].map((length) => Math.max(40, length - 2 * margin));
    this.#layout.place(scene.nodes, room, (scene.nodes.length > 40 ? 2 : 3.6) * this.#nodeSize());
    const moves = ({ name, x, y }) => this.#shown.has(name) && Math.hypot(x - this.#shown.get(name).x, y - this.#shown.get(name).y) > 1;
    [this.#origins, this.#changed] = [this.#shown, scene.nodes.length <= mostGliding && scene.nodes.some(moves) ? performance.now() : -Infinity];
    this.#place();
    this.#redraw();
  }

  // choose brings the node into sight.
  choose(name) {
    this.#chosen = name;
    this.#place();
    const [x, y] = this.#scene.nodes.find((node) => node.name === name)?.at ?? [];
    const { clientWidth, clientHeight } = this.element;
    if (x < 0 || y < 0 || x > clientWidth || y > clientHeight) {
      this.#camera.x += clientWidth / 2 - x;
      this.#camera.y += clientHeight / 2 - y;
    }
    this.#redraw();
  }

  // zoom keeps the place at x and y from the middle where it is.
  zoom(factor, x = 0, y = 0) {
    const camera = this.#camera;
    const step = Math.min(64, Math.max(0.5, camera.zoom * factor)) / camera.zoom;
    this.#camera = { x: x + (camera.x - x) * step, y: y + (camera.y - y) * step, zoom: camera.zoom * step };
    this.#redraw();
  }

  reset() {
    this.#camera = { x: 0, y: 0, zoom: 1 };
    this.#redraw();
  }

  // #nodeSize is the radius of the busiest node, which shrinks as the map fills.
  #nodeSize(zoom = 1) {
    return Math.max(3.5, Math.min(15, (110 * Math.sqrt(zoom)) / Math.sqrt(this.#scene.nodes.length)));
  }

  #nodeAt({ offsetX, offsetY }) {
    let [nearest, least] = [null, this.#nodeSize(this.#camera.zoom) + 5];
    for (const node of this.#scene.nodes) {
      const distance = node.at ? Math.hypot(node.at[0] - offsetX, node.at[1] - offsetY) : Infinity;
      if (distance < least) [nearest, least] = [node, distance];
    }
    return nearest;
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.#place() < 1) this.#redraw();
      this.#draw();
    });
  }

  // #place sets at and radius of each node, in pixels, and returns how far they have glided.
  #place() {
    const { nodes } = this.#scene;
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const progress = still ? 1 : Math.min(1, (performance.now() - this.#changed) / glideMilliseconds);
    const [left, size] = [(1 - progress) ** 2, this.#nodeSize(this.#camera.zoom)];
    const busiest = Math.max(1, ...nodes.map(({ load }) => load ?? 0));
    const { zoom } = this.#camera;
    const [x0, y0] = [this.element.clientWidth / 2 + this.#camera.x, this.element.clientHeight / 2 + this.#camera.y];
    this.#shown = new Map();
    for (const node of nodes) {
      const origin = this.#origins.get(node.name) ?? node;
      const place = { x: node.x + left * (origin.x - node.x), y: node.y + left * (origin.y - node.y) };
      this.#shown.set(node.name, place);
      node.at = [x0 + place.x * zoom, y0 + place.y * zoom];
      node.radius = isSquare(node) ? Math.max(8, 0.8 * size) : Math.max(node.kind === "edge" ? 2 : 4.5, size * (0.45 + 0.55 * Math.sqrt((node.load ?? 0) / busiest)));
    }
    return progress;
  }

  #draw() {
    const { element } = this;
    [element.width, element.height] = [element.clientWidth * devicePixelRatio, element.clientHeight * devicePixelRatio];
    const pen = element.getContext("2d");
    const colors = Object.fromEntries(["line", "faint", "muted", "text", "surface", "accent", "good", "warn", "bad"].map((name) => [name, color(name)]));
    const { nodes, links, tree } = this.#scene;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `12px ${getComputedStyle(element).fontFamily}`, textAlign: "center", textBaseline: "middle", lineCap: "round", lineJoin: "round" });
    const marks = nodes.length ? this.#drawRings(pen, colors) : [];
    const busiest = [...links, ...(tree ?? [])].reduce((most, { rate }) => Math.max(most, rate ?? 0), 1);
    const widest = Math.min(5, this.#nodeSize(this.#camera.zoom) / 2);
    const width = (least) => (rate) => least + widest * Math.sqrt(rate / busiest);
    // On a full map, the twigs of the tree make way for its trunk.
    const isTwig = ({ from }) => from.kind === "edge" && nodes.length > mostLabels;
    drawLinks(pen, links.filter(({ rate }) => rate > 0), colors.faint, tree ? 0.2 : 0.5, width(0.5));
    drawLinks(pen, tree?.filter(isTwig) ?? [], colors.accent, 0.35, width(0.6));
    drawLinks(pen, tree?.filter((link) => !isTwig(link)) ?? [], colors.accent, 1, width(1.25), true);
    for (const node of nodes.toSorted((a, b) => rank(a) - rank(b))) drawNode(pen, node, colors, tree && !node.role && node.kind !== "server", node.name === this.#chosen);
    const taken = this.#drawLabels(pen, colors);
    for (const mark of marks) {
      if (taken.some((box) => overlap(mark, box))) continue;
      taken.push(mark);
      write(pen, mark.text, mark.x, mark.y, colors.muted, colors.surface);
    }
  }

  // #drawRings returns a box with a text for each.
  #drawRings(pen, colors) {
    const marks = [];
    const [x, y] = this.#scene.nodes[0].at;
    for (const [ms, pixels] of this.#layout.rings()) {
      const radius = pixels * this.#camera.zoom;
      Object.assign(pen, { strokeStyle: colors.line, lineWidth: 1 }).beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.stroke();
      const rise = Math.min(radius, y - 14); // a ring that leaves the top is named where it does
      marks.push({ text: format.duration(ms), x: x + Math.sqrt(Math.max(0, radius ** 2 - rise ** 2)), y: y - rise, width: 22, height: 7 });
    }
    return marks;
  }

  // Labels go to the nodes that matter most, on a side where they hide no other label and, if few are in sight, no node.
  // It returns the boxes that are taken.
  #drawLabels(pen, colors) {
    const urgency = (node) => ([this.#hovered, this.#chosen].includes(node.name) ? 9 : rank(node));
    const visible = this.#scene.nodes.filter(({ at: [x, y] }) => x > 0 && y > 0 && x < pen.canvas.clientWidth && y < pen.canvas.clientHeight);
    const crowded = visible.length > mostLabels;
    const taken = crowded ? [] : visible.map(({ at: [x, y], radius }) => ({ x, y, width: radius, height: radius }));
    for (const node of visible.filter((node) => !crowded || urgency(node) > 0).sort((a, b) => urgency(b) - urgency(a)).slice(0, mostLabels)) {
      const text = (node.name.length > 28 ? `${node.name.slice(0, 27)}…` : node.name) + (node.role && node.kind === "fog" && !crowded ? ` · ${node.role}` : "");
      const [width, height] = [pen.measureText(text).width / 2 + 2, 8];
      const reach = (node.kind === "fog" ? 1.3 : 1) * (node.radius + (node.name === this.#chosen ? 4 : 0)) + 3;
      const places = [[0, 1], [0, -1], [1, 0], [-1, 0]].map(([i, j]) =>
        ({ x: node.at[0] + i * (reach + width), y: node.at[1] + j * (reach + height), width, height }));
      const place = places.find((box) => !taken.some((other) => overlap(box, other))) ?? (urgency(node) > 2 && places[0]);
      if (!place) continue;
      taken.push(place);
      write(pen, text, place.x, place.y, node.status === "offline" ? colors.bad : colors.text, colors.surface);
    }
    return taken;
  }
}

// overlap takes boxes of a middle, and half their width and height.
const overlap = (a, b) => Math.abs(a.x - b.x) < a.width + b.width && Math.abs(a.y - b.y) < a.height + b.height;

const isSquare = ({ kind }) => kind === "server" || kind === "engine";

const rank = ({ kind, status }) => (kind === "server" ? 3 : kind !== "edge" ? 2 : status === "offline" ? 1 : 0);

function write(pen, text, x, y, fillStyle, halo) {
  Object.assign(pen, { fillStyle, strokeStyle: halo, lineWidth: 4, globalAlpha: 1 }).strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function drawLinks(pen, links, style, globalAlpha, widthOf, arrows) {
  Object.assign(pen, { strokeStyle: style, fillStyle: style, globalAlpha });
  for (const { from, to, rate } of links) {
    Object.assign(pen, { lineWidth: widthOf(rate ?? 0) }).beginPath();
    pen.moveTo(...from.at);
    pen.lineTo(...to.at);
    pen.stroke();
    if (!arrows) continue;
    const size = 4 + pen.lineWidth;
    pen.save();
    pen.translate((from.at[0] + to.at[0]) / 2, (from.at[1] + to.at[1]) / 2);
    pen.rotate(Math.atan2(to.at[1] - from.at[1], to.at[0] - from.at[0]));
    pen.globalAlpha = 1;
    pen.fill(new Path2D(`M${size} 0L${-size} ${0.8 * size}V${-0.8 * size}z`));
    pen.restore();
  }
  pen.globalAlpha = 1;
}

// An edge node is round, a fog node a diamond, and the server and engines are square. One that is offline is hollow.
function drawNode(pen, { at: [x, y], radius, kind, status, load, capacity }, colors, dimmed, chosen) {
  const offline = status === "offline";
  const tone = offline ? colors.bad : kind === "server" ? colors.text : status === "drained" || load > 0.8 * (capacity ?? Infinity) ? colors.warn : colors.good;
  const shape = (r) => {
    pen.beginPath();
    if (kind === "edge") pen.arc(x, y, r, 0, 2 * Math.PI);
    else if (kind === "fog") [[0, -1], [1, 0], [0, 1], [-1, 0]].forEach(([i, j]) => pen.lineTo(x + 1.3 * r * i, y + 1.3 * r * j));
    else pen.roundRect(x - r, y - r, 2 * r, 2 * r, r / 3);
    pen.closePath();
  };
  shape(offline ? Math.max(radius, 3.5) : radius);
  Object.assign(pen, { globalAlpha: dimmed && !offline ? 0.3 : 1, fillStyle: offline ? colors.surface : tone }).fill();
  Object.assign(pen, { strokeStyle: offline ? tone : colors.surface, lineWidth: offline ? 2 : 1 }).stroke();
  pen.globalAlpha = 1;
  if (!chosen) return;
  shape(radius + 4);
  Object.assign(pen, { strokeStyle: colors.accent, lineWidth: 2 }).stroke();
}
