umt_library(hints SOURCES ballast.c host_pool.c managed.c mapping.c own_advice.c pinned.c USES umt_driver umt_plans)
