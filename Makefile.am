AM_CPPFLAGS = -include config.h -I. -I$(srcdir) -D_GNU_SOURCE -DPKGDATADIR='"$(pkgdatadir)"' \
	$(HDF5_CFLAGS) $(HWLOC_CFLAGS) $(DEFLATE_CFLAGS) $(CODEC_CFLAGS) $(JSON_CFLAGS) \
	$(MPFR_CFLAGS) $(UDUNITS_CFLAGS) $(CUDA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra
AM_NVCCFLAGS = -std=c++17 -Xcompiler -Wall,-Wextra
if WERROR
AM_CFLAGS += -Werror
AM_NVCCFLAGS += -Werror all-warnings
endif
LDADD = libcudist.a $(HDF5_LIBS) $(HWLOC_LIBS) $(DEFLATE_LIBS) $(CODEC_LIBS) $(JSON_LIBS) \
	$(MPFR_LIBS) $(UDUNITS_LIBS) $(CUDA_LIBS)

# Exactness needs IEEE arithmetic as written, so these flags come after the user's. Not trapping
# changes no value, and lets loops with comparisons be vectorised.
EXACT_CFLAGS = -fno-fast-math -ffp-contract=off -fno-trapping-math -fno-math-errno
EXACT_NVCCFLAGS = -fmad=false -ftz=false -prec-div=true -prec-sqrt=true
COMPILE = $(CC) $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) -ftree-vectorize $(CFLAGS) $(EXACT_CFLAGS)

bin_PROGRAMS = cudist
cudist_SOURCES = src/main.c

# These compile for the host and for the device.
portable_includes = \
	kernels/common/block.h \
	kernels/common/cells.h \
	kernels/common/chunk.h \
	kernels/common/counting.h \
	kernels/common/differences.h \
	kernels/common/element.h \
	kernels/common/exact.h \
	kernels/common/exponential.h \
	kernels/common/interpreter.h \
	kernels/common/kernel.h \
	kernels/common/operations.h \
	kernels/common/pair.h \
	kernels/common/portable.h \
	kernels/common/positions.h \
	kernels/common/program.h \
	kernels/common/running.h \
	kernels/common/task.h \
	kernels/common/trigonometry.h \
	kernels/decode/checksums.h \
	kernels/decode/decode.h \
	kernels/decode/huffman.h \
	kernels/decode/inflate.h \
	kernels/decode/stream.h \
	kernels/decode/symbols.h \
	kernels/decode/threads.h \
	kernels/decode/window.h

