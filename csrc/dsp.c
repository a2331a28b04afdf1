#include "dsp.h"

#define POLE 0.99f

void et_remove_dc(dc_filter *filter, const char *hop, float *out) {
    int16_t samples[ET_HOP];
    float input[1 + ET_HOP];
    memcpy(samples, hop, sizeof samples);
    for (int i = 0; i < ET_HOP; i++) input[1 + i] = samples[i] / FULL_SCALE;
    /* As if the first sample had always been there, so that an offset makes no click. */
    input[0] = filter->started ? filter->input : input[1];

    float steps[ET_HOP];
    for (int i = 0; i < ET_HOP; i++) steps[i] = input[i + 1] - input[i];

    /* output = POLE * output + step, taken a whole vector at a time through its impulse response */
    static const float padded[] = {
        0, 0, 0, 1, POLE, POLE * POLE, POLE * POLE * POLE, POLE * POLE * POLE * POLE};
    const float *response = padded + 3;
    float output = filter->output;
    for (int i = 0; i < ET_HOP; i += LANES) {
        vec outputs = steps[i] * load(response);
        for (int k = 1; k < LANES; k++) outputs += steps[i + k] * load(response - k);
        outputs += output * load(response + 1);
        store(out + i, outputs);
        output = lane(outputs, LANES - 1);
    }

    /* Left to decay in digital silence, the output would reach the slow denormal floats. */
    *filter = (dc_filter){true, input[ET_HOP], fabsf(output) < 1e-8f ? 0 : output};
}
