AM_CPPFLAGS = -include config.h -I. -I$(srcdir) -D_GNU_SOURCE -DPKGDATADIR='"$(pkgdatadir)"' \
	$(HDF5_CFLAGS) $(HWLOC_CFLAGS) $(DEFLATE_CFLAGS) $(CODEC_CFLAGS) $(JSON_CFLAGS) \
	$(MPFR_CFLAGS) $(UDUNITS_CFLAGS) $(CUDA_CFLAGS)
# The program and the libraries are linked from the same objects.
AM_CFLAGS = -std=gnu11 -Wall -Wextra -fPIC -fno-semantic-interposition
AM_NVCCFLAGS = -std=c++17 -Xcompiler -Wall,-Wextra,-fPIC
if WERROR
AM_CFLAGS += -Werror
AM_NVCCFLAGS += -Werror all-warnings
endif
dependencies = $(HDF5_LIBS) $(HWLOC_LIBS) $(DEFLATE_LIBS) $(CODEC_LIBS) $(JSON_LIBS) \
	$(MPFR_LIBS) $(UDUNITS_LIBS) $(CUDA_LIBS)
LDADD = libinner.a $(dependencies)


# Exactness needs IEEE arithmetic as written, so these flags come after the user's. Not trapping
# changes no value, and lets loops with comparisons be vectorised.
EXACT_CFLAGS = -fno-fast-math -ffp-contract=off -fno-trapping-math -fno-math-errno
EXACT_NVCCFLAGS = -fmad=false -ftz=false -prec-div=true -prec-sqrt=true
COMPILE = $(CC) $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) -ftree-vectorize $(CFLAGS) $(EXACT_CFLAGS)

bin_PROGRAMS = cudist
cudist_SOURCES = src/main.c

# These compile for the host and for the device.
portable_includes = \
	kernels/common/bit_rounding.h \
	kernels/common/block.h \
	kernels/common/cells.h \
	kernels/common/checksums.h \
	kernels/common/chunk.h \
	kernels/common/counting.h \
	kernels/common/deflate_format.h \
	kernels/common/differences.h \
	kernels/common/element.h \
	kernels/common/encoding_batch.h \
	kernels/common/estimate.h \
	kernels/common/exact.h \
	kernels/common/exponential.h \
	kernels/common/finishing.h \
	kernels/common/interpreter.h \
	kernels/common/kernel.h \
	kernels/common/moves.h \
	kernels/common/operations.h \
	kernels/common/pair.h \
	kernels/common/portable.h \
	kernels/common/positions.h \
	kernels/common/program.h \
	kernels/common/running.h \
	kernels/common/slide.h \
	kernels/common/sparse_map.h \
	kernels/common/strided_copy.h \
	kernels/common/strip.h \
	kernels/common/summed_figures.h \
	kernels/common/task.h \
	kernels/common/threads.h \
	kernels/common/trigonometry.h \
	kernels/common/window.h \
	kernels/common/window_steps.h \
	kernels/common/window_sum.h \
	kernels/decode/decode.h \
	kernels/decode/huffman.h \
	kernels/decode/inflate.h \
	kernels/decode/stream.h \
	kernels/decode/symbols.h \
	kernels/decode/window.h \
	kernels/encode/alphabets.h \
	kernels/encode/codes.h \
	kernels/encode/emit.h \
	kernels/encode/encode.h \
	kernels/encode/matches.h \
	kernels/encode/plan.h \
	kernels/encode/segment.h \
	kernels/encode/shuffle.h

ARFLAGS = cr
noinst_LIBRARIES = libinner.a libapi.a
libapi_a_SOURCES = \
	src/api/accumulator.c \
	src/api/buffer.c \
	src/api/call.c src/api/call.h \
	src/api/context.c src/api/context.h \
	src/api/dataset.c \
	src/api/job.c \
	src/api/reader.c
