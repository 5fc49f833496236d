PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test bench bench-gpu lint lock

install: $(READY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$$(grep -o '^uv==[^ ]*' requirements.lock)"

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	$(BIN)/python -m compileall -q app workers kernels migrations
	touch $@

demo: $(READY)
	$(BIN)/cherrygate demo $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile $(ARGS)

# With REPLAY=FILE CLONES=FOLDER it also replays real history. See docs/benchmarks.md.
bench: $(READY)
	$(BIN)/python -m benchmarks.catalogue triton==3.6.0 gfx942
	for name in request inductor_pick dashboard webhooks builders memory; do \
		$(BIN)/python -m benchmarks.$$name || exit; done
	$(if $(REPLAY),$(BIN)/python -m benchmarks.replay $(REPLAY) $(CLONES))

bench-gpu: $(READY)
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e '.[gpu]' torch
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m benchmarks.catalogue $(BIN)/python sm_90 gfx942

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra postgres --group dev pyproject.toml -o requirements.lock
