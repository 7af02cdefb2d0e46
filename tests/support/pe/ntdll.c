/*
 * Stands in for Wine's ntdll.so. As in Wine 9, the dispatcher's unwind tables do not lead back to
 * the Windows caller once it is on the Unix stack.
 */
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define STACK_BYTES (1024 * 1024)
#define FRAME_BYTES 1024

static _Alignas(64) char unix_stack[STACK_BYTES];
HIDDEN char *const syscall_frame = unix_stack + STACK_BYTES - FRAME_BYTES;
HIDDEN void serve(void);

static volatile int sink;

static __attribute__((noinline)) void work(void)
{
    volatile int buffer[75];
    buffer[sink] = 1;
    sink = buffer[0];
}

void serve(void)
{
    work();
    sink = 0;
}

#if defined(__x86_64__)
__asm__(".text\n"
        ".globl dispatcher\n"
        "dispatcher:\n"
        ".cfi_startproc\n"
        "movq syscall_frame(%rip), %rcx\n"
        "popq 0x70(%rcx)\n"
        ".cfi_def_cfa_offset 64\n"
        "movq %rbx, 0x08(%rcx)\n"
        "movq %rsi, 0x20(%rcx)\n"
        "movq %rdi, 0x28(%rcx)\n"
        "movw %cs, 0x78(%rcx)\n"
        "movw %ss, 0x90(%rcx)\n"
        "movq %rbp, 0x98(%rcx)\n"
        "movq %rsp, 0x88(%rcx)\n"
        "movq %rcx, %rsp\n"
        "call serve\n"
        "movq %rsp, %rcx\n"
        "movq 0x20(%rcx), %rsi\n"
        "movq 0x28(%rcx), %rdi\n"
        "movq 0x88(%rcx), %rsp\n"
        "jmp *0x70(%rcx)\n"
        ".cfi_endproc\n");
#endif
