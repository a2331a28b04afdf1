/* Short-time spectra of the microphone, the filter's residual and the reference; the cues that a
 * network reads from them; and the residual put together again under that network's gains. */
#include <stdlib.h>

#include "fft.h"

#define FLOOR_POWER 300.0f /* about that of rounding to 16 bits */
#define SMOOTHING 0.3f     /* of the coherences, in each block */
#define NOTCH_RADIUS 0.982 /* of SpeexDSP's DC filter, which its residual has been through */

enum { OVERLAP = ET_MASK_LATENCY, OFFSET_BLOCKS = 200 };
enum { RESIDUAL_LEVEL, OVER_ECHO, REMOVED, PLAYED_LEVEL, LIKE_ECHO, LIKE_PLAYED };

/* How much a signal and the residual have in common, bin by bin. */
typedef struct {
    spectrum cross;
    float power[BINS];
} coherence;

struct et_masker {
    fft_tables fft;
    spectrum notch, window; /* the window is packed like the samples */
    uint8_t band_of[BINS];
    float heard[FFT_SIZE], residual[FFT_SIZE], played[FFT_SIZE], overlap[OVERLAP];
    float offset;  /* the microphone's DC, which is put back lest there be a step at each playback */
    spectrum left; /* of the residual */
    int blocks;
    float left_power[BINS];
    coherence with_echo, with_played;
};

static float window_at(int i) {
    int from_edge = i < FFT_SIZE / 2 ? i : FFT_SIZE - 1 - i;
    return from_edge < OVERLAP ? sin(PI / 2 * (from_edge + 0.5) / OVERLAP) : 1;
}

/* Bands are 1, 2, 4 and then 8 bins wide, changing at 1, 2 and 4 kHz. */
static int band_at(int bin) {
    return bin < 32 ? bin : bin < 64 ? 16 + bin / 2 : bin < 128 ? 32 + bin / 4 : 48 + bin / 8;
}

static void set_notch(spectrum *notch, int bin) {
    double r = NOTCH_RADIUS, last = r * r + 0.7 * (1 - r) * (1 - r), w = PI * bin / BINS;
    double re = (1 + last) * cos(w) - 2 * r, im = (1 - last) * sin(w);
    double scale = r * (2 * cos(w) - 2) / (re * re + im * im);
    notch->re[bin] = scale * re, notch->im[bin] = -scale * im;
}

et_masker *et_masker_new(void) {
    et_masker *masker = calloc(1, sizeof *masker);
    if (!masker) return NULL;
    fft_init(&masker->fft);
    for (int i = 0; i < BINS; i++) {
        masker->window.re[i] = window_at(2 * i), masker->window.im[i] = window_at(2 * i + 1);
        masker->band_of[i] = band_at(i);
        set_notch(&masker->notch, i);
    }
    return masker;
}

void et_masker_free(et_masker *masker) { free(masker); }

static void take_block(float *restrict history, const char *restrict block) {
    float *latest = slide(history, FFT_SIZE, ET_BLOCK);
    for (int i = 0; i < ET_BLOCK; i++) latest[i] = sample_at(block, i);
}

static void follow_offset(et_masker *masker) {
    vec sums = {0};
    for (int i = OVERLAP; i < FFT_SIZE; i += LANES) sums += load(masker->heard + i);
    float mean = 0;
    for (int i = 0; i < LANES; i++) mean += lane(sums, i) / ET_BLOCK;
    masker->blocks += masker->blocks < OFFSET_BLOCKS;
    masker->offset += (mean - masker->offset) / masker->blocks;
}

static void transform(const et_masker *masker, const float *samples, float offset, spectrum *out) {
    spectrum packed;
    for (int i = 0; i < BINS; i++) {
        packed.re[i] = (samples[2 * i] - offset) * masker->window.re[i];
        packed.im[i] = (samples[2 * i + 1] - offset) * masker->window.im[i];
    }
    real_fft(&masker->fft, &packed, out);
}

static void sum_bands(const float *restrict bins, float *restrict bands) {
    memcpy(bands, bins, 32 * sizeof *bins);
    UNROLL for (int width = 2, first = 32; width <= 8; width *= 2, first += 16) {
        for (int band = 0; band < 16; band++) {
            float sum = 0;
            for (int i = 0; i < width; i++) sum += bins[(16 + band) * width + i];
            bands[first + band] = sum;
        }
    }
}

