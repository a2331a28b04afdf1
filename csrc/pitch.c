/* Normalised cross-correlation of the band below 1.2 kHz, over the last 30 ms.
 *
 * Each hop is correlated once and its sums are kept, so a frame costs a third of its window. The
 * peaks are candidates, and the one at the end of the best path so far wins: Viterbi without the
 * look back, which would need the future. */
#include "pitch.h"

#define CUTOFF_HZ 1200
#define OCTAVE_COST 0.06f   /* a period's multiples correlate as well as it does */
#define JUMP_COST 0.25f     /* for each octave between two frames */
#define VOICING_ON 0.72f    /* the periodicity that starts a voiced stretch */
#define VOICING_OFF 0.6f    /* and that ends it */
#define QUIET_RATIO 1e-3f   /* hum and echoes lie this far below the voice */
#define LOUDEST_DECAY 0.99f /* 4 dB a second */
#define TINY_ENERGY 1e-12f

void et_pitch_init(pitch_tracker *tracker) {
    memset(tracker, 0, sizeof *tracker);
    for (int i = 0; i < TAPS; i++) {
        double time = i - (TAPS - 1) / 2.0;
        tracker->taps[i] = hann(i, TAPS) * sin(2 * PI * CUTOFF_HZ / ET_RATE * time) / (PI * time);
    }
    for (int i = 0; i < LAGS; i++) tracker->octaves[i] = log2(LONGEST_LAG - i);
}

/* Here and below, a GROUP of vectors is summed side by side to hide the latency of an addition. */
static void decimate(const float *taps, const float *hop, float *low) {
    enum { GROUP = 4, PAIRS = LOW_HOP + TAPS / 2 };
    float even[PAIRS], odd[PAIRS];
    for (int i = 0; i < PAIRS; i++) even[i] = hop[2 * i - TAPS], odd[i] = hop[2 * i + 1 - TAPS];
    for (int i = 0; i < LOW_HOP; i += GROUP * LANES) {
        vec sums[GROUP] = {0};
        UNROLL for (int tap = 0; tap < TAPS / 2; tap++) {
            UNROLL for (int g = 0; g < GROUP; g++) {
                int first = i + g * LANES + 1, last = first + TAPS / 2 - 1; /* symmetric taps */
                sums[g] += taps[2 * tap] * (load(even + first + tap) + load(odd + last - tap));
            }
        }
        UNROLL for (int g = 0; g < GROUP; g++) store(low + i + g * LANES, sums[g]);
    }
}

/* The band is narrow enough for every second sample to say it all. */
static void correlate(const float *low, float *product) {
    enum { GROUP = 8 };
    for (int i = 0; i < LAGS; i += GROUP * LANES) {
        vec sums[GROUP] = {0};
        for (int n = 1; n < LOW_HOP; n += 2) {
            UNROLL for (int g = 0; g < GROUP; g++) {
                sums[g] += low[LONGEST_LAG + n] * load(low + n + i + g * LANES);
            }
        }
        UNROLL for (int g = 0; g < GROUP; g++) store(product + i + g * LANES, sums[g]);
    }
}

/* The energy of those same samples at every lag, from partial sums that the lags share.
 * A running sum would be cheaper, but its rounding swamps a quiet sound after a loud one. */
static void measure_energy(const float *restrict low, float *restrict energy) {
    enum { PART = 10, PARTS = LONGEST_LAG + 1 + LOW_HOP - PART };
    float parts[PARTS];
    for (int i = 0; i < PARTS; i++) {
        parts[i] = 0;
        UNROLL for (int n = 1; n < PART; n += 2) parts[i] += low[i + n] * low[i + n];
    }
    for (int i = 0; i <= LONGEST_LAG; i++) {
        energy[i] = 0;
        UNROLL for (int n = 0; n < LOW_HOP; n += PART) energy[i] += parts[i + n];
    }
}

