"""A Spack recipe. Copy it into a repository of your own, and see docs/installing.md."""

from spack.package import conflicts, depends_on, license, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Cudist(AutotoolsPackage, CudaPackage):
    """Exact arithmetic on HDF5 and netCDF arrays, on MPI ranks and GPUs."""

    has_code = False  # The source comes from `spack dev-build`.

    license("MIT")
    version("0.2.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")  # Spack asks for it before it runs autoreconf.
    depends_on("pkgconfig", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.7: +hl")
    depends_on("hwloc@2:")
    depends_on("libdeflate")
    depends_on("json-c@0.14:")
    depends_on("mpfr")
    depends_on("udunits@2.2:")
    depends_on("zstd")
    depends_on("lz4")
    depends_on("c-blosc@1.16:")
    depends_on("liblzf")
    depends_on("cuda@11.7:", when="+cuda")
    conflicts("platform=darwin", msg="cudist runs on Linux")

    def configure_args(self) -> list[str]:
        spec = self.spec
        args = [f"--with-hdf5={spec['hdf5'].prefix}", f"MPICC={spec['mpi'].mpicc}"]
        if spec.satisfies("~cuda"):
            return [*args, "--without-cuda"]
        architectures = ",".join(spec.variants["cuda_arch"].value).replace("none", "all-major")
        return [*args, f"--with-cuda={spec['cuda'].prefix}", f"--with-cuda-arch={architectures}"]
