/*
 * A Windows program with every kind of prologue and epilogue that a compiler will make. It imports
 * nothing and needs no relocation, so tests/support/pe_program.c can run it without Wine.
 */
#define APART __attribute__((noinline))

void hand_written(void); /* codes.s */
void start(void (*call_unix)(void));

static volatile int sink;
static volatile double real;
static int (*volatile pointer)(int);
int _fltused; // NOLINT: MSVC's linker wants it

static APART int leaf(int x)
{
    for (int i = 0; i < x; i++)
        sink += i;
    return sink;
}

static APART int other_leaf(int x)
{
    return sink * x;
}

static APART int many_registers(int x)
{
    int a = leaf(x), b = leaf(1), c = leaf(2), d = leaf(0), e = leaf(1), f = leaf(2), g = leaf(0);
    return leaf(1) * a + sink * b + sink * c + sink * d + sink * e + sink * f + sink * g + x;
}

static APART int saves_xmm(int x)
{
    double a = real, b = real;
    leaf(x);
    real = a * b + real;
    return sink;
}

static APART int medium_frame(int x)
{
    volatile char buffer[1000];
    buffer[x] = 1;
    return leaf(x) + buffer[x];
}

static APART int large_frame(int x)
{
    volatile char buffer[9000];
    buffer[x] = 1;
    return leaf(x) + buffer[x];
}

static APART int aligned_frame(int x)
{
    volatile _Alignas(64) char buffer[64];
    buffer[x] = 1;
    return many_registers(x) + buffer[x];
}

static APART int variable_frame(int x)
{
    volatile char *buffer = __builtin_alloca((unsigned)x * 100 + 1);
    buffer[0] = 1;
    return saves_xmm(x) + aligned_frame(x) + buffer[0];
}

static APART int tail_call(int x)
{
    return medium_frame((leaf(x) + x) & 1);
}

static APART int tail_call_through_pointer(int x)
{
    return pointer((leaf(x) + x) & 1);
}

static APART int switches(int x)
{
    switch (x) {
    case 0:
        return leaf(1) + 1;
    case 1:
        return other_leaf(2) * 3;
    case 2:
        return pointer(1) - 7;
    case 3:
        return tail_call(1) ^ 5;
    case 4:
        return saves_xmm(1) / 3;
    default:
        return 0;
    }
}

static APART __attribute__((cold)) void complain(void)
{
    sink = leaf(1) + 1;
}

static APART int has_cold_part(int x)
{
    int result = leaf(x);
    if (x == 1) {
        complain();
        result += many_registers(x);
        complain();
    }
    return result + leaf(x);
}

static APART int recurses(int x) // NOLINT(misc-no-recursion)
{
    return x ? recurses(x - 1) * sink + recurses(0) : sink;
}

void start(void (*call_unix)(void))
{
    call_unix();
    for (volatile int i = 0; i < 6; i++) {
        pointer = i % 2 ? other_leaf : medium_frame;
        sink = switches(i);
    }
    for (volatile int i = 0; i < 2; i++)
        sink = variable_frame(i) + large_frame(i) + tail_call_through_pointer(i) +
               has_cold_part(i) + recurses(i + 1);
    hand_written();
    sink = 0;
}
