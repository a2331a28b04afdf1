# The C tests. The Python extension is built by setup.py, from the same sources and cflags.
BUILD ?= ../build/csrc
FLAGS = $(shell cat cflags) -I. -g -Wall -Wextra -Werror -pthread
CORE = $(wildcard *.c)
INPUTS = $(CORE) $(wildcard *.h) cflags Makefile

CC_asan = $(CC) $(FLAGS) -fsanitize=address,undefined,float-cast-overflow,float-divide-by-zero \
	-fno-sanitize-recover=all -O1 -no-pie
CC_tsan = $(CC) $(FLAGS) -fsanitize=thread -O1 -no-pie
CC_arm64 = aarch64-linux-gnu-gcc $(FLAGS) -mcpu=cortex-a53 -static
# ARMv7's NEON flushes denormals to zero, so GCC only uses it for floats when allowed to.
CC_armv7 = arm-linux-gnueabihf-gcc $(FLAGS) -march=armv7-a -mfpu=neon-vfpv4 \
	-mfloat-abi=hard -static -funsafe-math-optimizations
CC_neon = $(CC_arm64)
CC_scalar = $(CC_neon) -DSCALAR -fno-tree-vectorize

# Older sanitizers crash under newer kernels' address randomisation. Containers may forbid setarch.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: test test-arm
test: $(BUILD)/test-asan $(BUILD)/test-tsan
	$(FIXED_ADDRESSES) $(BUILD)/test-asan
	$(FIXED_ADDRESSES) $(BUILD)/test-tsan

test-arm: $(BUILD)/test-arm64 $(BUILD)/test-armv7
	qemu-aarch64-static -cpu cortex-a53 $(BUILD)/test-arm64
	qemu-arm-static -cpu cortex-a7 $(BUILD)/test-armv7

$(BUILD)/test-%: tests/test_core.c $(INPUTS)
	mkdir -p $(@D)
	$(CC_$*) $< $(CORE) -lm -o $@

# For benchmarks/neon.py.
$(BUILD)/workload-%: tests/workload.c $(INPUTS)
	mkdir -p $(@D)
	$(CC_$*) $< $(CORE) -lm -o $@
