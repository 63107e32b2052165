/* Turns a program's NVTX ranges into phases, by standing in as NVTX's injection library.
 * Ranges in a named domain are a library's own business, and are left out. */
#include <dlfcn.h>
#include <stdlib.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "plans/settings.h"
#include "preload/hooks.h"
#include "preload/phases.h"
#include "support/numbers.h"
#include "support/text.h"

static int push_text(const char *name)
{
    phases_begin(name);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_event(const nvtxEventAttributes_t *event)
{
    bool is_text = event && (event->messageType == NVTX_MESSAGE_TYPE_ASCII ||
                             event->messageType == NVTX_MESSAGE_TYPE_REGISTERED);
    return push_text(is_text ? event->message.ascii : NULL);
}

static int push_wide(const wchar_t *name)
{
    char *narrow = name ? umt_format("%ls", name) : NULL;
    int level = push_text(narrow);
    free(narrow);
    return level;
}

static int pop(void)
{
    phases_end();
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return domain ? NVTX_NO_PUSH_POP_TRACKING : push_event(event);
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    return domain ? NVTX_NO_PUSH_POP_TRACKING : pop();
}

static void *create_domain(const void *name)
{
    static char any_named_domain;
    (void)name;
    return &any_named_domain;
}

/* The handle of a registered string is a copy of it. */
static void *register_text(nvtxDomainHandle_t domain, const char *text)
{
    return domain || !text ? NULL : umt_strdup(text);
}

UMT_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        void *function;
    } callbacks[] = {
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push_text},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, push_wide},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, push_event},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, create_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateW, create_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_text},
    };
    const NvtxExportTableCallbacks *tables = get_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; tables && i < UMT_COUNT(callbacks); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (tables->GetModuleFunctionTable(callbacks[i].module, &table, &size) &&
            callbacks[i].id <= size)
            *table[callbacks[i].id] = (NvtxFunctionPointer)callbacks[i].function;
    }
    return tables != NULL;
}

/* Another tool's injection, if there is one, stays. */
__attribute__((constructor)) static void offer_to_nvtx(void)
{
    struct umt_settings settings;
    Dl_info self;
    umt_settings_import(&settings);
    if (settings.output && dladdr((void *)offer_to_nvtx, &self))
        setenv("NVTX_INJECTION64_PATH", self.dli_fname, 0);
}