ARFLAGS = cr
noinst_LIBRARIES = libcudist.a
libcudist_a_SOURCES = \
	$(portable_includes) \
	src/backend/axes.c src/backend/axes.h \
	src/backend/backend.h \
	src/backend/computation.c src/backend/computation.h \
	src/backend/cpu/avx2.c \
	src/backend/cpu/avx512.c \
	src/backend/cpu/backend.c \
	src/backend/cpu/bins.inc \
	src/backend/cpu/block.inc \
	src/backend/cpu/cells.inc \
	src/backend/cpu/counting.inc \
	src/backend/cpu/differences.inc \
	src/backend/cpu/kernels.h src/backend/cpu/kernels.inc \
	src/backend/cpu/plain.inc \
	src/backend/cpu/planes.inc \
	src/backend/cpu/portable.c \
	src/backend/cpu/positions.inc \
	src/backend/cpu/products.inc \
	src/backend/cpu/program.inc \
	src/backend/cpu/steps.inc \
	src/backend/cpu/sum.inc \
	src/backend/cpu/weighted.inc \
	src/backend/gpu.h \
	src/backend/locks.h \
	src/backend/placement.c src/backend/placement.h \
	src/backend/residence.c src/backend/residence.h \
	src/backend/uploader.c src/backend/uploader.h \
	src/backend/workspace.c src/backend/workspace.h \
	src/backend/workspace_memory.c src/backend/workspace_memory.h \
	src/cf/calendar.c src/cf/calendar.h \
	src/cf/clock.c src/cf/clock.h \
	src/cf/coordinate.c src/cf/coordinate.h \
	src/cf/role.c src/cf/role.h \
	src/cf/times.c src/cf/times.h \
	src/cf/units.c src/cf/units.h \
	src/cli/bench.c \
	src/cli/command.h \
	src/cli/commands.c \
	src/cli/compare.c \
	src/cli/devices.c \
	src/cli/help.c src/cli/help.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/job.c \
	src/cli/job_text.c src/cli/job_text.h \
	src/cli/ls.c \
	src/cli/options.c src/cli/options.h \
	src/cli/points.c \
	src/cli/progress.c src/cli/progress.h \
	src/cli/sample.c \
	src/cli/study.c \
	src/cli/table.c src/cli/table.h \
	src/cli/terms.c src/cli/terms.h \
	src/cluster/assign.c src/cluster/assign.h \
	src/cluster/cores.c src/cluster/cores.h \
	src/cluster/heartbeat.c src/cluster/heartbeat.h \
	src/cluster/launcher.c src/cluster/launcher.h \
	src/cluster/team.c src/cluster/team.h \
	src/core/box.c src/core/box.h \
	src/core/cleanup.c src/core/cleanup.h \
	src/core/dtype.c src/core/dtype.h \
	src/core/error.c src/core/error.h \
	src/core/json.c src/core/json.h \
	src/core/memory.c src/core/memory.h \
	src/core/parse.c src/core/parse.h \
	src/core/pattern.c src/core/pattern.h \
	src/core/rounding.c src/core/rounding.h \
	src/core/simd.c src/core/simd.h \
	src/core/slice.c src/core/slice.h \
	src/core/sorted.c src/core/sorted.h \
	src/core/spin_lock.h \
	src/core/text.c src/core/text.h \
	src/core/timing.c src/core/timing.h \
	src/core/view.c src/core/view.h \
	src/diff/attributes.c src/diff/attributes.h \
	src/diff/contents.c src/diff/contents.h \
	src/diff/datasets.c src/diff/datasets.h \
	src/diff/exclusion.c src/diff/exclusion.h \
	src/diff/findings.c src/diff/findings.h \
	src/diff/objects.c src/diff/objects.h \
	src/diff/values.c src/diff/values.h \
	src/diff/walk.c src/diff/walk.h \
	src/engine/band.c src/engine/band.h \
	src/engine/band_tiles.c src/engine/band_tiles.h \
	src/engine/decode_queue.c src/engine/decode_queue.h \
	src/engine/faults.c src/engine/faults.h \
	src/engine/gather.c src/engine/gather.h \
	src/engine/histogram_range.c src/engine/histogram_range.h \
	src/engine/job.c src/engine/job.h \
	src/engine/outcome.c src/engine/outcome.h \
	src/engine/pass.c src/engine/pass.h \
	src/engine/pass_cells.c src/engine/pass_cells.h \
	src/engine/pass_counters.c src/engine/pass_counters.h \
	src/engine/pipeline.c src/engine/pipeline.h \
	src/engine/plan.c src/engine/plan.h \
	src/engine/planning.c src/engine/planning.h \
	src/engine/reading.c src/engine/reading.h \
	src/engine/schedule.c src/engine/schedule.h \
	src/engine/session.c src/engine/session.h \
	src/engine/slot.c src/engine/slot.h \
	src/engine/store_cells.c src/engine/store_cells.h \
	src/engine/worker.c src/engine/worker.h \
	src/engine/writer.c src/engine/writer.h \
	src/query/alignment.c src/query/alignment.h \
	src/query/arrays.c src/query/arrays.h \
	src/query/choice.c src/query/choice.h \
	src/query/comparison.c src/query/comparison.h \
	src/query/compile.c src/query/compile.h \
	src/query/conversion.c src/query/conversion.h \
	src/query/description.c src/query/description.h \
	src/query/expression_units.c src/query/expression_units.h \
	src/query/frame.c src/query/frame.h \
	src/query/graph.c src/query/graph.h \
	src/query/groups.c src/query/groups.h \
	src/query/lowering.c src/query/lowering.h \
	src/query/matching.c src/query/matching.h \
	src/query/places.c src/query/places.h \
	src/query/query.c src/query/query.h \
	src/query/request.h \
	src/query/result_axes.c src/query/result_axes.h \
	src/query/scope.c src/query/scope.h \
	src/query/selection.c src/query/selection.h \
	src/query/syntax.c src/query/syntax.h \
	src/query/typing.c src/query/typing.h \
	src/query/variables.c src/query/variables.h \
	src/record/findings.c src/record/findings.h \
	src/record/inputs.c src/record/inputs.h \
	src/record/record.c src/record/record.h \
	src/record/result.c src/record/result.h \
	src/reduce/accumulators.c src/reduce/accumulators.h \
	src/reduce/combine.c src/reduce/combine.h \
	src/reduce/counters.c src/reduce/counters.h \
	src/reduce/edges.c src/reduce/edges.h \
	src/reduce/estimate.h \
	src/reduce/finish.c src/reduce/finish.h \
	src/reduce/narrowing.c src/reduce/narrowing.h \
	src/reduce/quantiles.c src/reduce/quantiles.h \
	src/reduce/recount.c src/reduce/recount.h \
	src/reduce/reduction.c src/reduce/reduction.h \
	src/storage/annotate.c src/storage/annotate.h \
	src/storage/attribute.c src/storage/attribute.h \
	src/storage/axis.c src/storage/axis.h \
	src/storage/bytes.c src/storage/bytes.h \
	src/storage/catalog.c src/storage/catalog.h \
	src/storage/chunks.c src/storage/chunks.h \
	src/storage/classic.c src/storage/classic.h \
	src/storage/codecs.c src/storage/codecs.h \
	src/storage/companion.c src/storage/companion.h \
	src/storage/conventions.c src/storage/conventions.h \
	src/storage/coordinates.c src/storage/coordinates.h \
	src/storage/copier.c src/storage/copier.h \
	src/storage/copies.c src/storage/copies.h \
	src/storage/dataset.c src/storage/dataset.h \
	src/storage/dataset_reader.c src/storage/dataset_reader.h \
	src/storage/decoder.c src/storage/decoder.h \
	src/storage/dimensions.c src/storage/dimensions.h \
	src/storage/encoder.c src/storage/encoder.h \
	src/storage/file.c src/storage/file.h \
	src/storage/h5.c src/storage/h5.h \
	src/storage/headers.c src/storage/headers.h \
	src/storage/input.c src/storage/input.h \
	src/storage/io.c src/storage/io.h \
	src/storage/joining.c src/storage/joining.h \
	src/storage/labels.c src/storage/labels.h \
	src/storage/layout.c src/storage/layout.h \
	src/storage/longitudes.c src/storage/longitudes.h \
	src/storage/mappings.c src/storage/mappings.h \
	src/storage/members.c src/storage/members.h \
	src/storage/mirror.c src/storage/mirror.h \
	src/storage/nexus.c src/storage/nexus.h \
	src/storage/operand.c src/storage/operand.h \
	src/storage/origin.h \
	src/storage/output.c src/storage/output.h \
	src/storage/part_cache.c src/storage/part_cache.h \
	src/storage/parts.c src/storage/parts.h \
	src/storage/reader.c src/storage/reader.h \
	src/storage/reconcile.c src/storage/reconcile.h \
	src/storage/series.c src/storage/series.h \
	src/storage/sources.c src/storage/sources.h \
	src/storage/temp_file.c src/storage/temp_file.h \
	src/storage/time_variable.c src/storage/time_variable.h \
	src/storage/timeline.c src/storage/timeline.h \
	src/study/bench.c src/study/bench.h \
	src/study/curve.c src/study/curve.h \
	src/study/curve_plot.c \
	src/study/histogram_plot.c \
	src/study/inflate_trial.c src/study/inflate_trial.h \
	src/study/plot.c src/study/plot.h \
	src/study/record_reader.c src/study/record_reader.h \
	src/study/scale.c src/study/scale.h \
	src/study/testbed.c src/study/testbed.h \
	src/study/trial.c src/study/trial.h \
	src/study/workload.c src/study/workload.h

