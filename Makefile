# `make demo` and `make test` install what they need. DATA=FOLDER adds the checks over public data.

DATA ?=
export CARGO_TARGET_DIR ?= $(CURDIR)/target
TOOLS := $(CARGO_TARGET_DIR)/python-tools
PEERS := $(CARGO_TARGET_DIR)/python-peers
MODEL_PEERS := $(CARGO_TARGET_DIR)/python-model-peers
PACKING := $(CARGO_TARGET_DIR)/python-packing
RELEASE := $(CARGO_TARGET_DIR)/release/sleuth
# BINARY=FILE packs, checks or measures a binary that is already built.
SLEUTH := $(or $(BINARY),$(RELEASE))
BUILD := $(if $(BINARY),,build)
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
# With the whole workspace selected, an example shares the binary's dependencies as they were built.
EXAMPLE := cargo run --locked --release --example
export PYTHON_TOOLS := $(abspath $(TOOLS))
PYTHON_SOURCE = $(shell git ls-files '*.py' | grep -v '/tests/')

.PHONY: bench bench-models bench-cluster bench-quota build check-install cluster cluster-servers demo dist test lint format python-tools

build:
	scripts/install-packages.sh build
	cargo build --locked --release -p sleuth-cli

# Without the feature `cluster`, which a first try does not need.
demo:
	scripts/install-packages.sh build
	cargo build --locked --release -p sleuth-cli --no-default-features
	scripts/install-packages.sh run
	"$(RELEASE)" demo

# Temporal, PostgreSQL, SeaweedFS and two workers on loopback. See docs/cluster.md.
cluster: $(BUILD) cluster-servers
	python3 deploy/local_cluster.py "$(SLEUTH)"

cluster-servers:
	scripts/install-packages.sh run
	scripts/install-postgres.sh
	scripts/install-cluster.sh

# The wheel and the archive.
dist: $(BUILD) $(PACKING)/ready
	PATH="$(PACKING)/bin:$$PATH" deploy/pack.sh "$(SLEUTH)" dist

# Installs the wheel, the archive and the image's last stage in fresh Debian roots.
check-install: dist
	scripts/install-packages.sh roots
	$(AS_ROOT) env PYTHONPATH=bench python3 deploy/check_install.py dist "$(CARGO_TARGET_DIR)/roots"

test: lint
	scripts/install-packages.sh run test
	scripts/install-postgres.sh
	scripts/install-cluster.sh
	$(if $(DATA),TEST_DATA="$(abspath $(DATA))") cargo test --locked --workspace --no-fail-fast $(if $(DATA),-- --include-ignored)
	python3 bench/chaos.py "$(CARGO_TARGET_DIR)/debug/sleuth" --chains 8 --seconds-between-kills 3

# See docs/benchmarks.md.
bench: $(BUILD) $(PEERS)/ready
	scripts/install-packages.sh run test
	python3 bench/overhead.py "$(SLEUTH)" --python "$(PEERS)/bin/python"
	python3 bench/overhead.py "$(SLEUTH)" --solvers sleuth_no_floor --tasks 200
	python3 bench/evaluation.py "$(SLEUTH)"
	python3 bench/load.py "$(SLEUTH)"
	python3 bench/chaos.py "$(SLEUTH)"
	python3 bench/memory.py "$(SLEUTH)"
ifneq ($(DATA),)
	PATH="$(PEERS)/bin:$$PATH" python3 bench/formats.py "$(SLEUTH)" "$(DATA)"
	python3 bench/folder.py "$(SLEUTH)" "$(DATA)/research"
endif

bench-cluster: $(BUILD) cluster-servers
	PYTHONPATH=deploy python3 bench/cluster_scaling.py "$(SLEUTH)"
	PYTHONPATH=deploy python3 bench/cluster_chaos.py "$(SLEUTH)"

# These wait out rate limits.
bench-quota: $(BUILD) $(PEERS)/ready
	scripts/install-packages.sh run
	python3 bench/overhead.py "$(SLEUTH)" --python "$(PEERS)/bin/python" --pace 9
	python3 bench/free_tier.py "$(SLEUTH)"
	python3 bench/free_tier.py "$(SLEUTH)" --calls 3

# These download models, and compile llama.cpp.
bench-models: $(BUILD) $(MODEL_PEERS)/ready
	scripts/install-packages.sh run test
	$(EXAMPLE) speed
	"$(MODEL_PEERS)/bin/python" bench/peers/inference.py
	$(EXAMPLE) speed replies | "$(MODEL_PEERS)/bin/python" bench/peers/agreement.py
ifneq ($(DATA),)
	python3 bench/tables.py "$(SLEUTH)" "$(DATA)/tables"
	python3 bench/tables.py "$(SLEUTH)" "$(DATA)/finance" --scorer tolerant --every 4
	$(EXAMPLE) retrieval_quality -- "$(DATA)/retrieval" 200
endif

lint: $(TOOLS)/ready
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	python3 scripts/check_imports.py
	"$(TOOLS)/bin/ruff" check --no-cache .
	"$(TOOLS)/bin/ruff" format --no-cache --check .
	"$(TOOLS)/bin/mypy" --cache-dir "$(TOOLS)/mypy-cache" $(PYTHON_SOURCE)

format: $(TOOLS)/ready
	cargo fmt --all
	"$(TOOLS)/bin/ruff" format --no-cache .

python-tools: $(TOOLS)/ready

$(TOOLS)/ready: scripts/requirements.txt
$(PEERS)/ready: bench/peers/requirements.txt
$(MODEL_PEERS)/ready: bench/peers/requirements-models.txt
$(PACKING)/ready: deploy/requirements.txt
$(TOOLS)/ready $(PEERS)/ready $(MODEL_PEERS)/ready $(PACKING)/ready:
	scripts/install-packages.sh build python
	python3 -m venv --clear "$(@D)"
	"$(@D)/bin/pip" install --quiet --requirement $^
	touch "$@"
