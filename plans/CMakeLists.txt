umt_library(plans
  SOURCES advice.c backend.c configs.c lines.c parse.c pattern_index.c placement.c plan.c print.c ranks.c settings.c shared_blocks.c
          size_profile.c
  USES umt_support)
