AC_PREREQ([2.69])
AC_INIT([cudist], [0.2.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects nostdinc tar-ustar -Wall -Wno-override -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-g -O3}"
AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AC_CHECK_TOOL([NM], [nm])
PKG_PROG_PKG_CONFIG
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([fma], [m])

CUDIST_MPI
CUDIST_HDF5
CUDIST_LIBRARY([HWLOC], [hwloc], [-lhwloc], [hwloc.h], [hwloc_topology_set_all_types_filter], [libhwloc-dev])
CUDIST_LIBRARY([DEFLATE], [libdeflate], [-ldeflate], [libdeflate.h], [libdeflate_zlib_decompress], [libdeflate-dev])
CUDIST_LIBRARY([JSON], [json-c], [-ljson-c], [json.h], [json_object_new_uint64], [libjson-c-dev])
CUDIST_LIBRARY([MPFR], [mpfr], [-lmpfr -lgmp], [mpfr.h], [mpfr_get_str], [libmpfr-dev])
CUDIST_LIBRARY([UDUNITS], [udunits], [-ludunits2], [udunits2.h], [ut_read_xml], [libudunits2-dev])
CUDIST_CODEC([ZSTD], [libzstd], [zstd], [libzstd-dev])
CUDIST_CODEC([LZ4], [liblz4], [LZ4], [liblz4-dev])
CUDIST_CODEC([BLOSC], [blosc >= 1.16], [Blosc], [libblosc-dev])
CUDIST_CODEC([LZF], [liblzf], [LZF], [liblzf-dev])
CUDIST_CUDA

AC_ARG_VAR([PYTHON], [a Python with h5py and NumPy, for the tests])
AC_CACHE_CHECK([for a Python with h5py, for the tests], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import h5py' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=python3])])
PYTHON=$ac_cv_path_PYTHON

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_LINKS([input/a.h5:input/a.h5 input/b.h5:input/b.h5])
AC_CONFIG_FILES([Makefile docs/cudist.1 cudist.pc:src/api/cudist.pc.in])
AC_OUTPUT

cat <<END

$PACKAGE_STRING is configured.

  Prefix    $prefix
  Compiler  $CC $CFLAGS
  MPI       $mpi_summary
  HDF5      $hdf5_summary
  Codecs    gzip, bitshuffle$codec_summary$codec_absences
  CUDA      $cuda_summary

END
