#include "daemon/probes/gpu/passes.h"

#include <math.h>

void gpu_passes_add(struct gpu_passes *costs, const struct proto_gpu_pass *passes, size_t count)
{
    costs->frames++;
    for (const struct proto_gpu_pass *pass = passes; pass < passes + count; pass++) {
        if (pass->name >= PROTO_GPU_NAMES || pass->ns > PROTO_MAX_TIME_NS)
            continue;
        struct gpu_pass_cost *cost = &costs->by_name[pass->name];
        if (cost->last_frame != costs->frames) {
            cost->name = pass->name;
            cost->frames++;
            cost->last_frame = costs->frames;
            cost->frame_ns = 0;
        }
        cost->frame_ns += pass->ns;
        cost->max_ns = max_u64(cost->max_ns, cost->frame_ns);
        cost->sum_ns += (double)pass->ns;
        if (isfinite(pass->overdraw) && pass->overdraw >= 0) {
            cost->counted++;
            cost->overdraw_sum += pass->overdraw;
        }
    }
}

size_t gpu_passes_costliest(const struct gpu_passes *costs,
                            struct gpu_pass_cost out[GPU_PASSES_REPORTED])
{
    size_t count = 0;
    for (size_t name = 0; name < PROTO_GPU_NAMES; name++) {
        const struct gpu_pass_cost *cost = &costs->by_name[name];
        size_t place = count;
        while (place > 0 && cost->sum_ns > out[place - 1].sum_ns)
            place--;
        if (!cost->frames || place == GPU_PASSES_REPORTED)
            continue;
        count += count < GPU_PASSES_REPORTED;
        memmove(&out[place + 1], &out[place], (count - 1 - place) * sizeof *out);
        out[place] = *cost;
    }
    return count;
}

cJSON *gpu_pass_json(const struct gpu_pass_cost *cost, const char *name)
{
    cJSON *pass = cJSON_CreateObject();
    json_add_text(pass, "name", name);
    json_add_float(pass, "mean_time", cost->sum_ns / cost->frames / NS_PER_MS);
    json_add_ms(pass, "max_time", cost->max_ns);
    if (cost->counted)
        json_add_float(pass, "overdraw", cost->overdraw_sum / cost->counted);
    return pass;
}
