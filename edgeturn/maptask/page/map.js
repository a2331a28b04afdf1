// Draws a map, and follows the pointer or the arrow keys along its route.

const WIDTH = 1000;
const HEIGHT = 640;
const ICON = 76;

/** @type {Record<string, number>} Points of the route for each key. */
const STEPS = { ArrowRight: 4, ArrowUp: 4, ArrowLeft: -4, ArrowDown: -4, PageUp: 30, PageDown: -30 };

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {RouteMap["landmarks"][number]} landmark */
function drawLandmark({ name, icon, x, y }) {
  const transform = `translate(${-ICON / 2} ${-ICON / 2 - 8}) scale(${ICON / 64})`;
  const picture = shape("use", { href: `page/icons.svg#${icon}`, transform });
  return shape("g", { transform: `translate(${x} ${y})` }, picture, shape("text", { y: ICON / 2 + 10 }, name));
}

export class MapView {
  #route;
  #walked = shape("polyline", { class: "walked" });
  #marker = shape("circle", { class: "marker", r: 13 });
  #shown = -1;
  /** @type {number | null} Where the keys have put it, which the server may not know yet. */
  #keyed = null;

  /**
   * @param {RouteMap} map
   * @param {(x: number, y: number) => void} onPoint
   */
  constructor(map, onPoint) {
    this.#route = map.route;
    const [cx, cy] = map.route[map.route.length - 1];
    const names = map.landmarks.map((landmark) => landmark.name).join(", ");
    this.svg = shape(
      "svg",
      { class: "map", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, tabindex: 0, role: "slider" },
      ...map.terrain.map(({ kind, outline }) => shape("path", { class: kind, d: outline })),
      shape("polyline", { class: "route", points: map.route.join(" ") }),
      ...map.landmarks.map(drawLandmark),
      shape("circle", { class: "goal", cx, cy, r: 10 }),
      this.#walked,
      this.#marker,
    );
    this.svg.ariaLabel = `Your place on the route. The map has: ${names}`;
    this.svg.onpointerdown = this.svg.onpointermove = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM()?.inverse());
      if (x < 0 || x > WIDTH || y < 0 || y > HEIGHT) return;
      this.#keyed = null;
      onPoint(x, y);
    };
    this.svg.onkeydown = (event) => {
      if (!(event.key in STEPS) || event.altKey) return;
      event.preventDefault();
      const place = (this.#keyed ?? this.#shown) + STEPS[event.key];
      this.#keyed = Math.max(0, Math.min(place, this.#route.length - 1));
      onPoint(...this.#route[this.#keyed]);
    };
    this.reset();
  }

  reset() {
    this.#keyed = null;
    this.show(0);
  }

  /** @param {number} progress from 0 to 1 */
  show(progress) {
    const place = Math.round(progress * (this.#route.length - 1));
    if (place === this.#shown) return;
    this.#shown = place;
    this.#walked.setAttribute("points", this.#route.slice(0, place + 1).join(" "));
    this.#marker.setAttribute("transform", `translate(${this.#route[place]})`);
    this.svg.ariaValueNow = String(Math.round(100 * progress));
  }
}