/* Fills in the correlation at each lag, from -1 to 1, and returns the energy of the window. */
static float normalise(const hop_sums *hops, float *restrict correlation) {
    float energy = TINY_ENERGY;
    for (int h = 0; h < PITCH_HOPS; h++) energy += hops[h].energy[LONGEST_LAG];
    for (int i = 0; i < LAGS; i++) {
        float product = 0, lagged_energy = TINY_ENERGY;
        for (int h = 0; h < PITCH_HOPS; h++) {
            product += hops[h].product[i];
            lagged_energy += hops[h].energy[i];
        }
        correlation[i] = product / sqrtf(energy * lagged_energy);
    }
    return energy;
}

/* The peaks that come near the highest, shortest lag first, each refined with a parabola. */
static int find_candidates(const float *correlation, const float *octaves, candidate *found) {
    int is_peak[LAGS], peaks[LAGS], peak_count = 0, count = 0;
    for (int i = 1; i < LAGS - 1; i++)
        is_peak[i] = (correlation[i] > correlation[i - 1]) & (correlation[i] >= correlation[i + 1]);
    UNROLL for (int i = LAGS - 2; i > 0; i--) { /* a branch would often be mispredicted */
        peaks[peak_count] = i;
        peak_count += is_peak[i];
    }
    float highest = 0;
    for (int p = 0; p < peak_count; p++) highest = larger(highest, correlation[peaks[p]]);
    for (int p = 0; p < peak_count && count < MAX_CANDIDATES; p++) {
        int i = peaks[p];
        if (correlation[i] <= 0.6f * highest) continue;
        float rise = correlation[i] - correlation[i - 1],
              fall = correlation[i] - correlation[i + 1];
        float shift = 0.5f * (rise - fall) / (rise + fall);
        found[count++] = (candidate){
            .lag = LONGEST_LAG - i - shift,
            .octave = octaves[i],
            .periodicity = smaller(1, correlation[i] + 0.25f * (rise - fall) * shift),
        };
    }
    return count;
}

/* Extends the paths to the new candidates, and returns the best one. */
static candidate follow(pitch_tracker *tracker, candidate *found, int count) {
    candidate best = {.score = -INFINITY};
    for (int c = 0; c < count; c++) {
        float path = -JUMP_COST; /* no jump costs more than an octave */
        for (int p = 0; p < tracker->candidate_count; p++) {
            const candidate *previous = &tracker->candidates[p];
            path = larger(path,
                          previous->score - JUMP_COST * fabsf(found[c].octave - previous->octave));
        }
        found[c].score = path + found[c].periodicity - OCTAVE_COST * found[c].octave;
        if (found[c].score > best.score) best = found[c];
    }
    for (int c = 0; c < count; c++) {
        tracker->candidates[c] = found[c];
        tracker->candidates[c].score -= best.score;
    }
    tracker->candidate_count = count;
    return best;
}

void et_pitch_track(pitch_tracker *tracker, const float *hop, float *frame) {
    decimate(tracker->taps, hop, slide(tracker->low, LONGEST_LAG + LOW_HOP, LOW_HOP));
    correlate(tracker->low, tracker->hops[tracker->oldest_hop].product);
    measure_energy(tracker->low, tracker->hops[tracker->oldest_hop].energy);
    tracker->oldest_hop = (tracker->oldest_hop + 1) % PITCH_HOPS;

    float correlation[LAGS];
    float energy = normalise(tracker->hops, correlation);
    candidate found[MAX_CANDIDATES];
    candidate best = follow(tracker, found, find_candidates(correlation, tracker->octaves, found));

    float voice_energy = best.periodicity > VOICING_OFF ? energy : TINY_ENERGY; /* not a bang's */
    tracker->loudest = larger(voice_energy, LOUDEST_DECAY * tracker->loudest);
    tracker->voiced = best.periodicity > (tracker->voiced ? VOICING_OFF : VOICING_ON) &&
                      energy > QUIET_RATIO * tracker->loudest;
    if (!tracker->voiced) tracker->candidate_count = 0; /* a path through noise says nothing */
    frame[ET_F0] = tracker->voiced ? LOW_RATE / best.lag : 0;
    frame[ET_VOICING] = best.periodicity;
}