libinner_a_SOURCES = \
	$(portable_includes) \
	src/array/areas.c src/array/areas.h \
	src/array/axis.c src/array/axis.h \
	src/array/catalog.c src/array/catalog.h \
	src/array/cell_edges.c src/array/cell_edges.h \
	src/array/coordinate.c src/array/coordinate.h \
	src/array/copies.c src/array/copies.h \
	src/array/headers.c src/array/headers.h \
	src/array/input.c src/array/input.h \
	src/array/joining.c src/array/joining.h \
	src/array/likeness.c src/array/likeness.h \
	src/array/members.c src/array/members.h \
	src/array/opening.c src/array/opening.h \
	src/array/operand.c src/array/operand.h \
	src/array/part_cache.c src/array/part_cache.h \
	src/array/parts.c src/array/parts.h \
	src/array/reader.c src/array/reader.h \
	src/array/reconcile.c src/array/reconcile.h \
	src/array/series.c src/array/series.h \
	src/array/shared_times.c src/array/shared_times.h \
	src/array/timeline.c src/array/timeline.h \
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
	src/backend/cpu/maps.inc \
	src/backend/cpu/plain.inc \
	src/backend/cpu/planes.inc \
	src/backend/cpu/portable.c \
	src/backend/cpu/positions.inc \
	src/backend/cpu/products.inc \
	src/backend/cpu/program.inc \
	src/backend/cpu/steps.inc \
	src/backend/cpu/sum.inc \
	src/backend/cpu/weighted.inc \
	src/backend/downloader.c src/backend/downloader.h \
	src/backend/encoding.c src/backend/encoding.h \
	src/backend/gpu.h \
	src/backend/layer.h \
	src/backend/locks.h \
	src/backend/device_array.c src/backend/device_array.h \
	src/backend/placement.c src/backend/placement.h \
	src/backend/residence.c src/backend/residence.h \
	src/backend/running.c src/backend/running.h \
	src/backend/sparse_map.c src/backend/sparse_map.h \
	src/backend/summing.c src/backend/summing.h \
	src/backend/uploader.c src/backend/uploader.h \
	src/backend/workspace.c src/backend/workspace.h \
	src/cf/axis_values.c src/cf/axis_values.h \
	src/cf/calendar.c src/cf/calendar.h \
	src/cf/clock.c src/cf/clock.h \
	src/cf/conventions.c src/cf/conventions.h \
	src/cf/date_keys.c src/cf/date_keys.h \
	src/cf/decoding.c src/cf/decoding.h \
	src/cf/durations.c src/cf/durations.h \
	src/cf/nexus.c src/cf/nexus.h \
	src/cf/related.c src/cf/related.h \
	src/cf/role.c src/cf/role.h \
	src/cf/sphere.c src/cf/sphere.h \
	src/cf/time_variable.c src/cf/time_variable.h \
	src/cf/times.c src/cf/times.h \
	src/cf/units.c src/cf/units.h \
	src/cli/bars.c src/cli/bars.h \
	src/cli/bench.c \
	src/cli/command.h \
	src/cli/compare.c \
	src/cli/devices.c \
	src/cli/help.c src/cli/help.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/job.c \
	src/cli/job_text.c src/cli/job_text.h \
	src/cli/ls.c \
	src/cli/points.c \
	src/cli/progress.c src/cli/progress.h \
	src/cli/sample.c \
	src/cli/study.c \
	src/cli/table.c src/cli/table.h \
	src/cluster/assign.c src/cluster/assign.h \
	src/cluster/cores.c src/cluster/cores.h \
	src/cluster/heartbeat.c src/cluster/heartbeat.h \
	src/cluster/launcher.c src/cluster/launcher.h \
	src/cluster/messages.c src/cluster/messages.h \
	src/cluster/reducing.c src/cluster/reducing.h \
	src/cluster/requests.h \
	src/cluster/team.c src/cluster/team.h \
	src/codec/bytes.c src/codec/bytes.h \
	src/codec/codecs.c src/codec/codecs.h \
	src/codec/encoders.c src/codec/encoders.h \
	src/codec/filter.h \
	src/command/commands.c src/command/commands.h \
	src/command/options.c src/command/options.h \
	src/command/parsing.c src/command/parsing.h \
	src/command/terms.c src/command/terms.h \
	src/core/box.c src/core/box.h \
	src/core/budget.c src/core/budget.h \
	src/core/buffer.c src/core/buffer.h \
	src/core/cleanup.c src/core/cleanup.h \
	src/core/dtype.c src/core/dtype.h \
	src/core/error.c src/core/error.h \
	src/core/json.c src/core/json.h \
	src/core/map.c src/core/map.h \
	src/core/memory.c src/core/memory.h \
	src/core/parallel.c src/core/parallel.h \
	src/core/parse.c src/core/parse.h \
	src/core/pattern.c src/core/pattern.h \
	src/core/process.c src/core/process.h \
	src/core/real.c src/core/real.h \
	src/core/rounding.c src/core/rounding.h \
	src/core/sequence.c src/core/sequence.h \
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
	src/diff/equality.c src/diff/equality.h \
	src/diff/exclusion.c src/diff/exclusion.h \
	src/diff/findings.c src/diff/findings.h \
	src/diff/objects.c src/diff/objects.h \
	src/diff/walk.c src/diff/walk.h \
	src/engine/array_reader.c src/engine/array_reader.h \
	src/engine/context.c src/engine/context.h \
	src/engine/device/decode_queue.c src/engine/device/decode_queue.h \
	src/engine/device/device_encoder.c src/engine/device/device_encoder.h \
	src/engine/device/slot.c src/engine/device/slot.h \
	src/engine/faults.c src/engine/faults.h \
	src/engine/feed.h \
	src/engine/feeding.c src/engine/feeding.h \
	src/engine/pass/band.c src/engine/pass/band.h \
	src/engine/pass/band_tiles.c src/engine/pass/band_tiles.h \
	src/engine/pass/cells.c src/engine/pass/cells.h \
	src/engine/pass/counters.c src/engine/pass/counters.h \
	src/engine/pass/extraction.c src/engine/pass/extraction.h \
	src/engine/pass/pass.c src/engine/pass/pass.h \
	src/engine/pass/store_cells.c src/engine/pass/store_cells.h \
	src/engine/pass/stored.c src/engine/pass/stored.h \
	src/engine/pipeline.c src/engine/pipeline.h \
	src/engine/plan/plan.c src/engine/plan/plan.h \
	src/engine/plan/plan_request.h \
	src/engine/plan/planning.c src/engine/plan/planning.h \
	src/engine/plan/targets.c src/engine/plan/targets.h \
	src/engine/schedule.c src/engine/schedule.h \
	src/engine/worker.c src/engine/worker.h \
	src/expr/graph.c src/expr/graph.h \
	src/expr/stage_terms.c src/expr/stage_terms.h \
	src/expr/syntax.c src/expr/syntax.h \
	src/expr/typing.c src/expr/typing.h \
	src/format/access.c src/format/access.h \
	src/format/attribute.c src/format/attribute.h \
	src/format/axes.c src/format/axes.h \
	src/format/box_reader.c src/format/box_reader.h \
	src/format/classic/classic.c src/format/classic/classic.h \
	src/format/classic/header.c src/format/classic/header.h \
	src/format/decoder.c src/format/decoder.h \
	src/format/dependencies.c src/format/dependencies.h \
	src/format/extent.c src/format/extent.h \
	src/format/file.c src/format/file.h \
	src/format/format.h \
	src/format/hdf5/attributes.c src/format/hdf5/attributes.h \
	src/format/hdf5/chunks.c src/format/hdf5/chunks.h \
	src/format/hdf5/driver.c src/format/hdf5/driver.h \
	src/format/hdf5/elements.c src/format/hdf5/elements.h \
	src/format/hdf5/filters.c src/format/hdf5/filters.h \
	src/format/hdf5/hdf5.c src/format/hdf5/hdf5.h \
	src/format/hdf5/library.c src/format/hdf5/library.h \
	src/format/hdf5/new_file.c src/format/hdf5/new_file.h \
	src/format/hdf5/new_handles.h \
	src/format/hdf5/paths.c src/format/hdf5/paths.h \
	src/format/hdf5/pointers.c src/format/hdf5/pointers.h \
	src/format/hdf5/replica.c src/format/hdf5/replica.h \
	src/format/hdf5/selection.c src/format/hdf5/selection.h \
	src/format/hdf5/space.c src/format/hdf5/space.h \
	src/format/hdf5/storage.c src/format/hdf5/storage.h \
	src/format/hdf5/types.c src/format/hdf5/types.h \
	src/format/hdf5/virtual.c src/format/hdf5/virtual.h \
	src/format/io.c src/format/io.h \
	src/format/layout.c src/format/layout.h \
	src/format/lock.c src/format/lock.h \
	src/format/mapping.c src/format/mapping.h \
	src/format/memory/memory.c src/format/memory/memory.h \
	src/format/values.c src/format/values.h \
	src/job/comparing.c src/job/comparing.h \
	src/job/copy/copy.c src/job/copy/copy.h \
	src/job/copy/cuts.c src/job/copy/cuts.h \
	src/job/copy/forms.c src/job/copy/forms.h \
	src/job/copy/indices.c src/job/copy/indices.h \
	src/job/copy/items.c src/job/copy/items.h \
	src/job/copy/others.c src/job/copy/others.h \
	src/job/copy/rechunking.c src/job/copy/rechunking.h \
	src/job/copy/shapes.c src/job/copy/shapes.h \
	src/job/copy/skeleton.c src/job/copy/skeleton.h \
	src/job/copy/state.h \
	src/job/copy/transfer.c src/job/copy/transfer.h \
	src/job/each.c src/job/each.h \
	src/job/each_list.c src/job/each_list.h \
	src/job/feed_writing.c src/job/feed_writing.h \
	src/job/histogram.c src/job/histogram.h \
	src/job/inner_stage.c src/job/inner_stage.h \
	src/job/job.c src/job/job.h \
	src/job/label_search.c src/job/label_search.h \
	src/job/outcome.c src/job/outcome.h \
	src/job/run.c src/job/run.h \
	src/job/scratch.c src/job/scratch.h \
	src/job/stage.c src/job/stage.h \
	src/job/staging.c src/job/staging.h \
	src/job/variables.c src/job/variables.h \
	src/job/warnings.c src/job/warnings.h \
	src/job/window_feed.c src/job/window_feed.h \
	src/job/window_pass.c src/job/window_pass.h \
	src/query/abscissa.c src/query/abscissa.h \
	src/query/alignment.c src/query/alignment.h \
	src/query/arrays.c src/query/arrays.h \
	src/query/choice.c src/query/choice.h \
	src/query/coarsening.c src/query/coarsening.h \
	src/query/comparison.c src/query/comparison.h \
	src/query/compile.c src/query/compile.h \
	src/query/conversion.c src/query/conversion.h \
	src/query/defining.c src/query/defining.h \
	src/query/description.c src/query/description.h \
	src/query/domain.c src/query/domain.h \
	src/query/expression_units.c src/query/expression_units.h \
	src/query/groups.c src/query/groups.h \
	src/query/handover.c src/query/handover.h \
	src/query/inner.c src/query/inner.h \
	src/query/labels.c src/query/labels.h \
	src/query/location.c src/query/location.h \
	src/query/lowering/calculation.c src/query/lowering/calculation.h \
	src/query/lowering/lowering.c src/query/lowering/lowering.h \
	src/query/lowering/result.c src/query/lowering/result.h \
	src/query/lowering/task_inputs.c src/query/lowering/task_inputs.h \
	src/query/lowering/values.c src/query/lowering/values.h \
	src/query/map_targets.h \
	src/query/matching.c src/query/matching.h \
	src/query/measures.c src/query/measures.h \
	src/query/nearest.c src/query/nearest.h \
	src/query/query.c src/query/query.h \
	src/query/regridding.c src/query/regridding.h \
	src/query/request.h \
	src/query/resolving.c src/query/resolving.h \
	src/query/result_axes.c src/query/result_axes.h \
	src/query/scope.c src/query/scope.h \
	src/query/selection.c src/query/selection.h \
	src/query/selector.c src/query/selector.h \
	src/query/slicing.c src/query/slicing.h \
	src/query/source_grid.c src/query/source_grid.h \
	src/query/stage_result.h \
	src/query/storing.c src/query/storing.h \
	src/record/contents.c src/record/contents.h \
	src/record/findings.c src/record/findings.h \
	src/record/inputs.c src/record/inputs.h \
	src/record/job.c src/record/job.h \
	src/record/listing.c src/record/listing.h \
	src/record/options.c src/record/options.h \
	src/record/record.c src/record/record.h \
	src/record/result.c src/record/result.h \
	src/reduce/accumulators.c src/reduce/accumulators.h \
	src/reduce/combine.c src/reduce/combine.h \
	src/reduce/counters.c src/reduce/counters.h \
	src/reduce/edges.c src/reduce/edges.h \
	src/reduce/finish.c src/reduce/finish.h \
	src/reduce/moments.h \
	src/reduce/narrowing.c src/reduce/narrowing.h \
	src/reduce/quantiles.c src/reduce/quantiles.h \
	src/reduce/recount.c src/reduce/recount.h \
	src/reduce/reduction.c src/reduce/reduction.h \
	src/reduce/window.c src/reduce/window.h \
	src/regrid/link_table.c src/regrid/link_table.h \
	src/regrid/target_grid.c src/regrid/target_grid.h \
	src/regrid/weight_file.c src/regrid/weight_file.h \
	src/regrid/weights.c src/regrid/weights.h \
	src/study/bench.c src/study/bench.h \
	src/study/curve.c src/study/curve.h \
	src/study/curve_plot.c \
	src/study/gzip_trials.c src/study/gzip_trials.h \
	src/study/histogram_plot.c \
	src/study/plot.c src/study/plot.h \
	src/study/record_reader.c src/study/record_reader.h \
	src/study/scale.c src/study/scale.h \
	src/study/testbed.c src/study/testbed.h \
	src/study/trial.c src/study/trial.h \
	src/study/workload.c src/study/workload.h \
	src/write/annotate.c src/write/annotate.h \
	src/write/chunk_writer.c src/write/chunk_writer.h \
	src/write/chunking.c src/write/chunking.h \
	src/write/compression.c src/write/compression.h \
	src/write/coordinate_copy.c src/write/coordinate_copy.h \
	src/write/copier.c src/write/copier.h \
	src/write/csv.c src/write/csv.h \
	src/write/csv_columns.c src/write/csv_columns.h \
	src/write/dimensions.c src/write/dimensions.h \
	src/write/encoder.c src/write/encoder.h \
	src/write/file_sink.c src/write/file_sink.h \
	src/write/gather.c src/write/gather.h \
	src/write/longitudes.c src/write/longitudes.h \
	src/write/memory_sink.c src/write/memory_sink.h \
	src/write/new_coordinates.c src/write/new_coordinates.h \
	src/write/npy.c src/write/npy.h \
	src/write/output.c src/write/output.h \
	src/write/placed.c src/write/placed.h \
	src/write/plain_writer.c src/write/plain_writer.h \
	src/write/precision.c src/write/precision.h \
	src/write/provenance.h \
	src/write/references.c src/write/references.h \
	src/write/result.c src/write/result.h \
	src/write/sink.h \
	src/write/temp_file.c src/write/temp_file.h

