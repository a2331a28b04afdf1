/* Runs `workload BLOCKS` blocks of a buzz through the core, for counting instructions. */
#include <stdlib.h>

#include "dsp.h"

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    int16_t buzz[ET_BLOCK], levelled[ET_BLOCK];
    float frames[ET_BLOCK / ET_HOP * ET_COLUMNS];
    for (int i = 0; i < ET_BLOCK; i++) buzz[i] = i % 80 * 100; /* 200 Hz */

    et_frontend *frontend = et_frontend_new(true);
    et_leveller *leveller = et_leveller_new();
    for (int blocks = atoi(argv[1]); blocks > 0; blocks--) {
        et_frontend_process(frontend, (char *)buzz, ET_BLOCK, frames);
        et_leveller_process(leveller, (char *)buzz, (char *)levelled);
    }
    et_frontend_free(frontend);
    et_leveller_free(leveller);
}
