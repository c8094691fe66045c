# CUDIST_HDF5
# Serial or parallel. A prefix comes from --with-hdf5, or from a variable that HDF5 modules set.
AC_DEFUN([CUDIST_HDF5], [
  AC_ARG_WITH([hdf5], [AS_HELP_STRING([--with-hdf5=DIR],
    [HDF5's prefix @<:@HDF5_ROOT, HDF5_DIR, HDF5_HOME, pkg-config, or where h5cc is@:>@])])
  AS_CASE([$with_hdf5],
    [no], [AC_MSG_ERROR([cudist needs HDF5])],
    [''|yes], [
      # To CMake's users HDF5_DIR is not a prefix.
      for hdf5_prefix in "$HDF5_ROOT" "$HDF5_DIR" "$HDF5_HOME" ''; do
        test -n "$hdf5_prefix" && test -f "$hdf5_prefix/include/hdf5.h" && break
      done],
    [hdf5_prefix=$with_hdf5])
  AS_IF([test -z "$hdf5_prefix"], [
    PKG_CHECK_MODULES([HDF5], [hdf5], [], [
      AC_PATH_PROGS([H5CC], [h5cc h5pcc])
      HDF5_CFLAGS= HDF5_LIBS=-lhdf5 hdf5_prefix=${H5CC%/bin/*}])])
  AS_IF([test -n "$hdf5_prefix"], [
    AS_IF([test ! -f "$hdf5_prefix/include/hdf5.h"],
      [AC_MSG_ERROR([there is no HDF5 in $hdf5_prefix: include/hdf5.h is missing; install libhdf5-dev, or give --with-hdf5=DIR])])
    hdf5_libdir=$hdf5_prefix/lib
    ls "$hdf5_prefix"/lib64/libhdf5.* >/dev/null 2>&1 && hdf5_libdir=$hdf5_prefix/lib64
    HDF5_CFLAGS="-I$hdf5_prefix/include"
    HDF5_LIBS="-L$hdf5_libdir -Wl,-rpath,$hdf5_libdir -lhdf5"])
  HDF5_CFLAGS="$HDF5_CFLAGS $MPI_CFLAGS" HDF5_LIBS="-lhdf5_hl $HDF5_LIBS $MPI_LIBS"
  CUDIST_REQUIRE([HDF5], [HDF5 1.10.7 or later], [hdf5.h], [H5Sselect_project_intersection],
    [install libhdf5-dev, or give --with-hdf5=DIR])
  CUDIST_WITH_FLAGS([$HDF5_CFLAGS], [$HDF5_LIBS], [
    AC_CHECK_FUNCS([H5Dchunk_iter])
    AC_CHECK_DECL([H5_HAVE_PARALLEL], [hdf5_kind=parallel], [hdf5_kind=serial], [[#include <hdf5.h>]])
    hdf5_version=$(printf '#include <hdf5.h>\nH5_VERS_MAJOR . H5_VERS_MINOR . H5_VERS_RELEASE\n' |
      $CC $CPPFLAGS -E -P - | tail -n 1 | tr -d ' ')])
  hdf5_summary="$hdf5_version, $hdf5_kind${hdf5_prefix:+, in $hdf5_prefix}"
])
