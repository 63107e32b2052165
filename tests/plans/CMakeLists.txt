umt_unit_test(plan_test SOURCES plan_test.c USES umt_plans)
umt_unit_test(placement_test SOURCES placement_test.c USES umt_plans)
umt_unit_test(policy_test SOURCES policy_test.c USES umt_plans)
umt_unit_test(extents_test SOURCES extents_test.c USES umt_plans)
