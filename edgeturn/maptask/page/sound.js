// The microphone and the loudspeaker, on one audio clock.

const VOICE_RATE = 16000;

/** @type {Record<string, string>} */
const REFUSALS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the address bar, then start again.",
  NotFoundError: "No microphone was found. Connect one, then start again.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

export class Sound {
  #context = new AudioContext();
  /** @type {MediaStreamTrack | undefined} */
  #track;
  /** @type {(() => void) | undefined} */
  #cutShort;

  /**
   * Resolves with a port that gives the microphone's samples.
   * @param {boolean} echoCancellation
   */
  async openMicrophone(echoCancellation) {
    // edgeturn levels the sound itself, and should hear the noise that a device would.
    const audio = { echoCancellation, noiseSuppression: false, autoGainControl: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
      throw new Error(REFUSALS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    });
    const [track] = stream.getAudioTracks();
    this.#track = track;
    await this.#context.audioWorklet.addModule("page/capture.js");
    const capture = new AudioWorkletNode(this.#context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
    });
    this.#context.createMediaStreamSource(stream).connect(capture).connect(this.#context.destination);
    return { port: capture.port, track, rate: this.#context.sampleRate };
  }

  /**
   * @param {string} base64 of 16-bit samples
   * @param {(whole: boolean) => void} onEnd
   */
  play(base64, onEnd) {
    this.hush();
    const samples = new Int16Array(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: VOICE_RATE });
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    /** @param {boolean} whole */
    const end = (whole) => {
      source.onended = null;
      source.stop();
      this.#cutShort = undefined;
      onEnd(whole);
    };
    source.onended = () => end(true);
    this.#cutShort = () => end(false);
    source.connect(this.#context.destination);
    source.start();
  }

  hush() {
    this.#cutShort?.();
  }

  close() {
    this.#track?.stop();
    if (this.#context.state !== "closed") this.#context.close().catch(() => {});
  }
}
