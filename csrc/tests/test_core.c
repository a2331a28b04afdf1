/* What only C can show: memory safety, races, and the same answers on every architecture. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "dsp.h"

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)
#define RUN(test) (test(), puts("ok " #test))

enum { FRAMES = 50, SAMPLES = FRAMES * ET_HOP, STREAM = 200000 };

static int16_t audio[SAMPLES];
static float frames[FRAMES][ET_COLUMNS];
static const float *const last = frames[FRAMES - 1];

static void make_tone(double hz, double amplitude) {
    for (int i = 0; i < SAMPLES; i++) audio[i] = lrint(amplitude * sin(2 * PI * hz * i / ET_RATE));
}

static void make_noise(void) {
    for (int i = 0; i < SAMPLES; i++) audio[i] = rand() % 65536 - 32768;
}

static void analyse(void) {
    et_frontend *frontend = et_frontend_new(true);
    CHECK(et_frontend_process(frontend, (char *)audio, SAMPLES, frames[0]) == 0);
    et_frontend_free(frontend);
}

static void tones_give_their_pitch_and_level(void) {
    for (double hz = 60; hz <= 600; hz += 36) {
        make_tone(hz, 3277);
        analyse();
        CHECK(fabs(last[ET_F0] / hz - 1) < 0.005);
        CHECK(last[ET_VOICING] > 0.98);
        CHECK(fabs(last[ET_INTENSITY] + 23) < 1);
    }
}

static void mel_bands_add_up_to_the_power_of_a_tone(void) {
    for (double hz = 300; hz < 7000; hz += 331) {
        make_tone(hz, 3277);
        analyse();
        double power = 0;
        int loudest = 0;
        for (int band = 0; band < ET_BANDS; band++) {
            power += pow(10, last[ET_MEL + band] / 10);
            if (last[ET_MEL + band] > last[ET_MEL + loudest]) loudest = band;
        }
        CHECK(fabs(10 * log10(power) + 23) < 0.1);
        CHECK(fabs(loudest + 1 - 41 * log((700 + hz) / 760) / log(8300 / 760.0)) < 0.6);
    }
}

static void cuts_and_odd_addresses_change_nothing(void) {
    static char unaligned[1 + sizeof audio];
    static float pieced[FRAMES][ET_COLUMNS];
    make_noise();
    analyse();
    memcpy(unaligned + 1, audio, sizeof audio);
    et_frontend *frontend = et_frontend_new(true);
    for (size_t at = 0, count; at < SAMPLES; at += count) {
        count = smaller(rand() % 400, SAMPLES - at);
        size_t waiting =
            et_frontend_process(frontend, unaligned + 1 + 2 * at, count, pieced[at / ET_HOP]);
        CHECK(waiting == (at + count) % ET_HOP);
    }
    et_frontend_free(frontend);
    CHECK(memcmp(pieced, frames, sizeof frames) == 0);
}

static void extreme_signals_stay_in_range(void) {
    for (int period = 1; period < SAMPLES; period *= 3) {
        for (int i = 0; i < SAMPLES; i++) audio[i] = i / period % 2 ? INT16_MAX : INT16_MIN;
        analyse();
        for (const float *frame = frames[0]; frame != (const float *)(frames + FRAMES); frame += ET_COLUMNS) {
            CHECK(frame[ET_F0] == 0 || (frame[ET_F0] > 55 && frame[ET_F0] < 700));
            CHECK(frame[ET_VOICING] >= 0 && frame[ET_VOICING] <= 1);
            for (int c = ET_INTENSITY; c < ET_COLUMNS; c++) CHECK(frame[c] > -121 && frame[c] < 7);
        }
    }
}

static void the_leveller_amplifies_and_saturates(void) {
    int16_t levelled[ET_BLOCK];
    et_leveller *leveller = et_leveller_new();
    make_tone(1000, 33);
    CHECK(fabs(et_leveller_process(leveller, (char *)audio, (char *)levelled) + 63) < 0.2);
    CHECK(abs(levelled[ET_BLOCK - 12] - 3300) < 100);
    make_tone(1000, INT16_MAX);
    et_leveller_process(leveller, (char *)audio, (char *)levelled);
    CHECK(levelled[4] == INT16_MAX && levelled[12] == INT16_MIN);
    et_leveller_free(leveller);
}

static void a_full_ring_counts_what_it_drops(void) {
    CHECK(!et_ring_new(0) && !et_ring_new(SIZE_MAX));
    et_ring *ring = et_ring_new(100);
    CHECK(et_ring_write(ring, (char *)audio, 130) == 100);
    CHECK(et_ring_read(ring, (char *)audio, 40) == 40);
    CHECK(et_ring_write(ring, (char *)audio, 45) == 40);
    et_ring_counts counts = et_ring_count(ring);
    CHECK(counts.available == 100 && counts.written == 140);
    CHECK(counts.overflows == 2 && counts.dropped == 35);
    et_ring_free(ring);
}

static void *write_a_count(void *ring) {
    uint16_t chunk[333];
    for (size_t next = 0; next < STREAM;) {
        size_t count = 1 + next % 333;
        for (size_t i = 0; i < count; i++) chunk[i] = next + i;
        size_t taken = et_ring_write(ring, (char *)chunk, count);
        if (!taken) sched_yield();
        next += taken;
    }
    return NULL;
}

static void two_threads_pass_every_sample_in_order(void) {
    et_ring *ring = et_ring_new(4099);
    pthread_t writer;
    CHECK(pthread_create(&writer, NULL, write_a_count, ring) == 0);
    uint16_t chunk[257];
    for (size_t next = 0; next < STREAM;) {
        size_t count = et_ring_read(ring, (char *)chunk, 257);
        for (size_t i = 0; i < count; i++) CHECK(chunk[i] == (uint16_t)next++);
        if (!count) sched_yield();
    }
    pthread_join(writer, NULL);
    et_ring_free(ring);
}

static void the_masker_gives_back_its_input(void) {
    enum { BLOCKS = 20 };
    static int16_t tone[BLOCKS * ET_BLOCK], out[BLOCKS * ET_BLOCK];
    float taps[2 * ET_DELAY_REACH + 1] = {[ET_DELAY_REACH] = 1}, played[ET_BLOCK];
    float cues[ET_MASK_CUES * ET_MASK_BANDS], gains[ET_MASK_BANDS];
    for (int i = 0; i < BLOCKS * ET_BLOCK; i++) tone[i] = 32000 * sin(2 * PI * i / 16);
    for (int i = 0; i < ET_MASK_BANDS; i++) gains[i] = 1;
    et_masker *masker = et_masker_new();
    for (int at = 0; at < BLOCKS * ET_BLOCK; at += ET_BLOCK) {
        const char *block = (const char *)(tone + at);
        et_delay_block((const char *)tone, taps, played);
        et_masker_analyse(masker, block, block, played, cues);
        et_masker_apply(masker, gains, (char *)(out + at));
        for (int i = 0; i < ET_MASK_CUES * ET_MASK_BANDS; i++) CHECK(isfinite(cues[i]));
    }
    for (int i = 2 * ET_BLOCK; i < BLOCKS * ET_BLOCK; i++)
        CHECK(abs(out[i] - tone[i - ET_MASK_LATENCY]) <= 2);
    CHECK(played[4] == tone[4 + ET_DELAY_REACH]);
    CHECK(et_block_range((const char *)tone) == 64000);
    CHECK(et_scale_floats(played, 1e6f, 100, (char *)out) && out[4] == 100);
    et_masker_free(masker);
}

int main(void) {
    RUN(tones_give_their_pitch_and_level);
    RUN(mel_bands_add_up_to_the_power_of_a_tone);
    RUN(cuts_and_odd_addresses_change_nothing);
    RUN(extreme_signals_stay_in_range);
    RUN(the_leveller_amplifies_and_saturates);
    RUN(the_masker_gives_back_its_input);
    RUN(a_full_ring_counts_what_it_drops);
    RUN(two_threads_pass_every_sample_in_order);
}
