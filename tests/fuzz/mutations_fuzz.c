/* Any bytes, as a file of mutations. */
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "workloads/multihit/cohort.h"
#include "workloads/multihit/mutations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file file = fuzz_file_of(data, size);
    struct mh_cohort cohort = {0};
    struct umt_error err;
    if (mh_cohort_read(file.path, NULL, &(struct mh_read_opts){.prefix = ""}, NULL, &cohort, &err))
        mh_cohort_checksum(&cohort);
    mh_cohort_free(&cohort);
    umt_notes_forget();
    close(file.fd);
    return 0;
}
