# CUDIST_MPI
# Takes the flags from the MPI compiler wrapper, so that any C compiler can be used.
AC_DEFUN([CUDIST_MPI], [
  AC_ARG_VAR([MPICC], [the MPI compiler wrapper to take flags from])
  AC_ARG_VAR([MPIEXEC], [the MPI launcher, for the tests])
  AC_PATH_PROGS([MPICC], [mpicc])
  AC_PATH_PROGS([MPIEXEC], [mpirun mpiexec], [mpirun])
  MPI_CFLAGS= MPI_LIBS=
  AS_IF([test -n "$MPICC"], [
    dnl Intel MPI puts quotes around its folders.
    for word in $("$MPICC" -show | tr -d "\"'" | sed 's/-Xlinker  */-Wl,/g; s/-isystem  */-isystem/g'); do
      AS_CASE([$word],
        [-I*|-D*|-isystem*], [MPI_CFLAGS="$MPI_CFLAGS $word"],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $word"])
    done])
  CUDIST_REQUIRE([MPI], [MPI], [mpi.h], [MPI_Iallreduce],
    [install libopenmpi-dev, load an MPI module, or set MPICC])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
  mpi_summary=${MPICC:-built into $CC}
])
