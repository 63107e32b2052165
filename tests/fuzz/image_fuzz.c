/* Any bytes get a verdict and a reason, and PTX or a reason, without a read past their end. */
#include <stdlib.h>

#include "ptxrewrite/image.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct umt_error why = {0}, err = {0};
    if (umt_image_managed(data, size, 0, &why) != UMT_MANAGED_ABSENT && !why.message[0])
        abort();
    struct umt_ptx_source ptx = {0};
    if (!umt_image_ptx(data, size, &(struct umt_image_user){90, false, ""}, &ptx, &err) &&
        !err.message[0])
        abort();
    umt_ptx_source_free(&ptx);
    return 0;
}