if CUDA
libinner_a_SOURCES += \
	kernels/baseline.cu \
	kernels/bins.cuh \
	kernels/cells.cu \
	kernels/compare.cu \
	kernels/copies.cu \
	kernels/counting.cu \
	kernels/decode.cu \
	kernels/device.cuh \
	kernels/digits.cuh \
	kernels/launch.h \
	kernels/encode.cu \
	kernels/finishing.cu \
	kernels/maps.cu \
	kernels/positions.cu \
	kernels/products.cu \
	kernels/program.cu \
	kernels/slide.cu \
	kernels/slices.cuh \
	kernels/sum.cu \
	kernels/warp_cells.cuh \
	src/backend/cuda/backend.c \
	src/backend/cuda/baselines.c \
	src/backend/cuda/cuda.h \
	src/backend/cuda/gpu.c
else
libinner_a_SOURCES += src/backend/cuda/absent.c
endif

# Automake tracks no dependencies for .cu files, so each depends on every header that it may use.
kernel_includes = \
	$(portable_includes) \
	kernels/bins.cuh \
	kernels/device.cuh \
	kernels/digits.cuh \
	kernels/launch.h \
	kernels/slices.cuh \
	kernels/warp_cells.cuh
kernels/baseline.o kernels/cells.o kernels/compare.o kernels/copies.o kernels/counting.o \
	kernels/decode.o kernels/encode.o kernels/finishing.o kernels/maps.o kernels/positions.o \
	kernels/products.o kernels/program.o kernels/slide.o kernels/sum.o: $(kernel_includes)