if CUDA
libcudist_a_SOURCES += \
	kernels/baseline.cu \
	kernels/bins.cuh \
	kernels/cells.cu \
	kernels/compare.cu \
	kernels/counting.cu \
	kernels/decode.cu \
	kernels/device.cuh \
	kernels/digits.cuh \
	kernels/launch.h \
	kernels/positions.cu \
	kernels/program.cu \
	kernels/products.cu \
	kernels/slices.cuh \
	kernels/sum.cu \
	src/backend/cuda/backend.c \
	src/backend/cuda/baselines.c \
	src/backend/cuda/cuda.h \
	src/backend/cuda/gpu.c
else
libcudist_a_SOURCES += src/backend/cuda/absent.c
endif

# Automake tracks no dependencies for .cu files, so each depends on every header that it may use.
kernel_includes = \
	$(portable_includes) \
	kernels/bins.cuh \
	kernels/device.cuh \
	kernels/digits.cuh \
	kernels/launch.h \
	kernels/slices.cuh
kernels/baseline.o kernels/cells.o kernels/compare.o kernels/counting.o kernels/decode.o \
	kernels/positions.o kernels/program.o kernels/products.o kernels/sum.o: $(kernel_includes)

.cu.o:
	$(AM_V_GEN)$(NVCC) -I$(srcdir) $(AM_NVCCFLAGS) $(CUDA_ARCH) $(NVCCFLAGS) $(EXACT_NVCCFLAGS) -c -o $@ $<

nobase_dist_pkgdata_DATA = input/a.h5 input/b.h5 jobs/site.sh
nobase_dist_pkgdata_SCRIPTS = jobs/node.sbatch jobs/nodes.sbatch jobs/report.sbatch \
	jobs/scale.sbatch jobs/submit jobs/submit-study
nobase_dist_doc_DATA = README.md CHANGELOG.md LICENSE docs/architecture.md docs/clusters.md docs/commands.md \
	docs/comparing.md docs/decoding.md docs/distributions.md docs/expressions.md docs/files.md \
	docs/installing.md docs/json.md docs/numbers.md docs/performance.md docs/recipes.md \
	docs/scaling.md docs/scaling.svg docs/selecting.md docs/series.md docs/testing.md \
	docs/pairing.md docs/times.md
man_MANS = docs/cudist.1
EXTRA_DIST = bootstrap docs/spack/package.py docs/completion.bash input/generate

completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	$(INSTALL_DATA) $(srcdir)/docs/completion.bash "$(DESTDIR)$(completiondir)/cudist"
uninstall-local:
	rm -f "$(DESTDIR)$(completiondir)/cudist"

include tests/Makefile.am

# clang-tidy on each C file of this build, with the flags that it is compiled with.
tidied = $(filter %.c,$(sort $(SOURCES)))
tidy: $(tidied:=.tidy)
%.c.tidy: %.c
	clang-tidy --quiet $< -- $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11
.PHONY: tidy
