# What only MSVC or an assembler writes. The tables are spelled out, because GNU as has no
# directive for a chained entry.
	.intel_syntax noprefix
	.set REG_RBX, 3
	.set REG_RBP, 5
	.set REG_RSI, 6
	.set REG_R13, 13

# A function from \name to \name\()_end, and the head of its unwind information.
.macro entry name, version=1, flags=0, prologue=0, slots=0, frame=0
	.section .pdata, "dr"
	.rva \name, \name\()_end, \name\()_info
	.section .xdata, "dr"
	.balign 4
\name\()_info:
	.byte \version | \flags << 3, \prologue, \slots, \frame
.endm

.macro code done_at, operation, detail=0
	.byte \done_at, \operation | \detail << 4
.endm

	.text
	.globl hand_written
hand_written:
	push rbp
	sub rsp, 0x20
	lea rbp, [rsp + 0x20]
	sub rsp, 0x40			# as alloca() does, so that the callees must restore rbp
	call home_space
	call chained
	call far_frame
	call second_version
	call interrupts
	nop
	mov rsp, rbp
	pop rbp
	ret
hand_written_end:
	entry hand_written, prologue=10, slots=3, frame=REG_RBP|2<<4
	code 10, 3
	code 5, 2, 3
	code 1, 0, REG_RBP

# It saves a register in the caller's frame before it has one of its own.
	.text
home_space:
	mov [rsp + 8], rbp
	push rsi
	sub rsp, 0x20
	xor ebp, ebp
	call leaf
	mov rbp, [rsp + 0x30]
	add rsp, 0x20
	pop rsi
	rep ret
home_space_end:
	entry home_space, prologue=10, slots=4
	code 10, 4, REG_RBP
	.short 6
	code 10, 2, 3
	code 6, 0, REG_RSI

# Four parts. Two save a register late, and the last only points at the first one's entry.
	.text
chained:
	push rbx
	sub rsp, 0x30
	jmp second_part
chained_end:
second_part:
	mov [rsp + 0x20], rbp
	xor ebp, ebp
	call leaf
	jmp third_part
second_part_end:
third_part:
	mov [rsp + 0x28], rsi
	call leaf
	mov rbp, [rsp + 0x20]
	jmp last_part
third_part_end:
last_part:
	call leaf
	nop
	add rsp, 0x30
	pop rbx
	jmp leaf
last_part_end:
	entry chained, prologue=5, slots=2
	code 5, 2, 5
	code 1, 0, REG_RBX
	entry second_part, flags=4, prologue=5, slots=2
	code 5, 4, REG_RBP
	.short 4
chained_entry:
	.rva chained, chained_end, chained_info
	entry third_part, flags=4, prologue=5, slots=3
	code 5, 5, REG_RSI
	.long 0x28
	.short 0
	.rva second_part, second_part_end, second_part_info
	.section .pdata, "dr"
	.rva last_part, last_part_end, chained_entry + 1

# The long form of each code, and another frame register.
	.text
far_frame:
	push r13
	sub rsp, 0x80020
	lea r13, [rsp + 0x10]
	mov [rsp + 0x80010], rbp
	movaps [rsp + 0x80000], xmm6
	sub rsp, 0x40
	xor ebp, ebp
	call leaf
	mov rbp, [r13 + 0x80000]
	lea rsp, [r13 + 0x80010]
	pop r13
	ret 0
far_frame_end:
	entry far_frame, prologue=30, slots=11, frame=REG_R13|1<<4
	code 30, 9, 6
	.long 0x80000
	code 22, 5, REG_RBP
	.long 0x80010
	code 14, 3
	code 9, 1, 1
	.long 0x80020
	code 2, 0, REG_R13

	.text
second_version:
	push rbp
	sub rsp, 0x20
	xor ebp, ebp
	call leaf
	lea rax, [rip + leaf]
	add rsp, 0x20
	pop rbp
	.byte 0x48, 0xff, 0xe0		# rex.W jmp rax
second_version_end:
	entry second_version, version=2, prologue=5, slots=4
	code 4, 6, 1
	code 0, 6
	code 5, 2, 3
	code 1, 0, REG_RBP

# It pushes what an interrupt with an error code would, below its own frame. The handler is entered
# by a jump, and counts as called from `resume`.
	.text
interrupts:
	push rbp
	mov rbp, rsp
	lea rax, [rip + resume]
	push 0
	push rbp
	push 0
	push 0
	push rax
	push 0
	.byte 0x2e			# a needless prefix, by which the test knows this jump
	jmp handler
resume:
	mov rsp, rbp
	pop rbp
	ret
interrupts_end:
	entry interrupts, prologue=4, slots=2, frame=REG_RBP
	code 4, 3
	code 1, 0, REG_RBP

	.text
handler:
	sub rsp, 0x20
	call leaf
	nop
	jmp resume
handler_end:
	entry handler, prologue=4, slots=2
	code 4, 2, 3
	code 0, 10, 1

	.text
leaf:
	nop
	ret

# The compilers' helper for large frames. The stack is all there, so this has nothing to touch.
	.globl __chkstk, ___chkstk_ms
__chkstk:
___chkstk_ms:
	ret
