// Requests to the server. A failure becomes an error with a plain message.

export const NO_SERVER = "The connection to edgeturn is lost. Check that it is still running.";

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(NO_SERVER);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} path
 * @param {string} name of who is asking
 */
export async function get(path, name = "") {
  return (await request(`${path}?${new URLSearchParams({ name })}`)).json();
}

/**
 * @param {string} path
 * @param {string} name
 * @param {object} content
 */
export async function post(path, name, content) {
  const options = { method: "POST", body: JSON.stringify(content), keepalive: true };
  await request(`${path}?${new URLSearchParams({ name })}`, options);
}

/** @param {string} id */
export function dialoguePath(id) {
  return `dialogues/${encodeURIComponent(id)}`;
}

/**
 * Asks first. Resolves with whether it was deleted.
 * @param {string} id
 */
export async function deleteDialogue(id) {
  if (!confirm("Delete this recording for good, with its labels and judgements?")) return false;
  await request(dialoguePath(id), { method: "DELETE" });
  return true;
}

/** Plays the server's sounds through one audio element. */
export class Player {
  #latest = 0;

  /**
   * @param {HTMLAudioElement} audio
   * @param {AbortSignal} signal
   */
  constructor(audio, signal) {
    this.audio = audio;
    signal.addEventListener("abort", () => this.stop());
  }

  /**
   * Resolves with false if a later call has overtaken it.
   * @param {string} path
   */
  async load(path) {
    this.stop();
    const own = this.#latest;
    const sound = await (await request(path)).blob();
    if (own === this.#latest) this.audio.src = URL.createObjectURL(sound);
    return own === this.#latest;
  }

  /** @param {string} [path] without one, it goes on with what is loaded */
  async play(path) {
    if (path && !(await this.load(path))) return;
    await this.audio.play().catch((error) => {
      if (error.name !== "AbortError") throw error; // that one only says that it was stopped
    });
  }

  stop() {
    this.#latest++;
    const { src } = this.audio;
    this.audio.removeAttribute("src");
    this.audio.load(); // which lets go of the old sound
    URL.revokeObjectURL(src);
  }
}
