/* An ALSA capture plugin that behaves like a `hw:` microphone: one native format, one user at a
 * time, paced by the clock, and with overruns that lose audio.
 *
 * It plays the raw `file`, then zeros, then whatever is appended. Closing it empties the file,
 * unless it `repeats`.
 * With `ticks`, the zeros get one bit set each second, so that the device doesn't seem dead.
 * Deleting the file unplugs it. Setting the file's sticky bit stalls it.
 *
 * Opened for playback, it is a loudspeaker that appends to its `file`. Devices of 16-bit mono that
 * name the same `air` share a room: that file is a ring of samples, indexed by the clock. */
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#define AIR_SAMPLES (1 << 20)

typedef struct {
    snd_pcm_ioplug_t io;
    short *air;
    int file;
    long speed, ticks, repeats;
    double started_s;
    snd_pcm_uframes_t filled_to; /* on the clock of appl_ptr */
} microphone;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static long bytes(const snd_pcm_ioplug_t *io, long frames) {
    return frames * io->channels * snd_pcm_format_physical_width(io->format) / 8;
}

static short *air_at(const microphone *mic, long frame) {
    return mic->air + ((long)(mic->started_s * mic->io.rate * mic->speed) + frame) % AIR_SAMPLES;
}

static short clipped(int sample) {
    return sample > 32767 ? 32767 : sample < -32768 ? -32768 : sample;
}

static int start(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    long long ns = 1000000000LL * io->period_size / io->rate / mic->speed + 1;
    struct timespec period = {ns / 1000000000, ns % 1000000000};
    mic->started_s = now_s();
    mic->filled_to = io->appl_ptr;
    return timerfd_settime(io->poll_fd, 0, &(struct itimerspec){period, period}, NULL);
}

static int stop(snd_pcm_ioplug_t *io) {
    return timerfd_settime(io->poll_fd, 0, &(struct itimerspec){0}, NULL);
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    struct stat status;
    fstat(mic->file, &status);
    if (io->state != SND_PCM_STATE_RUNNING || status.st_mode & S_ISVTX) return io->hw_ptr;
    long recorded = (now_s() - mic->started_s) * io->rate * mic->speed;
    if (io->stream == SND_PCM_STREAM_PLAYBACK) return recorded > (long)io->appl_ptr ? -EPIPE : recorded;
    long unread = recorded - recorded % io->period_size - io->appl_ptr, room = io->buffer_size;
    /* At any speed, the reader may be late by the buffer's length in real time. */
    if (unread <= room * mic->speed) return io->appl_ptr + (unread < room ? unread : room - 1);
    off_t next = lseek(mic->file, 0, SEEK_CUR) + bytes(io, unread);
    lseek(mic->file, next < status.st_size ? next : status.st_size, SEEK_SET);
    return -EPIPE;
}

static snd_pcm_sframes_t record(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                snd_pcm_uframes_t offset, snd_pcm_uframes_t frames) {
    microphone *mic = io->private_data;
    /* Behind `plug`, a reader that is late is offered the same frames again. */
    snd_pcm_uframes_t filled = mic->filled_to - io->appl_ptr;
    long fresh = frames > filled ? frames - filled : 0;
    char *audio = (char *)areas->addr + bytes(io, offset + filled);
    struct stat status;
    if (fstat(mic->file, &status) || status.st_nlink == 0) return -ENODEV;
    if (!fresh) return frames;
    snd_pcm_format_set_silence(io->format, audio, fresh * io->channels);
    mic->filled_to += fresh;
    if (mic->ticks && mic->filled_to % io->rate < (snd_pcm_uframes_t)fresh) audio[0] |= 1;
    if (read(mic->file, audio, bytes(io, fresh)) < 0) return -errno;
    for (long i = 0; mic->air && i < fresh; i++) {
        short *echo = air_at(mic, mic->filled_to - fresh + i), *heard = (short *)audio + i;
        *heard = clipped(*heard + *echo);
        *echo = 0;
    }
    return frames;
}

