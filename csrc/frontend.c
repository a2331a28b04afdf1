/* Gathers samples into hops, so that no result depends on how the audio was cut. */
#include <stdlib.h>

#include "mel.h"
#include "pitch.h"

struct et_frontend {
    int16_t hop[ET_HOP];
    size_t waiting; /* samples in `hop` */
    dc_filter dc;
    float window[WINDOW];
    pitch_tracker pitch;
    bool spectrum;
    mel_tables mel;
};

et_frontend *et_frontend_new(bool spectrum) {
    et_frontend *frontend = malloc(sizeof *frontend);
    if (!frontend) return NULL;
    frontend->spectrum = spectrum;
    et_mel_init(&frontend->mel);
    et_frontend_reset(frontend);
    return frontend;
}

void et_frontend_free(et_frontend *frontend) { free(frontend); }

void et_frontend_reset(et_frontend *frontend) {
    frontend->waiting = 0;
    frontend->dc = (dc_filter){0};
    memset(frontend->window, 0, sizeof frontend->window);
    et_pitch_init(&frontend->pitch);
}

static void analyse_hop(et_frontend *frontend, float *frame) {
    float *window = frontend->window, *hop = slide(window, WINDOW, ET_HOP);
    et_remove_dc(&frontend->dc, (const char *)frontend->hop, hop);
    et_pitch_track(&frontend->pitch, hop, frame);
    frame[ET_INTENSITY] = level_db(dot(window, window, WINDOW) / WINDOW);
    if (frontend->spectrum)
        et_mel_measure(&frontend->mel, window, frame + ET_MEL);
    else
        memset(frame + ET_MEL, 0, ET_BANDS * sizeof *frame);
}

size_t et_frontend_process(et_frontend *frontend, const char *audio, size_t samples,
                           float *frames) {
    while (samples) {
        size_t room = ET_HOP - frontend->waiting, taken = samples < room ? samples : room;
        memcpy(frontend->hop + frontend->waiting, audio, taken * sizeof(int16_t));
        audio += taken * sizeof(int16_t);
        samples -= taken;
        frontend->waiting = (frontend->waiting + taken) % ET_HOP;
        if (taken == room) {
            analyse_hop(frontend, frames);
            frames += ET_COLUMNS;
        }
    }
    return frontend->waiting;
}
