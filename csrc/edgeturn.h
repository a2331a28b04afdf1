/* The C core: all the work that is done for each sample of 16 kHz mono audio.
 *
 * cffi reads this file as it stands, so it has no includes and no guard: put <stddef.h> and
 * <stdint.h> before it. Only the _new functions allocate, and they return NULL when they can't.
 * Audio is passed as bytes, native-endian int16, and needs no alignment. */

enum {
    ET_RATE = 16000,
    ET_HOP = 160,  /* samples in a frame */
    ET_BLOCK = 320 /* samples in a block of the leveller */
};

/* The columns of a frame. */
enum { ET_F0 = 0, ET_VOICING = 1, ET_INTENSITY = 2, ET_MEL = 3, ET_BANDS = 40, ET_COLUMNS = 43 };

/* Front end: samples in, one frame out for each hop. */
typedef struct et_frontend et_frontend;

et_frontend *et_frontend_new(_Bool spectrum);
void et_frontend_free(et_frontend *frontend);
void et_frontend_reset(et_frontend *frontend);
/* `frames` needs room for every hop that these samples complete. Returns the number of samples
 * that now wait for the rest of their hop. */
size_t et_frontend_process(et_frontend *frontend, const char *audio, size_t samples, float *frames);

/* Leveller: brings the noise floor to where a level-dependent speech detector works. */
typedef struct et_leveller et_leveller;

et_leveller *et_leveller_new(void);
void et_leveller_free(et_leveller *leveller);
/* Levels one block, and returns the level of its input in dBFS. */
float et_leveller_process(et_leveller *leveller, const char *block, char *levelled);

/* The loudspeaker's signal, as the echo canceller needs it. */
enum { ET_DELAY_REACH = 16 };

/* From the lowest to the highest sample of a block. */
int et_block_range(const char *block);
/* `audio` has ET_DELAY_REACH more samples on either side of the block, which comes out later by a
 * fraction of a sample. `taps` are those of that fraction: 2 * ET_DELAY_REACH + 1 of them. */
void et_delay_block(const char *audio, const float *taps, float *delayed);
/* Returns whether it had to clip at `limit`. */
_Bool et_scale_floats(const float *block, float gain, float limit, char *scaled);
void et_scale_samples(const char *block, float gain, char *scaled);

/* Masker: turns down each band of what an adaptive filter has left of an echo. */
enum { ET_MASK_BANDS = 80, ET_MASK_CUES = 6, ET_MASK_LATENCY = 192 };

typedef struct et_masker et_masker;

et_masker *et_masker_new(void);
void et_masker_free(et_masker *masker);
/* Takes a block of each signal, and gives a row of bands for each cue. */
void et_masker_analyse(et_masker *masker, const char *heard, const char *residual,
                       const float *played, float *cues);
/* Gives a block of the analysed residual, ET_MASK_LATENCY samples late, with a gain for each band. */
void et_masker_apply(et_masker *masker, const float *gains, char *masked);

/* Ring: lock-free, for one writing and one reading thread. Any thread may ask for the counts. */
typedef struct et_ring et_ring;

typedef struct {
    uint64_t available; /* samples that wait to be read */
    uint64_t written;   /* samples ever accepted */
    uint64_t overflows; /* writes that didn't fit whole */
    uint64_t dropped;   /* samples that those writes lost */
} et_ring_counts;

et_ring *et_ring_new(size_t capacity);
void et_ring_free(et_ring *ring);
/* Both return the number of samples that they moved. */
size_t et_ring_write(et_ring *ring, const char *audio, size_t samples);
size_t et_ring_read(et_ring *ring, char *audio, size_t max_samples);
et_ring_counts et_ring_count(const et_ring *ring);
