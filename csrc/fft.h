/* The spectrum of 512 real samples.
 *
 * The even and odd samples go through one complex FFT of 256 points, laid out as a 16 x 16 square:
 * transform the columns, twiddle, transpose, and transform the columns again. Every lane then works
 * on a column of its own, so the butterflies need no shuffles. */
#pragma once

#include "dsp.h"

enum {
    FFT_SIZE = 512,
    BINS = FFT_SIZE / 2,
    SIDE = 16 /* the bins as a square */
};

typedef struct {
    float re[BINS], im[BINS];
} spectrum;

/* Constant after fft_init. */
typedef struct {
    spectrum square_twiddles, real_twiddles;
} fft_tables;

static inline void set_twiddle(spectrum *twiddles, int i, double turns) {
    twiddles->re[i] = cos(2 * PI * turns);
    twiddles->im[i] = -sin(2 * PI * turns);
}

static inline void fft_init(fft_tables *tables) {
    for (int i = 0; i < BINS; i++) {
        set_twiddle(&tables->square_twiddles, i, (double)(i / SIDE) * (i % SIDE) / BINS);
        set_twiddle(&tables->real_twiddles, i, (double)i / FFT_SIZE);
    }
}

static inline void transform_columns(spectrum *square) {
    static const int bit_reversed[SIDE] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    static const float cosine[] = {1, 0.92387953f,  0.70710678f,  0.38268343f,
                                   0, -0.38268343f, -0.70710678f, -0.92387953f};
    for (int column = 0; column < SIDE; column += LANES) {
        vec re[SIDE], im[SIDE];
        UNROLL for (int row = 0; row < SIDE; row++) {
            re[row] = load(square->re + bit_reversed[row] * SIDE + column);
            im[row] = load(square->im + bit_reversed[row] * SIDE + column);
        }
        /* Unrolled, the indices and the twiddles are constants. */
        UNROLL for (int stage = 0; stage < 4; stage++) {
            UNROLL for (int pair = 0; pair < SIDE / 2; pair++) {
                int span = 1 << stage, a = 2 * pair - pair % span, b = a + span;
                int angle = pair % span * (SIDE / 2 / span);
                float c = cosine[angle], s = cosine[angle < 4 ? 4 - angle : angle - 4];
                vec turned_re = angle == 0 ? re[b] : angle == 4 ? im[b] : c * re[b] + s * im[b];
                vec turned_im = angle == 0 ? im[b] : angle == 4 ? -re[b] : c * im[b] - s * re[b];
                re[b] = re[a] - turned_re, im[b] = im[a] - turned_im;
                re[a] += turned_re, im[a] += turned_im;
            }
        }
        UNROLL for (int row = 0; row < SIDE; row++) {
            store(square->re + row * SIDE + column, re[row]);
            store(square->im + row * SIDE + column, im[row]);
        }
    }
}

static inline void twiddle(spectrum *square, const spectrum *by) {
    for (int i = 0; i < BINS; i += LANES) {
        vec re = load(square->re + i), im = load(square->im + i);
        store(square->re + i, re * load(by->re + i) - im * load(by->im + i));
        store(square->im + i, re * load(by->im + i) + im * load(by->re + i));
    }
}

static inline void transpose(const float *restrict from, float *restrict to) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            to[column * SIDE + row] = from[row * SIDE + column];
}

/* Overwrites `square`. */
static inline void complex_fft(const fft_tables *tables, spectrum *square, spectrum *out) {
    transform_columns(square);
    twiddle(square, &tables->square_twiddles);
    transpose(square->re, out->re);
    transpose(square->im, out->im);
    transform_columns(out);
}

/* `packed` has the even samples in `re` and the odd ones in `im`, and is overwritten. Gives twice
 * the spectrum, without DC and the highest bin. */
static inline void real_fft(const fft_tables *tables, spectrum *packed, spectrum *restrict out) {
    const spectrum *turn = &tables->real_twiddles;
    spectrum z;
    complex_fft(tables, packed, &z);
    out->re[0] = out->im[0] = 0;
    for (int i = 1; i < BINS; i++) {
        float even_re = z.re[i] + z.re[BINS - i], even_im = z.im[i] - z.im[BINS - i];
        float odd_re = z.im[i] + z.im[BINS - i], odd_im = z.re[BINS - i] - z.re[i];
        out->re[i] = even_re + odd_re * turn->re[i] - odd_im * turn->im[i];
        out->im[i] = even_im + odd_re * turn->im[i] + odd_im * turn->re[i];
    }
}

/* Undoes real_fft, but for a factor of 2 * FFT_SIZE. */
static inline void inverse_real_fft(const fft_tables *tables, const spectrum *x, spectrum *packed) {
    const spectrum *turn = &tables->real_twiddles;
    spectrum conjugate;
    conjugate.re[0] = conjugate.im[0] = 0;
    for (int i = 1; i < BINS; i++) {
        float even_re = x->re[i] + x->re[BINS - i], even_im = x->im[i] - x->im[BINS - i];
        float rest_re = x->re[i] - x->re[BINS - i], rest_im = x->im[i] + x->im[BINS - i];
        conjugate.re[i] = even_re - rest_im * turn->re[i] + rest_re * turn->im[i];
        conjugate.im[i] = -even_im - rest_re * turn->re[i] - rest_im * turn->im[i];
    }
    complex_fft(tables, &conjugate, packed);
    for (int i = 0; i < BINS; i++) packed->im[i] = -packed->im[i];
}
