#include "dsp.h"

#define POLE 0.99f

void et_remove_dc(dc_filter *filter, const char *hop, float *out) {
    int16_t samples[ET_HOP];
    float input[1 + ET_HOP];
    memcpy(samples, hop, sizeof samples);
    for (int i = 0; i < ET_HOP; i++) input[1 + i] = samples[i] / FULL_SCALE;
    /* As if the first sample had always been there, so that an offset makes no click. */
    input[0] = filter->started ? filter->input : input[1];

    float output = filter->output;
    for (int i = 0; i < ET_HOP; i++) out[i] = output = POLE * output + (input[i + 1] - input[i]);

    /* Left to decay in digital silence, the output would reach the slow denormal floats. */
    *filter = (dc_filter){true, input[ET_HOP], fabsf(output) < 1e-8f ? 0 : output};
}
