#include "src/backend/gpu.h"

#include "src/backend/cuda/cuda.h"
#include "src/core/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static bool describe(int device, struct gpu *gpu, struct error *error)
{
    struct cudaDeviceProp properties;
    int memory_kilohertz;
    if (!CUDA(error, cudaGetDeviceProperties, &properties, device) ||
        !CUDA(error, cudaDeviceGetAttribute, &memory_kilohertz, cudaDevAttrMemoryClockRate, device))
        return false;
    *gpu = (struct gpu){
        .uuid = "GPU",
        .major = properties.major,
        .minor = properties.minor,
        .multiprocessors = properties.multiProcessorCount,
        .memory_bytes = properties.totalGlobalMem,
        /* Two transfers per clock. */
        .peak_bytes_per_second = 2e3 * memory_kilohertz * properties.memoryBusWidth / 8,
    };
    snprintf(gpu->name, sizeof gpu->name, "%s", properties.name);
    snprintf(gpu->pci, sizeof gpu->pci, "%04x:%02x:%02x.0", (unsigned)properties.pciDomainID,
             (unsigned char)properties.pciBusID, (unsigned char)properties.pciDeviceID);
    for (int i = 0; i < 16; i++)
        text_append(gpu->uuid, sizeof gpu->uuid, "%s%02x",
                    i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                    (unsigned char)properties.uuid.bytes[i]);
    return true;
}

static bool explain_absence(cudaError_t status, struct error *error)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0 || status == cudaErrorStubLibrary)
        return FAIL(error, "no NVIDIA driver is installed on this host");
    if (status == cudaErrorInsufficientDriver)
        return FAIL(error,
                    "the NVIDIA driver supports CUDA %d.%d, but cudist was built with CUDA %s",
                    driver / 1000, driver % 1000 / 10, gpu_runtime_version());
    if (status != cudaSuccess && status != cudaErrorNoDevice)
        return cuda_succeeded(status, "cudaGetDeviceCount", error);
    if (visible)
        return FAIL(error, "no GPU is visible with CUDA_VISIBLE_DEVICES='%s'", visible);
    return FAIL(error, "the NVIDIA driver finds no GPU; in a SLURM job, ask for --gpus-per-node");
}

bool gpu_list(struct gpu gpus[MAX_GPUS], int *count, struct error *error)
{
    int found = 0;
    cudaError_t status = cudaGetDeviceCount(&found);
    *count = 0;
    if (status != cudaSuccess || found == 0)
        return explain_absence(status, error);
    found = MIN(found, MAX_GPUS);
    for (int device = 0; device < found; device++)
        if (!describe(device, &gpus[device], error))
            return false;
    *count = found;
    return true;
}

const char *gpu_runtime_version(void)
{
    static _Thread_local char version[16];
    snprintf(version, sizeof version, "%d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    return version;
}

/* A binding is the driver's current context, which every runtime in the process goes by. The
 * runtime's own cudaSetDevice could not take a thread back to having none. */
static _Atomic(void *) get_binding, set_binding;

/* Until some runtime has loaded the driver, no thread is bound. */
static bool find_driver(void)
{
    void *driver = get_binding ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver) {
        set_binding = dlsym(driver, "cuCtxSetCurrent");
        get_binding = dlsym(driver, "cuCtxGetCurrent");
    }
    return get_binding != NULL;
}

void *gpu_thread_binding(void)
{
    void *binding = NULL;
    if (find_driver())
        ((int (*)(void **))get_binding)(&binding);
    return binding;
}

void gpu_restore_binding(void *binding)
{
    if (gpu_thread_binding() != binding)
        ((int (*)(void *))set_binding)(binding);
}
