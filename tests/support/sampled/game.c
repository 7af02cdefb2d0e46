#include "tests/support/sampled/sample.h"

#ifdef CHANGED
/* An unrelated change, which moves all code and changes what is inlined. */
NOT_INLINED int added_later(int count)
{
    return printf("added %d %s\n", count, "?");
}
#define STEP NOT_INLINED
#else
#define STEP INLINED
#endif

static STEP void decode_texture(void)
{
    SAMPLE("decode");
}

static NOT_INLINED void load_level(int number)
{
    if (number > 0)
        decode_texture();
    BARRIER();
}

static NOT_INLINED void find_path(int depth)
{
    if (depth > 0)
        find_path(depth - 1);
    else
        SAMPLE("path");
    BARRIER();
}

static NOT_INLINED void compress_save(void)
{
    SAMPLE("holder");
}

static NOT_INLINED void take_lock(void)
{
    SAMPLE("lock");
}

static NOT_INLINED void update(int argc)
{
    load_level(1);
    find_path(argc);
    find_path(argc + 4);
    take_lock();
    BARRIER();
}

int main(int argc, char **argv)
{
    (void)argv;
    update(argc);
    compress_save();
    return 0;
}