.cu.o:
	$(AM_V_GEN)$(NVCC) -I$(srcdir) $(AM_NVCCFLAGS) $(CUDA_ARCH) $(NVCCFLAGS) $(EXACT_NVCCFLAGS) -c -o $@ $<

# Both libraries show only the names that begin with cudist_. The number after .so rises when a
# program that was linked with the last would no longer work.
include_HEADERS = include/cudist.h include/cudist_mpi.h
librariesdir = $(libdir)
libraries_DATA = libcudist.a libcudist.so.0
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = cudist.pc
CLEANFILES = $(libraries_DATA) cudist.o
api_objects = -Wl,--whole-archive libapi.a -Wl,--no-whole-archive libinner.a
LINK_SHARED = $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/api/exports.map $(api_objects)

libcudist.so.0: libapi.a libinner.a src/api/exports.map
	$(AM_V_GEN)$(LINK_SHARED) -Wl,-soname,$@ $(dependencies) $(LIBS)

# objcopy cannot hide the symbols of CUB that nm shows as "u", for unique, until it has made them weak.
libcudist.a: libapi.a libinner.a
	$(AM_V_GEN)$(CC) -r -nostdlib -o cudist.o -Wl,--force-group-allocation $(api_objects) && \
		$(OBJCOPY) $$($(NM) cudist.o | sed -n 's/.* u /--weaken-symbol=/p') cudist.o && \
		$(OBJCOPY) --wildcard --keep-global-symbol='cudist_*' cudist.o && \
		rm -f $@ && $(AR) $(ARFLAGS) $@ cudist.o && $(RANLIB) $@

