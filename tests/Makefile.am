# Included by the top Makefile.am.
check_PROGRAMS = tests/batch tests/faulty tests/inflater $(unit_tests)
tests_batch_SOURCES = tests/programs/batch.c tests/programs/mock_device.c
tests_batch_LDFLAGS = -Wl,--wrap=gpu_list,--wrap=gpu_start
tests_inflater_SOURCES = tests/programs/inflater.c tests/programs/mock_device.c
tests_inflater_LDFLAGS = $(tests_batch_LDFLAGS)
check_LIBRARIES = tests/libmock.a
tests_libmock_a_SOURCES = tests/programs/mock_device.c

# The library for the Python package's tests, which has the mock device too.
check_DATA = tests/libcudist.so
CLEANFILES += $(check_DATA)
tests/libcudist.so: libcudist.so.0 tests/libmock.a
	$(AM_V_GEN)$(LINK_SHARED) $(tests_batch_LDFLAGS) tests/libmock.a libinner.a $(dependencies) $(LIBS)

tests_faulty_SOURCES = src/main.c tests/programs/faults.c
tests_faulty_LDFLAGS = -Wl,--wrap=mmap,--wrap=pread,--wrap=pwrite,--wrap=fsync,--wrap=link \
	-Wl,--wrap=rename,--wrap=MPI_Finalize
if CUDA
tests_faulty_LDFLAGS += -Wl,--wrap=cudaSetDevice,--wrap=cudaMalloc,--wrap=cudaEventSynchronize \
		-Wl,--wrap=cudaDeviceGetAttribute
check_PROGRAMS += tests/four_gpus
tests_four_gpus_SOURCES = src/main.c tests/programs/four_gpus.c
tests_four_gpus_LDFLAGS = $(tests_batch_LDFLAGS) \
	-Wl,--wrap=cudaSetDevice,--wrap=cudaGetDevice,--wrap=cudaDeviceGetAttribute,--wrap=cudaMalloc \
	-Wl,--wrap=cudaFree,--wrap=cudaMemGetInfo,--wrap=cudaHostRegister,--wrap=cudaHostUnregister \
	-Wl,--wrap=cudaEventCreateWithFlags,--wrap=cudaEventRecord,--wrap=cudaMemsetAsync \
	-Wl,--wrap=cudaMemcpyAsync,--wrap=cudaGetLastError
endif

tests_unit_alone_SOURCES = tests/unit/alone.c tests/unit/tap.h
tests_unit_sequence_SOURCES = tests/unit/sequence.c tests/unit/tap.h
tests_unit_assign_SOURCES = tests/unit/assign.c tests/unit/tap.h
tests_unit_queue_SOURCES = tests/unit/queue.c tests/unit/tap.h
tests_unit_plan_SOURCES = tests/unit/plan.c tests/unit/tap.h
tests_unit_mutations_SOURCES = tests/unit/mutations.c tests/programs/parsers.c tests/programs/parsers.h

# Built by tests/extended, with clang's -fsanitize=fuzzer-no-link in CFLAGS.
EXTRA_PROGRAMS = tests/fuzzer
tests_fuzzer_SOURCES = tests/programs/parsers.c
tests_fuzzer_LDFLAGS = -fsanitize=fuzzer

# Built by tests/test_library.py, against the installed library.
EXTRA_PROGRAMS += tests/client
tests_client_SOURCES = tests/programs/client.c
tests_client_LDADD = libcudist.a $(dependencies)

# Built by tests/benchmarks/frames.py.
EXTRA_PROGRAMS += tests/inflate
tests_inflate_SOURCES = tests/benchmarks/inflate.c tests/programs/mock_device.c
tests_inflate_LDFLAGS = $(tests_batch_LDFLAGS)

# Built by tests/benchmarks/writing.py.
EXTRA_PROGRAMS += tests/deflate
tests_deflate_SOURCES = tests/benchmarks/deflate.c tests/programs/mock_device.c
tests_deflate_LDFLAGS = $(tests_batch_LDFLAGS)

unit_tests = tests/unit/alone tests/unit/sequence tests/unit/assign tests/unit/queue tests/unit/mutations tests/unit/plan
script_tests = \
	tests/test_sum.py \
	tests/test_stages.py \
	tests/test_windows.py \
	tests/test_feeds.py \
	tests/test_trends.py \
	tests/test_analyses.py \
	tests/test_elementwise.py \
	tests/test_expressions.py \
	tests/test_functions.py \
	tests/test_weights.py \
	tests/test_regrid.py \
	tests/test_selecting.py \
	tests/test_series.py \
	tests/test_copy.py \
	tests/test_copy_meaning.py \
	tests/test_copy_cuts.py \
	tests/test_each.py \
	tests/test_storing.py \
	tests/test_tables.py \
	tests/test_groups.py \
	tests/test_formats.py \
	tests/test_interchange.py \
	tests/test_statistics.py \
	tests/test_positions.py \
	tests/test_compare.py \
	tests/test_whole_files.py \
	tests/test_disguises.py \
	tests/test_times.py \
	tests/test_units.py \
	tests/test_joining.py \
	tests/test_maps.py \
	tests/test_meaning.py \
	tests/test_histogram.py \
	tests/test_quantiles.py \
	tests/test_axes.py \
	tests/test_layouts.py \
	tests/test_listing.py \
	tests/test_decode.py \
	tests/test_inflate.py \
	tests/test_deflate.py \
	tests/test_corpus.py \
	tests/test_inputs.py \
	tests/test_missing.py \
	tests/test_pairing.py \
	tests/test_virtual.py \
	tests/test_outputs.py \
	tests/test_library.py \
	tests/test_python.py \
	tests/test_python_reads.py \
	tests/test_cli.py \
	tests/test_configure.py \
	tests/test_manual.py \
	tests/test_study.py \
	tests/test_faults.py \
	tests/test_slurm.py

TESTS = $(unit_tests) $(script_tests)
TEST_EXTENSIONS = .py
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
PY_LOG_DRIVER = $(LOG_DRIVER)
PY_LOG_COMPILER = $(PYTHON) -B
AM_TESTS_ENVIRONMENT = export CUDIST_BUILD='$(abs_builddir)' MPIEXEC='$(MPIEXEC)';

EXTRA_DIST += $(script_tests) tests/extended tests/support tests/benchmarks
