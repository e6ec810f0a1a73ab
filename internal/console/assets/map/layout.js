// Gives each node a place on a flat map. A node lies as far from the server as its round trip is long,
// in the direction of its coordinate, seen on the plane along which the coordinates spread most.

// leeway is how many pixels the measurements must move a node before it is drawn elsewhere.
const leeway = 6;

export class Layout {
  // #furthest is the longest round trip, and #unit the pixels of a millisecond. Beyond #knee, distances
  // grow only as a logarithm, so that a few slow nodes do not squeeze all others into a dot.
  #furthest = 0;
  #unit = 1;
  #knee = Infinity;
  #axes = [[1, 0.1, 0.1], [0.1, 1, 0.1]];
  #frame = null;
  // #placed has the nodes of the last call, by name.
  #placed = new Map();

  // place sets x and y of each node, in pixels from the middle of a room of some width and height, and at least spacing apart.
  place(nodes, room, spacing) {
    const points = nodes.filter(({ coordinate }) => coordinate).map(({ coordinate }) => coordinate.slice(0, -1));
    this.#turn(points);
    const trips = nodes.map(({ trip }) => trip).filter((trip) => trip > 0).sort((a, b) => a - b);
    const usual = trips[Math.floor(0.75 * (trips.length - 1))] ?? Infinity;
    if (usual > this.#knee || usual < this.#knee / 4) this.#knee = roundDown(3 * usual) || Infinity;
    this.#furthest = trips.at(-1) ?? 0;
    for (const node of nodes) {
      const [x, y] = this.#axes.map((axis) => (node.coordinate ? dot(axis, node.coordinate) : 0));
      node.angle = x || y ? Math.atan2(y, x) : node.kind === "engine" ? (this.#placed.get(node.name)?.angle ?? clearestAngle(nodes)) : scatter(node.name);
      const distance = node.kind === "server" ? 0 : node.trip ? this.#bend(node.trip) : 1.1 * this.#bend(this.#furthest) || 1;
      [node.x, node.y] = [distance * Math.cos(node.angle), distance * Math.sin(node.angle)];
    }
    const [across, down] = this.#fit(nodes);
    this.#unit = Math.min(room[0] / (across.most - across.least), room[1] / (down.most - down.least));
    for (const node of nodes) {
      [node.x, node.y] = [[node.x, across], [node.y, down]].map(([at, { least, most }]) => (at - (least + most) / 2) * this.#unit);
      const last = this.#placed.get(node.name);
      node.measured = [node.x, node.y];
      if (last && node.kind !== "server" && Math.hypot(node.x - last.measured[0], node.y - last.measured[1]) < leeway) [node.x, node.y, node.measured] = [last.x, last.y, last.measured];
    }
    for (let round = 0; round < 12; round++) part(nodes, spacing);
    this.#placed = new Map(nodes.map((node) => [node.name, node]));
  }

  // rings gives round trips to mark, each with its radius in pixels.
  rings() {
    const [trips, step] = [[], roundDown(Math.min(this.#furthest, this.#knee) / 3)];
    const [even, factor] = [this.#furthest > 2 * this.#knee ? this.#knee / 2 : step, this.#furthest > 30 * this.#knee ? 10 : 2];
    for (let ms = 0; ms < this.#furthest; trips.push(ms)) ms = ms + even / 2 < this.#knee ? Math.min(ms + even, this.#knee) : ms * factor;
    return trips.map((ms) => [ms, this.#bend(ms) * this.#unit]);
  }

  #bend(trip) {
    return trip <= this.#knee ? trip : this.#knee * (1 + Math.log(trip / this.#knee));
  }

  // #turn finds the two principal axes by power iteration. It starts from the last ones, so the map does not flip.
  #turn(points) {
    const spread = points.reduce((total, point) => total + dot(point, point), 0);
    for (let round = 0; round < (this.#frame ? 1 : 20) && spread > 0; round++) {
      // An axis keeps a little of itself, so that noise does not turn the second where all nodes lie on a line.
      const [first, second] = this.#axes.map((axis) =>
        axis.map((own, d) => 0.02 * spread * own + points.reduce((total, point) => total + point[d] * dot(axis, point), 0)));
      const along = normal(first);
      this.#axes = [along, normal(second.map((x, d) => x - dot(along, second) * along[d]))];
    }
    if (!this.#frame && points.reduce((total, point) => total + dot(this.#axes[0], point), 0) < 0) this.#axes[0] = this.#axes[0].map((x) => -x);
  }

  // #fit gives the range to show along each axis. That stays while it can, so that the map does not breathe with every measurement.
  #fit(nodes) {
    const ranges = ["x", "y"].map((axis) => ({ least: Math.min(...nodes.map((node) => node[axis])), most: Math.max(...nodes.map((node) => node[axis])) }));
    const slack = 0.06 * Math.max(...ranges.map(({ least, most }) => most - least)) || 1;
    const wanted = ranges.map(({ least, most }) => ({ least: least - slack, most: most + slack }));
    const near = (range, i) => Math.abs(range.least - wanted[i].least) < slack && Math.abs(range.most - wanted[i].most) < slack;
    if (!this.#frame?.every(near)) this.#frame = this.#furthest > 0 ? wanted : null;
    return this.#frame ?? wanted;
  }
}

const dot = (a, b) => a.reduce((total, x, i) => total + x * b[i], 0);
const normal = (vector) => vector.map((x) => x / Math.hypot(...vector));

// roundDown gives 1, 2 or 5 times a power of ten.
function roundDown(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * ([5, 2].find((factor) => factor * power <= x) ?? 1);
}

// clearestAngle is for an engine of which only the distance is known. On a node's way to the server, it would seem to relay.
function clearestAngle(nodes) {
  const angles = nodes.filter(({ kind, angle }) => kind !== "server" && angle !== undefined).map(({ angle }) => Math.atan2(Math.sin(angle), Math.cos(angle))).sort((a, b) => a - b);
  const gaps = angles.map((angle, i) => (angles[i + 1] ?? angles[0] + 2 * Math.PI) - angle);
  const widest = gaps.indexOf(Math.max(...gaps));
  return angles.length ? angles[widest] + gaps[widest] / 2 : 0;
}

// scatter gives an angle that follows from a name.
function scatter(name) {
  let hash = 0;
  for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1);
  return (hash / 2 ** 31) * Math.PI;
}

// part pushes nodes apart that would hide each other. A grid keeps that from comparing all pairs.
function part(nodes, spacing) {
  const cells = new Map();
  for (const node of nodes) {
    const [column, row] = [Math.floor(node.x / spacing), Math.floor(node.y / spacing)];
    for (let i = column - 1; i <= column + 1; i++) {
      for (let j = row - 1; j <= row + 1; j++) cells.get(i * 65536 + j)?.slice(-16).forEach((other) => push(node, other, spacing));
    }
    const key = column * 65536 + row;
    if (!cells.has(key)) cells.set(key, []);
    cells.get(key).push(node);
  }
}

function push(node, other, spacing) {
  const distance = Math.hypot(node.x - other.x, node.y - other.y);
  if (distance >= spacing) return;
  const angle = distance ? Math.atan2(node.y - other.y, node.x - other.x) : scatter(node.name);
  for (const [each, pusher, sign] of [[node, other, 1], [other, node, -1]]) {
    // A crowd of edge nodes gives way to the few others.
    if (each.kind === "server" || (each.kind !== "edge" && pusher.kind === "edge")) continue;
    each.x += (sign * (spacing - distance) * Math.cos(angle)) / 2;
    each.y += (sign * (spacing - distance) * Math.sin(angle)) / 2;
  }
}