/* In tens of decibels. */
static void measure_levels(const spectrum *x, float *levels) {
    float power[BINS];
    for (int i = 0; i < BINS; i++)
        power[i] = x->re[i] * x->re[i] + x->im[i] * x->im[i] + FLOOR_POWER;
    sum_bands(power, levels);
    for (int band = 0; band < ET_MASK_BANDS; band++) levels[band] = decibels(levels[band]) / 10;
}

/* The share of each band of the residual that `x` has lately explained. */
static void cohere(const et_masker *masker, coherence *restrict with, const spectrum *restrict x,
                   float *restrict shares) {
    const spectrum *left = &masker->left;
    float explained[BINS], totals[ET_MASK_BANDS];
    for (int i = 0; i < BINS; i++) {
        /* The 1 keeps silence from decaying into denormal numbers, which are slow. */
        float re = left->re[i] * x->re[i] + left->im[i] * x->im[i] + 1;
        float im = left->im[i] * x->re[i] - left->re[i] * x->im[i] + 1;
        float power = x->re[i] * x->re[i] + x->im[i] * x->im[i] + FLOOR_POWER;
        re = with->cross.re[i] += SMOOTHING * (re - with->cross.re[i]);
        im = with->cross.im[i] += SMOOTHING * (im - with->cross.im[i]);
        power = with->power[i] += SMOOTHING * (power - with->power[i]);
        explained[i] = (re * re + im * im) / power;
    }
    sum_bands(explained, shares);
    sum_bands(masker->left_power, totals);
    for (int band = 0; band < ET_MASK_BANDS; band++) shares[band] /= totals[band];
}

void et_masker_analyse(et_masker *masker, const char *heard_block, const char *residual_block,
                       const float *played_block, float *cues) {
    spectrum heard, played, echo, *left = &masker->left;
    take_block(masker->heard, heard_block);
    take_block(masker->residual, residual_block);
    memcpy(slide(masker->played, FFT_SIZE, ET_BLOCK), played_block, ET_BLOCK * sizeof(float));
    follow_offset(masker);
    transform(masker, masker->heard, masker->offset, &heard);
    transform(masker, masker->residual, 0, left);
    transform(masker, masker->played, 0, &played);
    twiddle(&heard, &masker->notch);
    for (int i = 0; i < BINS; i++) {
        float power = left->re[i] * left->re[i] + left->im[i] * left->im[i] + FLOOR_POWER;
        masker->left_power[i] += SMOOTHING * (power - masker->left_power[i]);
        echo.re[i] = heard.re[i] - left->re[i], echo.im[i] = heard.im[i] - left->im[i];
    }

    float (*rows)[ET_MASK_BANDS] = (void *)cues;
    measure_levels(left, rows[RESIDUAL_LEVEL]);
    measure_levels(&echo, rows[OVER_ECHO]);
    measure_levels(&heard, rows[REMOVED]);
    measure_levels(&played, rows[PLAYED_LEVEL]);
    cohere(masker, &masker->with_echo, &echo, rows[LIKE_ECHO]);
    cohere(masker, &masker->with_played, &played, rows[LIKE_PLAYED]);
    for (int band = 0; band < ET_MASK_BANDS; band++) {
        rows[OVER_ECHO][band] = rows[RESIDUAL_LEVEL][band] - rows[OVER_ECHO][band];
        rows[REMOVED][band] -= rows[RESIDUAL_LEVEL][band];
    }
}

void et_masker_apply(et_masker *masker, const float *gains, char *masked) {
    spectrum kept, packed;
    float samples[FFT_SIZE];
    for (int i = 0; i < BINS; i++) {
        float gain = gains[masker->band_of[i]] / (2 * FFT_SIZE);
        kept.re[i] = gain * masker->left.re[i], kept.im[i] = gain * masker->left.im[i];
    }
    inverse_real_fft(&masker->fft, &kept, &packed);
    for (int i = 0; i < BINS; i++) {
        samples[2 * i] = packed.re[i] * masker->window.re[i];
        samples[2 * i + 1] = packed.im[i] * masker->window.im[i];
    }
    for (int i = 0; i < OVERLAP; i++) samples[i] += masker->overlap[i];
    memcpy(masker->overlap, samples + ET_BLOCK, sizeof masker->overlap);
    for (int i = 0; i < ET_BLOCK; i++) set_sample(masked, i, samples[i] + masker->offset);
}
