// An audio worklet that hands the microphone over in pieces of 20 ms, as 16-bit samples.

class Capture extends AudioWorkletProcessor {
  #piece = new Int16Array(Math.round(sampleRate / 50));
  #filled = 0;

  /** @param {Float32Array[][]} inputs */
  process(inputs) {
    for (const sample of inputs[0][0] ?? []) {
      this.#piece[this.#filled++] = Math.round(32767 * Math.max(-1, Math.min(sample, 1)));
      if (this.#filled === this.#piece.length) {
        this.port.postMessage(this.#piece);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
