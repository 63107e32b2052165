/* The policy, run against simulated programs whose true costs it has to learn. Times are in
 * crossings of one array. */
#include <math.h>

#include "plans/policy.h"
#include "support/numbers.h"
#include "tests/unit.h"

#define ARRAY_BYTES (128 * UMT_MIB)
#define CROSSING_SECONDS ((double)ARRAY_BYTES / 51e9)

enum { MAX_ARRAYS = 64, BLOCKS = ARRAY_BYTES / UMT_BLOCK_BYTES };

struct machine {
    struct umt_plan plan;
    struct umt_policy_state *policy;
    umt_actions actions;
    uint64_t threads, budget_bytes, device_bytes, host_bytes[MAX_ARRAYS], measurement;
    double time, moved; /* the latter in arrays fetched */
    unsigned quiet_points;
    unsigned used_blocks; /* of each array, from its front */
    bool is_on_host[MAX_ARRAYS][BLOCKS];
    size_t queue_length; /* launches that may be under way, whose times are not yet known */
    UMT_VEC(struct umt_policy_event) queue;
};

/* What a kernel does with one array. */
struct access {
    uint64_t array;
    double crossings;
    enum { WHOLE, HIDDEN, ONLY_FRONT, OPEN_FRONT } shown; /* by its pointer */
};

static bool step(struct machine *machine, struct umt_policy_event event)
{
    bool waits = false;
    umt_policy_step(machine->policy, &event, &machine->actions);
    umt_vec_each (action, &machine->actions) {
        uint64_t in = action->on_device ? action->bytes : 0, out = action->bytes - in;
        waits |= action->type == UMT_DO_WAIT;
        if (action->type == UMT_DO_MEASURE)
            machine->measurement = action->measurement;
        if (action->type == UMT_DO_PLACE) {
            machine->device_bytes += in;
            machine->host_bytes[action->region] += out;
        } else if (action->type == UMT_DO_MOVE) {
            machine->device_bytes += in - out;
            machine->host_bytes[action->region] += out - in;
            machine->moved += (double)in / ARRAY_BYTES;
            machine->time += 1.05 * (double)in / ARRAY_BYTES;
        }
        if (action->type == UMT_DO_PLACE || action->type == UMT_DO_MOVE)
            memset(machine->is_on_host[action->region] + action->offset / UMT_BLOCK_BYTES,
                   !action->on_device, action->bytes / UMT_BLOCK_BYTES);
        assert_true(machine->device_bytes <= machine->budget_bytes);
    }
    return waits;
}

static struct machine *start(enum umt_backend backend, unsigned arrays, unsigned in_budget,
                             const char *rule)
{
    static const char *const names[] = {"first", "other"};
    struct machine *machine = umt_calloc(1, sizeof *machine);
    if (rule)
        assert_true(umt_plan_add_policy(&machine->plan, rule, NULL));
    machine->threads = 1 << 20;
    machine->used_blocks = BLOCKS;
    machine->budget_bytes = in_budget * ARRAY_BYTES;
    machine->policy = umt_policy_create(
        &(struct umt_policy_options){&machine->plan, backend, machine->budget_bytes, 512, 0});
    for (unsigned i = 0; i < arrays; i++) {
        struct umt_subject subject = {names[i > 0], "other", i + 1, ARRAY_BYTES};
        step(machine, (struct umt_policy_event){UMT_ON_ALLOCATE, i, .subject = &subject});
    }
    return machine;
}

static void stop(struct machine *machine)
{
    umt_policy_destroy(machine->policy);
    umt_plan_free(&machine->plan);
    umt_vec_free(&machine->actions);
    umt_vec_free(&machine->queue);
    free(machine);
}

static void finish_launches(struct machine *machine, size_t left)
{
    while (machine->queue.count > left) {
        step(machine, machine->queue.items[0]);
        umt_vec_remove(&machine->queue, 0);
    }
}

/* `compute` is time that the kernel takes wherever its data lie, and that hides the link's. */
static void launch(struct machine *machine, uint64_t key, double compute,
                   const struct access *accesses, size_t count)
{
    struct umt_use uses[MAX_ARRAYS];
    struct umt_policy_launch described = {"kernel", key, machine->threads, .uses = uses};
    for (size_t i = 0; i < count; i++)
        if (accesses[i].shown != HIDDEN)
            uses[described.use_count++] = (struct umt_use){
                accesses[i].array, 0, accesses[i].shown ? ARRAY_BYTES / 8 : ARRAY_BYTES,
                (unsigned)i, accesses[i].shown == OPEN_FRONT};
    machine->measurement = 0;
    if (step(machine, (struct umt_policy_event){UMT_ON_LAUNCH, .launch = &described})) {
        machine->quiet_points++;
        finish_launches(machine, 0);
        step(machine, (struct umt_policy_event){.type = UMT_ON_QUIET});
    }
    double time = 0;
    for (size_t i = 0; i < count; i++) {
        double on_host = 0;
        for (unsigned block = 0; block < machine->used_blocks; block++)
            on_host += machine->is_on_host[accesses[i].array][block] / (double)machine->used_blocks;
        time += accesses[i].crossings * (on_host + (1 - on_host) / 50);
    }
    time = fmax(time, compute);
    machine->time += time;
    umt_vec_push(&machine->queue,
                 (struct umt_policy_event){UMT_ON_TIME, .measurement = machine->measurement,
                                           .seconds = time * CROSSING_SECONDS + 8e-6});
    finish_launches(machine, machine->queue_length);
}

