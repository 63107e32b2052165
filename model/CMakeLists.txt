umt_library(model
  SOURCES bound.c condense.c contest.c descent.c findings.c ledger.c link.c link_maps.c load.c lots.c
          machine.c managed.c pack.c pinned.c predict.c print.c print_json.c repeats.c residence.c rules.c
          search.c stays.c timing.c trace.c traffic.c uvm.c
  USES umt_recording umt_plans umt_support m)
