/* The gain follows the noise floor, not the speech, so it is already right at a turn's first sound.
 */
#include <stdlib.h>

#include "dsp.h"

/* webrtcvad misses words over a lower floor, and takes a higher one for speech. */
#define LOWEST_FLOOR_DB (-56.0f)
#define HIGHEST_FLOOR_DB (-48.0f)
#define MAX_GAIN_DB 40.0f
#define RISE_DB 0.06f  /* a block: 3 dB a second */
#define STEADY_DB 9.0f /* speech never stays within this range for long */

enum { STEADY_BLOCKS = 40 };

struct et_leveller {
    dc_filter dc;
    float floor_db;
    float lowest_db, highest_db; /* of the steady stretch so far */
    int steady_blocks;
};

et_leveller *et_leveller_new(void) {
    et_leveller *leveller = malloc(sizeof *leveller);
    /* Full gain until the room is known, because the first sound may be a very quiet word. */
    if (leveller) *leveller = (et_leveller){.floor_db = SILENCE_DB};
    return leveller;
}

void et_leveller_free(et_leveller *leveller) { free(leveller); }

/* The floor falls at once and rises slowly, but jumps to a level that has proved steady. */
static void track_floor(et_leveller *leveller, float block_db) {
    leveller->floor_db = smaller(block_db, leveller->floor_db + RISE_DB);
    leveller->lowest_db = smaller(block_db, leveller->lowest_db);
    leveller->highest_db = larger(block_db, leveller->highest_db);
    bool steady = leveller->highest_db - leveller->lowest_db < STEADY_DB;
    if (steady && ++leveller->steady_blocks < STEADY_BLOCKS) return;
    if (steady) leveller->floor_db = larger(leveller->floor_db, leveller->lowest_db);
    leveller->lowest_db = leveller->highest_db = block_db;
    leveller->steady_blocks = 0;
}

float et_leveller_process(et_leveller *leveller, const char *block, char *levelled) {
    float samples[ET_BLOCK];
    for (int i = 0; i < ET_BLOCK; i += ET_HOP)
        et_remove_dc(&leveller->dc, block + i * sizeof(int16_t), samples + i);
    float block_db = level_db(dot(samples, samples, ET_BLOCK) / ET_BLOCK);
    track_floor(leveller, block_db);

    float wanted_db = smaller(larger(leveller->floor_db, LOWEST_FLOOR_DB), HIGHEST_FLOOR_DB);
    float gain_db = smaller(wanted_db - leveller->floor_db, MAX_GAIN_DB);
    float gain = FULL_SCALE * powf(10, gain_db / 20);
    int16_t out[ET_BLOCK];
    for (int i = 0; i < ET_BLOCK; i++) {
        int32_t sample = gain * samples[i];
        sample = sample < INT16_MIN ? INT16_MIN : sample;
        out[i] = sample > INT16_MAX ? INT16_MAX : sample;
    }
    memcpy(levelled, out, sizeof out);
    return block_db;
}
