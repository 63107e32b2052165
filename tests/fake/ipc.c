/* Plain and pooled memory, shared between processes: the other one opens the file through /proc. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/map.h"
#include "tests/fake/memory.h"

struct export
{
    pid_t process;
    int file;
    CUdevice device;
    uint64_t inode, bytes;
};

static struct umt_map opened; /* addresses, by inode */

static uint64_t inode_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_ino : 0;
}

static void describe(const struct fake_range *range, void *data, size_t data_bytes)
{
    struct export export = {getpid(), range->file, range->device, inode_of(range->file),
                            range->bytes};
    memset(data, 0, data_bytes);
    memcpy(data, &export, sizeof export);
}

static CUresult open_export(CUdeviceptr *address, const void *data)
{
    struct export export;
    memcpy(&export, data, sizeof export);
    FAKE_TRY(fake_check_current());
    if (export.process == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    struct fake_range *range = fake_range_at(*umt_map_at(&opened, export.inode));
    if (!range || !range->imports || inode_of(range->file) != export.inode) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", export.process, export.file);
        int file = open(path, O_RDWR | O_CLOEXEC);
        if (file < 0)
            return CUDA_ERROR_INVALID_VALUE;
        if (inode_of(file) != export.inode) {
            close(file);
            return CUDA_ERROR_INVALID_VALUE;
        }
        range = fake_place_range((struct fake_range){.bytes = export.bytes,
                                                     .kind = FAKE_DEVICE,
                                                     .device = export.device,
                                                     .file = file,
                                                     .owner = fake_context()});
        if (!range)
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    range->imports++;
    *address = *umt_map_at(&opened, export.inode) = range->address;
    return CUDA_SUCCESS;
}

/* An address inside an allocation stands for all of it. */
CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(dptr);
    if (!range || !range->owner || range->kind != FAKE_DEVICE || range->imports)
        return CUDA_ERROR_INVALID_VALUE;
    describe(range, pHandle, sizeof *pHandle);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    FAKE_LOCKED;
    return Flags > CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS ? CUDA_ERROR_INVALID_VALUE
                                                      : open_export(pdptr, &handle);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at(dptr);
    if (!range || range->address != dptr || !range->imports)
        return CUDA_ERROR_INVALID_VALUE;
    if (range->imports == 1)
        return cuMemFree(dptr);
    range->imports--;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *shareData_out, CUdeviceptr ptr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(ptr);
    if (!range || !range->pool || !fake_pool_properties(range->pool)->handleTypes)
        return CUDA_ERROR_INVALID_VALUE;
    describe(range, shareData_out, sizeof *shareData_out);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolImportPointer(CUdeviceptr *ptr_out, CUmemoryPool pool,
                                CUmemPoolPtrExportData *shareData)
{
    FAKE_LOCKED;
    return pool ? open_export(ptr_out, shareData) : CUDA_ERROR_INVALID_VALUE;
}