/* Leaves the time and the moves of the last pass alone. */
static void run_chain(struct machine *machine, unsigned passes, double crossings, double compute)
{
    for (unsigned pass = 0; pass < passes; pass++) {
        machine->time = machine->moved = machine->quiet_points = 0;
        for (unsigned layer = 0; layer < 32; layer++)
            launch(machine, 1, compute, &(struct access){layer, crossings, WHOLE}, 1);
    }
}

static void a_loop_keeps_a_share_resident_and_streams_the_rest(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 32, 16, NULL);
    run_chain(machine, 6, 16, 0);
    assert_in_range(machine->moved, 16, 18);
    assert_true(machine->time < 32 * 16 / 50.0 + 19);
    stop(machine);
}

static void what_is_read_once_is_read_in_place(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 32, 16, NULL);
    run_chain(machine, 2, 1, 0);
    assert_int_equal(machine->quiet_points, 0);
    assert_true(machine->time < 16.5);
    stop(machine);
}

static void a_long_kernel_that_reads_once_is_found_out(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 32, 16, NULL);
    run_chain(machine, 20, 1, 0.5);
    assert_true(machine->time < 1.1 * (16 + 16 * 0.5));
    stop(machine);
}

static void sparse_use_moves_nothing(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 32, 16, NULL);
    run_chain(machine, 1, 0.01, 0);
    assert_true(machine->moved == 0);
    stop(machine);
}

static void a_launch_larger_than_the_budget_keeps_its_hottest_arrays(void **state)
{
    (void)state;
    for (unsigned hot = 0; hot < 6; hot++) {
        struct machine *machine = start(UMT_BACKEND_MOVING, 6, 3, NULL);
        struct access accesses[6];
        for (unsigned i = 0; i < 6; i++)
            accesses[i] = (struct access){i, i == hot ? 20 : 1, WHOLE};
        for (unsigned round = 0; round < 30; round++)
            launch(machine, 1, 0, accesses, 6);
        assert_int_equal(machine->host_bytes[hot], 0);
        assert_true(machine->moved < 8);
        assert_true(machine->time < 30 * 3.5 + 80);
        stop(machine);
    }
}

/* Returns the time of the last launch. */
static double sweep_all(struct machine *machine, const double crossings[6], unsigned rounds)
{
    struct access accesses[6];
    for (unsigned i = 0; i < 6; i++)
        accesses[i] = (struct access){i, crossings[i], WHOLE};
    while (rounds--) {
        machine->time = 0;
        launch(machine, 1, 0, accesses, 6);
    }
    return machine->time;
}

static void the_fronts_of_arrays_stay_if_only_they_are_used(void **state)
{
    (void)state;
    const double crossings[] = {1, 1, 1, 1, 1, 1};
    for (unsigned used = BLOCKS / 8; used <= BLOCKS / 2; used += BLOCKS / 8)
        for (size_t queue_length = 0; queue_length < 8; queue_length++) {
            struct machine *machine = start(UMT_BACKEND_MOVING, 6, 3, NULL);
            machine->used_blocks = used;
            machine->queue_length = queue_length;
            assert_true(sweep_all(machine, crossings, 1) > 3);
            assert_true(sweep_all(machine, crossings, 30) < 0.5);
            stop(machine);
        }
}

static void a_hot_array_comes_in_whole_once_it_is_used_whole(void **state)
{
    (void)state;
    for (unsigned hot = 0; hot < 6; hot++) {
        double crossings[] = {3, 3, 3, 3, 3, 3};
        crossings[hot] = 40;
        struct machine *machine = start(UMT_BACKEND_MOVING, 6, 3, NULL);
        machine->used_blocks = BLOCKS / 2;
        assert_true(sweep_all(machine, crossings, 60) < 2.5);
        machine->used_blocks = BLOCKS;
        assert_true(sweep_all(machine, crossings, 100) < 1.2 * 10);
        stop(machine);
    }
}

static void two_arrays_that_trade_places_each_keep_a_half(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 2, 1, NULL);
    for (unsigned round = 0; round < 40; round++)
        launch(machine, 1, 0, (struct access[]){{round % 2, 1, WHOLE}, {1 - round % 2, 1, WHOLE}},
               2);
    assert_in_range(machine->host_bytes[0], ARRAY_BYTES / 3, ARRAY_BYTES / 2);
    assert_true(machine->moved <= 0.5);
    stop(machine);
}