nobase_dist_pkgdata_DATA = input/a.h5 input/b.h5 jobs/site.sh
nobase_dist_pkgdata_SCRIPTS = jobs/node.sbatch jobs/nodes.sbatch jobs/report.sbatch \
	jobs/scale.sbatch jobs/submit jobs/submit-study
nobase_dist_doc_DATA = README.md CHANGELOG.md LICENSE docs/analyses.md docs/architecture.md docs/c.md \
	docs/clusters.md docs/commands.md docs/comparing.md docs/copying.md docs/decoding.md \
	docs/distributions.md docs/expressions.md docs/files.md docs/installing.md docs/json.md \
	docs/maps.md docs/numbers.md docs/outputs.md docs/pairing.md docs/performance.md docs/python.md \
	docs/recipes.md docs/scaling.md docs/scaling.svg docs/selecting.md docs/series.md \
	docs/testing.md docs/times.md docs/internals/arithmetic.md docs/internals/deflate.md \
	docs/internals/engine.md docs/internals/inflate.md docs/internals/maps.md \
	docs/internals/windows.md
man_MANS = docs/cudist.1
EXTRA_DIST = bootstrap docs/spack/package.py docs/completion.bash input/generate \
	src/api/exports.map pyproject.toml setup.py python

completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	$(INSTALL_DATA) $(srcdir)/docs/completion.bash "$(DESTDIR)$(completiondir)/cudist"
install-data-hook:
	ln -sf libcudist.so.0 "$(DESTDIR)$(libdir)/libcudist.so"
uninstall-local:
	rm -f "$(DESTDIR)$(libdir)/libcudist.so"
	rm -f "$(DESTDIR)$(completiondir)/cudist"

include tests/Makefile.am

# clang-tidy on each C file of this build, with the flags that it is compiled with.
tidied = $(filter %.c,$(sort $(SOURCES)))
tidy: $(tidied:=.tidy)
%.c.tidy: %.c
	clang-tidy --quiet $< -- $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11
.PHONY: tidy
