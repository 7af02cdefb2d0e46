/* The arithmetic of GPU timestamps, for the timer pool and the layer. */
#ifndef CLIENT_VULKAN_TICKS_H
#define CLIENT_VULKAN_TICKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#include "proto/session.h"

struct tick_rate {
    uint64_t mask; /* of the valid bits */
    double period_ns;
};

/* One moment, on the GPU's counter and on a clock in nanoseconds. */
struct tick_anchor {
    uint64_t ticks;
    uint64_t ns;
};

struct tick_span {
    uint64_t begin_ns;
    uint64_t end_ns;
};

/* To compare the timestamps of several queues, pass the smallest of their `valid_bits`. */
static inline struct tick_rate tick_rate_of(uint32_t valid_bits, float period_ns)
{
    uint64_t mask = valid_bits >= 64 ? UINT64_MAX : (UINT64_C(1) << valid_bits) - 1;
    return (struct tick_rate){mask, period_ns};
}

/* False if `to` lies before `from`, or over an hour after it. The counter may wrap in between. */
static inline bool ticks_elapsed(struct tick_rate rate, uint64_t from, uint64_t to, uint64_t *ns)
{
    uint64_t ticks = (to - from) & rate.mask;
    if (ticks > rate.mask / 2)
        return false;
    double rounded_ns = (double)ticks * rate.period_ns + 0.5;
    if (rounded_ns > (double)PROTO_MAX_TIME_NS)
        return false;
    *ns = (uint64_t)rounded_ns;
    return true;
}

/* How far from an anchor a timestamp can be before a wrap makes it ambiguous. */
static inline uint64_t ticks_range_ns(struct tick_rate rate)
{
    double half_range_ns = (double)(rate.mask >> 1) * rate.period_ns;
    return half_range_ns < (double)PROTO_MAX_TIME_NS ? (uint64_t)half_range_ns : PROTO_MAX_TIME_NS;
}

/* Converts a timestamp before or after the anchor to the anchor's clock. False if out of range. */
static inline bool ticks_to_ns(struct tick_rate rate, struct tick_anchor anchor, uint64_t ticks,
                               uint64_t *ns)
{
    uint64_t distance_ns;
    if (ticks_elapsed(rate, anchor.ticks, ticks, &distance_ns))
        *ns = anchor.ns + distance_ns;
    else if (ticks_elapsed(rate, ticks, anchor.ticks, &distance_ns) && distance_ns <= anchor.ns)
        *ns = anchor.ns - distance_ns;
    else
        return false;
    return true;
}

/* The length of the spans' union. Insertion sort: they are nearly sorted, and qsort allocates. */
static inline uint64_t tick_spans_union_ns(struct tick_span *spans, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t j = i; j > 0 && spans[j].begin_ns < spans[j - 1].begin_ns; j--) {
            struct tick_span later = spans[j - 1];
            spans[j - 1] = spans[j];
            spans[j] = later;
        }
    }
    uint64_t busy_ns = 0, covered_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].begin_ns > covered_ns)
            covered_ns = spans[i].begin_ns;
        if (spans[i].end_ns > covered_ns) {
            busy_ns += spans[i].end_ns - covered_ns;
            covered_ns = spans[i].end_ns;
        }
    }
    return busy_ns;
}

/* Whether ticks_calibrate may be used on this device. */
static inline bool ticks_can_calibrate(PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list,
                                       VkPhysicalDevice physical_device)
{
    VkTimeDomainEXT domains[16];
    uint32_t count = sizeof domains / sizeof *domains;
    if (!list || list(physical_device, &count, domains) < 0)
        return false;
    bool gpu = false, cpu = false;
    for (uint32_t i = 0; i < count; i++) {
        gpu |= domains[i] == VK_TIME_DOMAIN_DEVICE_EXT;
        cpu |= domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    }
    return gpu && cpu;
}

/*
 * Anchors the GPU's counter to CLOCK_MONOTONIC; a system call on most drivers. False, with the
 * anchor unchanged, on failure or if the thread was preempted between the two readings.
 */
static inline bool ticks_calibrate(PFN_vkGetCalibratedTimestampsEXT get, VkDevice device,
                                   struct tick_anchor *anchor)
{
    const VkCalibratedTimestampInfoEXT domains[] = {
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT},
    };
    const uint64_t max_deviation_ns = 1000000;
    uint64_t now[2], deviation_ns;
    if (get(device, 2, domains, now, &deviation_ns) != VK_SUCCESS ||
        deviation_ns > max_deviation_ns)
        return false;
    *anchor = (struct tick_anchor){now[0], now[1]};
    return true;
}

#endif
