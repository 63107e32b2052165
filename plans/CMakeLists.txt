umt_library(plans
  SOURCES advice.c backend.c configs.c extents.c forecast.c kalman.c launch_history.c learner.c lines.c moves.c
          parse.c pattern_index.c placement.c plan.c policy.c print.c ranks.c reaches.c regions.c reuse.c settings.c
          shared_blocks.c size_profile.c
  USES umt_support)
