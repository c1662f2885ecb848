# SPDX-License-Identifier: GPL-2.0
# The fuzzers, and the host program under the sanitizers. Included by the top Makefile, so paths
# start there. docs/testing.md describes them.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
DUMPERS := $(addprefix $(FUZZ_BUILD)/,plan_dump pipeline_dump table_dump)
# Without inlining, the coverage report names static functions too; test_fuzz.py looks for some.
SANITIZERS := -O1 -g -fno-inline-functions -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all

FUZZ_SUBJECTS := $(patsubst %.c,$(FUZZ_BUILD)/obj/%.o, \
	$(sort $(HOST_SOURCES) $(wildcard module/core/*.c module/lib/*.c)))

# The system that the target's core runs on in tests.
SIMULATOR := $(patsubst %.c,$(FUZZ_BUILD)/obj/%.o,$(wildcard tests/simulator/*.c))

.PHONY: fuzz fuzzers sanitized $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%)

fuzzers: $(FUZZERS:%=$(FUZZ_BUILD)/%)

sanitized: $(FUZZ_BUILD)/perfnet $(DUMPERS)

$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ_BUILD)/% workloads
	BUILD=$(BUILD) PYTHONPATH=scripts:tests $(PYTHON) -m fuzz $* $(FUZZ_SECONDS)

$(FUZZ_BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(FUZZ_CC) $(HOST_FLAGS) $(SANITIZERS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZ_BUILD)/obj/userspace/export/svg.o: $(wildcard userspace/export/flame.*)
$(FUZZ_BUILD)/obj/userspace/export/pprof.o: $(PPROF).c

$(FUZZ_BUILD)/perfnet: $(HOST_SOURCES:%.c=$(FUZZ_BUILD)/obj/%.o) $(PPROF).o
$(DUMPERS): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/obj/tests/harness/%.o $(FUZZ_BUILD)/subjects.a
$(FUZZ_BUILD)/perfnet $(DUMPERS):
	$(FUZZ_CC) $(SANITIZERS) -o $@ $^ $(HOST_LIBS)

# As an archive, so that a fuzzer can stand in for one of the files.
$(FUZZ_BUILD)/subjects.a: $(filter-out %/cli/main.o,$(FUZZ_SUBJECTS)) $(PPROF).o
	rm -f $@
	$(AR) qcs $@ $^

sanitized: $(FUZZ_BUILD)/simulator
$(FUZZ_BUILD)/simulator: $(SIMULATOR) $(FUZZ_BUILD)/subjects.a
	$(FUZZ_CC) $(SANITIZERS) -Wl,--wrap=malloc -o $@ $^

$(FUZZ_BUILD)/target_core: $(filter-out %/main.o,$(SIMULATOR))
$(FUZZ_BUILD)/target_core: FUZZ_LDFLAGS := -Wl,--wrap=malloc
$(FUZZ_BUILD)/host_recording: FUZZ_LDFLAGS := -Wl,--wrap=recv,--wrap=tep_parse_format
$(FUZZERS:%=$(FUZZ_BUILD)/%): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/obj/tests/fuzz/fuzz_%.o \
		$(FUZZ_BUILD)/subjects.a
	$(FUZZ_CC) $(SANITIZERS) -fsanitize=fuzzer $(FUZZ_LDFLAGS) -o $@ $(filter %.o,$^) \
		$(filter %.a,$^) $(HOST_LIBS)

-include $(FUZZ_SUBJECTS:.o=.d) $(wildcard $(FUZZ_BUILD)/obj/tests/*/*.d)
