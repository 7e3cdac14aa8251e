# Needs clang. The corpus grows in build/fuzz-snapshot from one run to the next.
FUZZ_SECONDS ?= 600

.PHONY: fuzz-snapshot
fuzz-snapshot: $(VENV)/build.installed
	cmake -S . -B build/fuzz-snapshot -G Ninja --log-level=WARNING -DREFSCOPE_SANITIZE=ON \
		-DREFSCOPE_BACKTRACE=OFF -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link
	cmake --build build/fuzz-snapshot --target core
	clang -std=gnu11 -g -O1 -Isrc -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined \
		tests/fuzz/fuzz_snapshot.c build/fuzz-snapshot/libcore.a -o build/fuzz-snapshot/fuzzer
	mkdir -p build/fuzz-snapshot/corpus
	cd build/fuzz-snapshot && ./fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 \
		-malloc_limit_mb=64 corpus
