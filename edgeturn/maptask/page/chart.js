// The scrolling chart of pitch, intensity, waits and restores.

const FRAME_S = 0.01;
const KEPT_FRAMES = 2000;
const PIXELS_PER_S = 75;
const AHEAD_S = 1.5; // room for a deadline that is still to come
const PITCH_HZ = [60, 450];
const INTENSITY_DB = [-70, -5];
const LANES = { pitch: [0.04, 0.36], intensity: [0.38, 0.66], wait: [0.7, 1] }; // top and bottom

/**
 * @typedef {object} Pause
 * @property {number} start_s
 * @property {number} deadline_s
 * @property {number} probability
 * @property {number} [broken_s] when the user went on
 * @property {boolean} [answered]
 * @property {boolean} [restored]
 */

export class Chart {
  /** @type {{t: number, hz: number, db: number}[]} */
  #frames = [];
  /** @type {Pause[]} */
  #pauses = [];
  #t = 0;
  #isDue = false;
  #canvas;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  clear() {
    this.#frames = [];
    this.#pauses = [];
    this.#t = 0;
  }

  /** @param {Live} live */
  advance({ t, pitch_hz, intensity_db, phase }) {
    this.#t = t;
    for (const [at, hz] of pitch_hz.entries()) {
      this.#frames.push({ t: t - (pitch_hz.length - at) * FRAME_S, hz, db: intensity_db[at] });
    }
    this.#frames.splice(0, this.#frames.length - KEPT_FRAMES);
    const pause = this.#pauses.at(-1);
    if (pause && phase === "speaking") pause.broken_s ??= t;
    if (!this.#isDue) requestAnimationFrame(() => this.#draw());
    this.#isDue = true;
  }

  /** @param {TurnEvent} event */
  note(event) {
    if (event.event_type === "pause" && !event.noise) {
      // After a restore the same pause is judged again, and the later verdict counts.
      this.#pauses = this.#pauses.filter((pause) => pause.start_s !== event.end).slice(-40);
      this.#pauses.push({ start_s: event.end, deadline_s: event.end + event.wait, probability: event.probability });
    } else if (event.event_type === "respond") {
      Object.assign(this.#pauses.at(-1) ?? {}, { answered: true });
    } else if (event.event_type === "restore") {
      Object.assign(this.#pauses.findLast((pause) => pause.answered) ?? {}, { restored: true });
    }
  }

  #draw() {
    this.#isDue = false;
    const canvas = this.#canvas;
    const { clientWidth: width, clientHeight: height } = canvas;
    const pen = canvas.getContext("2d");
    if (!width || !pen) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    const style = getComputedStyle(canvas);
    const scale = Math.min(PIXELS_PER_S, width / 7);
    /** @type {Sheet} */
    const sheet = {
      pen,
      use: (colour, alpha = 1) => {
        pen.fillStyle = style.getPropertyValue(`--${colour}`);
        pen.globalAlpha = alpha;
      },
      x: (t) => width - (this.#t + AHEAD_S - t) * scale,
      y: (lane, share) => {
        const [top, bottom] = LANES[lane];
        return height * (bottom - (bottom - top) * Math.max(0, Math.min(share, 1)));
      },
    };
    this.#drawVoice(sheet);
    for (const pause of this.#pauses) this.#drawPause(sheet, pause);
    sheet.use("line");
    pen.fillRect(sheet.x(this.#t), 0, 1, height);
    for (const lane of /** @type {Lane[]} */ (Object.keys(LANES))) {
      sheet.use("line");
      pen.fillRect(0, sheet.y(lane, 0) - 1, width, 1);
      sheet.use("grey");
      pen.fillText(lane, width - pen.measureText(lane).width, sheet.y(lane, 1) + 10);
    }
  }

  /** @param {Sheet} sheet */
  #drawVoice({ pen, use, x, y }) {
    const frames = this.#frames.filter((frame) => x(frame.t) > -2);
    if (!frames.length) return;
    use("purple");
    for (const { t, hz } of frames) {
      const share = Math.log(hz / PITCH_HZ[0]) / Math.log(PITCH_HZ[1] / PITCH_HZ[0]);
      if (hz) pen.fillRect(x(t) - 1, y("pitch", share) - 1, 2.5, 2.5);
    }
    use("blue", 0.6);
    pen.moveTo(x(frames[0].t), y("intensity", 0));
    for (const { t, db } of frames) {
      pen.lineTo(x(t), y("intensity", (db - INTENSITY_DB[0]) / (INTENSITY_DB[1] - INTENSITY_DB[0])));
    }
    pen.lineTo(x(this.#t), y("intensity", 0));
    pen.fill();
  }

  /**
   * A pale bar up to the deadline, filled as far as the silence has lasted.
   * @param {Sheet} sheet
   * @param {Pause} pause
   */
  #drawPause({ pen, use, x, y }, { start_s, deadline_s, probability, broken_s, answered, restored }) {
    const colour = restored ? "red" : answered ? "green" : "amber";
    const [left, top] = [x(start_s), y("wait", 0.5) - 5];
    use(colour, 0.2);
    pen.fillRect(left, top, x(deadline_s) - left, 10);
    use(colour);
    pen.fillRect(left, top, x(Math.min(deadline_s, broken_s ?? this.#t)) - left, 10);
    pen.fillText(`${Math.round(100 * probability)}%`, left, top - 5);
    pen.fillText(restored ? "restored" : answered ? "respond" : "hold", left, top + 24);
  }
}

/** @typedef {keyof typeof LANES} Lane */

/**
 * @typedef {object} Sheet
 * @property {CanvasRenderingContext2D} pen
 * @property {(colour: string, alpha?: number) => void} use
 * @property {(t: number) => number} x
 * @property {(lane: Lane, share: number) => number} y
 */