static void memory_behind_hidden_pointers_is_found_and_idle_memory_gives_way(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 4, 2, NULL);
    const struct access accesses[] = {{2, 4, WHOLE}, {3, 20, HIDDEN}};
    for (unsigned round = 0; round < 64; round++)
        launch(machine, 1, 0, accesses, 2);
    assert_int_equal(machine->host_bytes[2] + machine->host_bytes[3], 0);
    stop(machine);
}

static void what_follows_an_open_range_comes_in_if_the_times_call_for_it(void **state)
{
    (void)state;
    for (unsigned is_open = 0; is_open < 2; is_open++) {
        struct machine *machine = start(UMT_BACKEND_MOVING, 4, 2, NULL);
        for (unsigned round = 0; round < 16; round++)
            launch(machine, 1, 0, &(struct access){3, 20, is_open ? OPEN_FRONT : ONLY_FRONT}, 1);
        uint64_t eighths = machine->host_bytes[3] / (ARRAY_BYTES / 8);
        assert_true(is_open ? eighths <= 1 : eighths == 7);
        stop(machine);
    }
}

static void a_program_without_pattern_does_not_thrash(void **state)
{
    (void)state;
    double times[2];
    for (unsigned moves = 0; moves < 2; moves++) {
        struct machine *machine =
            start(moves ? UMT_BACKEND_MOVING : UMT_BACKEND_PINNED, 32, 16, NULL);
        for (uint64_t i = 0; i < 3000; i++)
            launch(machine, 1, 0, &(struct access){umt_mix(i) % 32, 0.6, WHOLE}, 1);
        times[moves] = machine->time;
        stop(machine);
    }
    assert_true(times[1] < 1.1 * times[0]);
}

static void rules_and_holds_fix_a_range(void **state)
{
    (void)state;
    const char *const rules[] = {"first=host", "first=device", NULL};
    for (size_t i = 0; i < UMT_COUNT(rules); i++) {
        struct machine *machine = start(UMT_BACKEND_MOVING, 3, 1, rules[i]);
        if (!rules[i])
            step(machine, (struct umt_policy_event){UMT_ON_HOLD, 0, .bytes = ARRAY_BYTES});
        for (unsigned round = 0; round < 12; round++)
            launch(machine, 1, 0, &(struct access){i ? 2 : round % 3, 30, WHOLE}, 1);
        assert_int_equal(machine->host_bytes[0], i ? 0 : ARRAY_BYTES);
        stop(machine);
    }
}

static void a_plan_spares_the_first_launch_a_needless_move(void **state)
{
    (void)state;
    for (unsigned planned = 0; planned < 2; planned++) {
        struct machine *machine = start(UMT_BACKEND_MOVING, 9, 8, NULL);
        if (planned)
            umt_plan_add_reuse(&machine->plan, (struct umt_reuse_line){umt_strdup("other"),
                                                                       umt_strdup("kernel"), 0.1});
        launch(machine, 1, 0, &(struct access){8, 0.1, WHOLE}, 1);
        assert_true(machine->moved == !planned);
        stop(machine);
    }
}

static void a_thread_for_each_element_of_one_array_moves_it_only_if_it_proves_slow(void **state)
{
    (void)state;
    struct machine *machine = start(UMT_BACKEND_MOVING, 9, 8, NULL);
    machine->threads = ARRAY_BYTES / sizeof(float);
    for (unsigned round = 0; round < 2; round++) {
        launch(machine, 1, 0, &(struct access){8, 20, WHOLE}, 1);
        assert_true(machine->moved == round);
    }
    stop(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_keeps_a_share_resident_and_streams_the_rest),
        cmocka_unit_test(what_is_read_once_is_read_in_place),
        cmocka_unit_test(a_long_kernel_that_reads_once_is_found_out),
        cmocka_unit_test(sparse_use_moves_nothing),
        cmocka_unit_test(a_launch_larger_than_the_budget_keeps_its_hottest_arrays),
        cmocka_unit_test(the_fronts_of_arrays_stay_if_only_they_are_used),
        cmocka_unit_test(a_hot_array_comes_in_whole_once_it_is_used_whole),
        cmocka_unit_test(two_arrays_that_trade_places_each_keep_a_half),
        cmocka_unit_test(memory_behind_hidden_pointers_is_found_and_idle_memory_gives_way),
        cmocka_unit_test(what_follows_an_open_range_comes_in_if_the_times_call_for_it),
        cmocka_unit_test(a_program_without_pattern_does_not_thrash),
        cmocka_unit_test(rules_and_holds_fix_a_range),
        cmocka_unit_test(a_plan_spares_the_first_launch_a_needless_move),
        cmocka_unit_test(a_thread_for_each_element_of_one_array_moves_it_only_if_it_proves_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
