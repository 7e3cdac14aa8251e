# Needs clang. The corpus grows in build/fuzz-model from one run to the next.
FUZZ_SECONDS ?= 600
MODEL_FUZZ_SOURCES = tests/fuzz/fuzz_model.c $(wildcard src/model/*.c src/base/*.c) \
	src/platform/pages.c src/snapshot/snapshot.c \
	$(addprefix src/report/,model_text.c event_line.c)

.PHONY: fuzz-model
fuzz-model:
	mkdir -p build/fuzz-model/corpus
	clang -std=gnu11 -g -O1 -Isrc -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(MODEL_FUZZ_SOURCES) -o build/fuzz-model/fuzzer
	build/fuzz-model/fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=1024 -timeout=20 \
		-dict=tests/fuzz/model.dict -artifact_prefix=build/fuzz-model/ \
		build/fuzz-model/corpus tests/model/cases