static snd_pcm_sframes_t play(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                              snd_pcm_uframes_t offset, snd_pcm_uframes_t frames) {
    static const struct { int delay, percent; } paths[] = {{200, 40}, {331, -15}, {907, 6}};
    microphone *mic = io->private_data;
    const short *audio = (short *)((char *)areas->addr + bytes(io, offset));
    struct stat status;
    if (fstat(mic->file, &status) || status.st_nlink == 0) return -ENODEV;
    if (io->state != SND_PCM_STATE_RUNNING) mic->started_s = now_s();
    for (size_t i = 0; mic->air && i < frames; i++)
        for (size_t path = 0; path < sizeof paths / sizeof *paths; path++)
            *air_at(mic, io->appl_ptr + i + paths[path].delay) += audio[i] * paths[path].percent / 100;
    return write(mic->file, audio, bytes(io, frames)) < 0 ? -errno : (snd_pcm_sframes_t)frames;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                  snd_pcm_uframes_t offset, snd_pcm_uframes_t frames) {
    return (io->stream == SND_PCM_STREAM_PLAYBACK ? play : record)(io, areas, offset, frames);
}

static int poll_revents(snd_pcm_ioplug_t *io, struct pollfd *fds, unsigned count,
                        unsigned short *revents) {
    uint64_t periods;
    *revents = read(io->poll_fd, &periods, sizeof periods) > 0 ? POLLIN : 0;
    return 0;
}

static int release(snd_pcm_ioplug_t *io) {
    microphone *mic = io->private_data;
    int error = mic->started_s && !mic->repeats ? ftruncate(mic->file, 0) : 0;
    if (mic->air) munmap(mic->air, AIR_SAMPLES * sizeof(short));
    close(mic->file);
    close(io->poll_fd);
    free(mic);
    return error;
}

static const snd_pcm_ioplug_callback_t callbacks = {
    .start = start,
    .stop = stop,
    .pointer = pointer,
    .transfer = transfer,
    .poll_revents = poll_revents,
    .close = release,
};

static long number(snd_config_t *settings, const char *key) {
    snd_config_t *node;
    long value = 1;
    if (!snd_config_search(settings, key, &node)) snd_config_get_integer(node, &value);
    return value;
}

static const char *text(snd_config_t *settings, const char *key) {
    snd_config_t *node;
    const char *value = "";
    if (!snd_config_search(settings, key, &node)) snd_config_get_string(node, &value);
    return value;
}

static void offer(snd_pcm_ioplug_t *io, int parameter, unsigned only) {
    snd_pcm_ioplug_set_param_list(io, parameter, 1, &only);
}

static short *map_air(const char *path) {
    if (!*path) return NULL;
    size_t size = AIR_SAMPLES * sizeof(short);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return NULL;
    void *air = ftruncate(file, size) ? MAP_FAILED
                                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return air == MAP_FAILED ? NULL : air;
}

SND_PCM_PLUGIN_DEFINE_FUNC(fakemic) {
    int plays = stream == SND_PCM_STREAM_PLAYBACK;
    if (plays != !strcmp(text(conf, "stream"), "playback")) return -ENOENT;
    int file = open(text(conf, "file"), O_RDWR | O_CLOEXEC | (plays ? O_APPEND : 0));
    if (file < 0) return -errno;
    if (flock(file, LOCK_EX | LOCK_NB)) {
        close(file);
        return -EBUSY;
    }
    microphone *mic = calloc(1, sizeof *mic);
    *mic = (microphone){
        .file = file,
        .air = map_air(text(conf, "air")),
        .speed = number(conf, "speed"),
        .ticks = number(conf, "ticks"),
        .repeats = number(conf, "repeats"),
        .io = {.version = SND_PCM_IOPLUG_VERSION,
               .name = "fakemic",
               .callback = &callbacks,
               .private_data = mic,
               .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA,
               .poll_events = POLLIN,
               .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK)},
    };
    snd_pcm_ioplug_t *io = &mic->io;
    int error = snd_pcm_ioplug_create(io, name, stream, mode);
    if (error < 0) {
        release(io);
        return error;
    }
    unsigned access[] = {SND_PCM_ACCESS_RW_INTERLEAVED, SND_PCM_ACCESS_MMAP_INTERLEAVED};
    snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_ACCESS, 2, access);
    offer(io, SND_PCM_IOPLUG_HW_FORMAT, snd_pcm_format_value(text(conf, "format")));
    offer(io, SND_PCM_IOPLUG_HW_CHANNELS, number(conf, "channels"));
    offer(io, SND_PCM_IOPLUG_HW_RATE, number(conf, "rate"));
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 64, 65536);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_PERIODS, 2, 128);
    *pcmp = io->pcm;
    return 0;
}
SND_PCM_PLUGIN_SYMBOL(fakemic);
