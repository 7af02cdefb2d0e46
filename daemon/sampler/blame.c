#include "daemon/sampler/blame.h"

/* The samples that run through one path, each aligned at a function that they share. */
struct path {
    const struct sample *samples;
    size_t count;
    uint64_t total_ns;
    int anchor[MAX_SAMPLES]; /* that function's index in each sample; -1 for one off the path */
    int inner, outer;        /* the path's ends, relative to the anchor */
};

typedef bool same_fn(const struct path *path, size_t a, size_t b, int level);

/* NULL if the sample is off the path, or its stack ends before that level. */
static const struct stack_frame *frame_at(const struct path *path, size_t sample, int level)
{
    const struct stack *stack = &path->samples[sample].stack;
    int index = path->anchor[sample] + level;
    if (path->anchor[sample] < 0 || index < 0 || (size_t)index >= stack->count)
        return NULL;
    return &stack->frames[index];
}

static bool is_same_function(const struct stack_frame *a, const struct stack_frame *b)
{
    return a->module == b->module && a->function == b->function;
}

static bool same_function(const struct path *path, size_t a, size_t b, int level)
{
    return is_same_function(frame_at(path, a, level), frame_at(path, b, level));
}

static bool same_address(const struct path *path, size_t a, size_t b, int level)
{
    return frame_at(path, a, level)->address == frame_at(path, b, level)->address;
}

static bool same_holder(const struct path *path, size_t a, size_t b, int level)
{
    (void)level;
    return path->samples[a].holder == path->samples[b].holder;
}

static bool same_file(const struct path *path, size_t a, size_t b, int level)
{
    (void)level;
    return path->samples[a].file == path->samples[b].file;
}

struct vote {
    size_t winner; /* a sample of the heaviest group */
    uint64_t weight_ns;
    uint64_t turnout_ns;
};

/* Groups the samples that reach `level`. */
static struct vote vote(const struct path *path, int level, same_fn *same)
{
    struct vote best = {0};
    bool counted[MAX_SAMPLES] = {0};
    for (size_t a = 0; a < path->count; a++) {
        if (counted[a] || !frame_at(path, a, level))
            continue;
        uint64_t weight_ns = 0;
        for (size_t b = a; b < path->count; b++) {
            if (frame_at(path, b, level) && same(path, a, b, level)) {
                counted[b] = true;
                weight_ns += path->samples[b].weight_ns;
            }
        }
        best.turnout_ns += weight_ns;
        if (weight_ns > best.weight_ns)
            best = (struct vote){a, weight_ns, best.turnout_ns};
    }
    return best;
}

/* Takes the path on to `level` if a majority agrees on the function there. */
static bool extend(struct path *path, int level)
{
    struct vote result = vote(path, level, same_function);
    if (result.weight_ns <= path->total_ns / 2)
        return false;
    for (size_t i = 0; i < path->count; i++)
        if (!frame_at(path, i, level) || !same_function(path, i, result.winner, level))
            path->anchor[i] = -1;
    return true;
}

/* Grows the path that runs through `root`: inwards first, since that names the culprit. */
static bool grow_from(struct path *path, const struct stack_frame *root)
{
    for (size_t i = 0; i < path->count; i++) {
        const struct stack *stack = &path->samples[i].stack;
        int index = (int)stack->count - 1;
        while (index >= 0 && !is_same_function(&stack->frames[index], root))
            index--;
        path->anchor[i] = index;
    }
    if (!extend(path, 0))
        return false;
    for (path->inner = 0; extend(path, path->inner - 1);)
        path->inner--;
    for (path->outer = 0; extend(path, path->outer + 1);)
        path->outer++;
    return true;
}

/* How many frames the path leaves unexplained at the inner end of its samples, at the least. */
static int frames_within(const struct path *path)
{
    int least = STACK_MAX_FRAMES;
    for (size_t i = 0; i < path->count; i++)
        if (path->anchor[i] >= 0 && path->anchor[i] + path->inner < least)
            least = path->anchor[i] + path->inner;
    return least;
}

static bool reaches_game(const struct path *path)
{
    size_t sample = vote(path, 0, same_function).winner;
    for (int level = path->inner; level <= path->outer; level++)
        if (frame_at(path, sample, level)->module && frame_at(path, sample, level)->module->of_game)
            return true;
    return false;
}

/* A library's function can have a majority of its own, when several callers share it. */
static bool is_better(const struct path *path, const struct path *best)
{
    if (reaches_game(path) != reaches_game(best))
        return reaches_game(path);
    int within = frames_within(path), best_within = frames_within(best);
    return within != best_within ? within < best_within
                                 : path->outer - path->inner > best->outer - best->inner;
}

static const struct stack_frame *outermost(const struct sample *sample)
{
    return sample->stack.count ? &sample->stack.frames[sample->stack.count - 1] : NULL;
}

static bool is_new_root(const struct sample *samples, size_t index)
{
    const struct stack_frame *root = outermost(&samples[index]);
    for (size_t i = 0; root && i < index; i++)
        if (outermost(&samples[i]) && is_same_function(outermost(&samples[i]), root))
            return false;
    return root;
}

static const struct sample *majority(const struct path *path, same_fn *same)
{
    static const struct sample none;
    struct vote result = vote(path, 0, same);
    return result.weight_ns > result.turnout_ns / 2 ? &path->samples[result.winner] : &none;
}

void blame_samples(const struct sample *samples, size_t count, uint64_t total_ns, struct blame *out)
{
    /* Whole stacks share one root. Each place where a stack was cut short is another. */
    struct path path = {.samples = samples, .count = count, .total_ns = total_ns}, best = {0};
    for (size_t i = 0; i < count; i++)
        if (is_new_root(samples, i) && grow_from(&path, outermost(&samples[i])) &&
            (!best.count || is_better(&path, &best)))
            best = path;

    *out = (struct blame){0};
    if (!best.count)
        return;
    for (int level = best.inner; level <= best.outer; level++)
        out->stack.frames[out->stack.count++] =
            *frame_at(&best, vote(&best, level, same_address).winner, level);
    out->holder = majority(&best, same_holder)->holder;
    out->file = majority(&best, same_file)->file;
}
