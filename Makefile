# Every target sets up what it needs: Debian packages, a virtual environment and models.
VENV ?= .venv
PYTHON = $(VENV)/bin/python
TSC = $(VENV)/node_modules/.bin/tsc
export ORT_DISABLE_TELEMETRY = 1

# The folder with the training and test data; models/README.md describes it.
DATA ?= ../shared/data

apt = packaging/apt-install.sh
install = $(PYTHON) -m pip install --quiet --editable

.PHONY: install demo test test-quick test-training test-tools both-moonshines lint test-arm arm64
.PHONY: test-pipecat assist maptask train papers peers bench scores clean

install: $(VENV)/.installed
	$(PYTHON) -m edgeturn models fetch moonshine

demo: install
	$(apt) espeak-ng mosquitto
	$(PYTHON) -m examples.demo

maptask: install $(VENV)/.maptask
	$(apt) espeak-ng
	$(PYTHON) -m edgeturn maptask

test: test-tools
	$(PYTHON) -m pytest

# The engine's own logic, in under a minute.
test-quick: test-tools
	$(PYTHON) -m pytest tests/audio/test_[clr]*.py tests/audio/test_frontend.py tests/hearing \
		 tests/decision tests/test_*.py \
		tests/turns/test_machine_properties.py tests/turns/test_recognition.py

# This one needs PyTorch, which is why `make test` skips it unless that is installed.
test-training: test-tools $(VENV)/.train
	$(PYTHON) -m pytest tests/training

# Pipecat pins some of our dependencies to older versions, so it gets an environment of its own.
test-pipecat:
	$(MAKE) VENV=build/pipecat install
	build/pipecat/bin/python -m pip install --quiet --editable '.[pipecat,voices]' pytest
	build/pipecat/bin/python -m pytest tests/integrations/test_pipecat.py

test-tools: both-moonshines $(VENV)/.test
	$(apt) chromium espeak-ng jq mosquitto mosquitto-clients openssl strace systemd

both-moonshines: install
	$(PYTHON) -m edgeturn models fetch moonshine-base

lint: $(VENV)/.test $(TSC)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(TSC) --project edgeturn/maptask/jsconfig.json

arm64: $(VENV)/.installed
	PYTHON=$(PYTHON) packaging/build-arm64.sh

test-arm: install arm64
	PYTHON=$(PYTHON) packaging/test-arm.sh

# MORE names further folders of recorded turns to learn from.
train: both-moonshines $(VENV)/.train
	$(apt) espeak-ng sonic-pi-samples
	$(PYTHON) -m models.training --data $(DATA) $(MORE)

papers: install $(VENV)/.bench
	$(PYTHON) -m benchmarks.papers --data $(DATA)

peers: both-moonshines $(VENV)/.bench
	$(PYTHON) -m pip install --quiet --no-deps --requirement benchmarks/peers.txt

bench: peers
	$(apt) espeak-ng gcc-aarch64-linux-gnu libc6-dev-arm64-cross mosquitto qemu-user-static
	$(PYTHON) -m benchmarks --data $(DATA)

# The satellite's tests and figures, against Home Assistant's real core. That needs a newer Python
# than Debian's, which micromamba fetches unless you name one with HOME_ASSISTANT_BASE=python3.14.
assist: test-tools build/home-assistant/.installed
	$(apt) ffmpeg
	HOME_ASSISTANT_PYTHON=$(CURDIR)/build/home-assistant/bin/python \
		$(PYTHON) -m pytest tests/integrations/assist
	$(PYTHON) -m benchmarks.assist --data $(DATA) build/home-assistant/bin/python

scores: peers $(VENV)/.train
	$(PYTHON) -m benchmarks.decisions --data $(DATA) --picture docs/images/curve.png
	$(PYTHON) -m benchmarks.hesitant --data $(DATA) build/hesitant
	$(PYTHON) -m benchmarks.decisions --turns build/hesitant/turns.jsonl
	$(PYTHON) -m benchmarks.short_requests --data $(DATA)
	$(PYTHON) -m benchmarks.restoration --data $(DATA)
	$(PYTHON) -m benchmarks.adaptation --data $(DATA)
	$(PYTHON) -m benchmarks.noise --data $(DATA)
	$(PYTHON) -m benchmarks.sentences --data $(DATA)
	$(PYTHON) -m benchmarks.replies --data $(DATA)
	$(PYTHON) -m benchmarks.echo --data $(DATA)
	$(PYTHON) -m benchmarks.wake_word --data $(DATA)
	$(PYTHON) -m benchmarks.other_voices --data $(DATA) --scenes 100
	$(PYTHON) -m benchmarks.lone_user --data $(DATA) --scenes 200
	$(PYTHON) -m benchmarks.speakers --data $(DATA) --households 16

clean:
	rm -rf build dist $(VENV) edgeturn/audio/*.so

$(VENV)/.installed: pyproject.toml setup.py $(wildcard csrc/*.[ch])
	$(apt) ca-certificates gcc libasound2-dev libasound2-plugins libatomic1 libspeexdsp1 \
		python3-dev python3-venv
	python3 -m venv $(VENV)
	$(install) .
	touch $@

build/home-assistant/.installed: benchmarks/assist/requirements.txt
	$(if $(HOME_ASSISTANT_BASE),$(HOME_ASSISTANT_BASE) -m venv $(@D), \
		micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.14 pip)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

# It only checks the types of the Map Task page, which runs as it is written.
$(TSC): | $(VENV)/.installed
	command -v npm >/dev/null || $(apt) npm
	npm install --silent --no-audit --no-fund --prefix $(VENV) typescript@5.9

$(VENV)/.test $(VENV)/.train $(VENV)/.bench $(VENV)/.maptask: $(VENV)/.%: $(VENV)/.installed
	$(install) '.[$*]'
	touch $@
