#include "daemon/unwind/cfi.h"

#include <dwarf.h>

#define MAX_DEPTH 8

/* The stack machine of DWARF expressions, with the operations that compilers use for unwinding. */
struct machine {
    struct snapshot *snapshot;
    const struct registers *registers;
    const uint64_t *cfa; /* the canonical frame address; NULL while that is being computed */
    size_t depth;
    uint64_t stack[MAX_DEPTH];
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        return false;
    bool narrow = machine->snapshot->architecture->word_bytes == sizeof(uint32_t);
    machine->stack[machine->depth++] = narrow ? (uint32_t)value : value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (!machine->depth)
        return false;
    *value = machine->stack[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value;
    return register_get(machine->registers, number, &value) && push(machine, value + offset);
}

static bool run_binary(struct machine *machine, uint8_t operation)
{
    uint64_t left, right;
    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_shl:
        return right < 64 && push(machine, left << right);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool run(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t top;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, op->atom - (unsigned)DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, op->atom - (unsigned)DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_call_frame_cfa:
        return machine->cfa && push(machine, *machine->cfa);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + op->number);
    case DW_OP_deref:
        return pop(machine, &top) && snapshot_read(machine->snapshot, top, &top) &&
               push(machine, top);
    case DW_OP_drop:
        return pop(machine, &top);
    default:
        return run_binary(machine, op->atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
    machine->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!run(machine, &ops[i]))
            return false;
    return pop(machine, value);
}

/* Finds the value that a register had in the caller. */
static bool restore(struct machine *machine, Dwarf_Frame *rules, unsigned number, uint64_t *value)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, (int)number, storage, &ops, &count) != 0)
        return false;
    if (!count) {
        /* NULL means "unchanged". libdw 0.188 calls an unchanged rbx undefined instead. */
        bool callee_saved = machine->snapshot->architecture->callee_saved >> number & 1;
        return (!ops || callee_saved) && register_get(machine->registers, number, value);
    }
    if (ops[0].atom == DW_OP_regx)
        return register_get(machine->registers, ops[0].number, value);
    if (ops[count - 1].atom == DW_OP_stack_value)
        return evaluate(machine, ops, count - 1, value);
    return evaluate(machine, ops, count, value) && snapshot_read(machine->snapshot, *value, value);
}

bool cfi_step(Dwarf_Frame *rules, struct snapshot *snapshot, struct cursor *cursor)
{
    const struct architecture *architecture = snapshot->architecture;
    struct machine machine = {.snapshot = snapshot, .registers = &cursor->registers};
    struct cursor caller = {0};
    int return_register = dwarf_frame_info(rules, NULL, NULL, &caller.interrupted);
    Dwarf_Op *ops;
    size_t count;
    uint64_t cfa, value;
    if (return_register < 0 || return_register >= MAX_REGISTERS ||
        dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(&machine, ops, count, &cfa))
        return false;
    machine.cfa = &cfa;

    /* A call keeps only the callee-saved registers, but a signal keeps all. */
    for (unsigned number = 0; number < architecture->pc; number++)
        if ((caller.interrupted || architecture->callee_saved >> number & 1) &&
            restore(&machine, rules, number, &value))
            register_set(&caller.registers, number, value);
    if (!restore(&machine, rules, (unsigned)return_register, &value))
        return false;
    register_set(&caller.registers, architecture->pc, value & architecture->address_mask);
    register_set(&caller.registers, architecture->sp, cfa);

    /* Callers lie higher on the stack. Only a leaf that was interrupted may take no room. */
    if (!caller.interrupted &&
        cfa < cursor->registers.values[architecture->sp] + !cursor->interrupted)
        return false;
    *cursor = caller;
    return true;
}
