/* SPDX-License-Identifier: MIT */
/* The thunks of the bench and the recorder. */
#include "thunk_macros_x86.S"

#define FRAME_BENCH 48

	.text

/* SI points to the struct pmcpin_bench_frame. A bench begins with its struct vectors. */
	begin_thunk pmcpin_bench_thunk
	push_registers
	mov	FRAME_BENCH(R(si)), R(bx)
	mov	R(si), R(di)
	call_and_pop pmcpin_bench_turn
	end_thunk pmcpin_bench_thunk

/* AX points to a recorder's thunk, which its struct vectors follows. DX is 1 at a sample's end. */
	begin_thunk pmcpin_recorder_thunk
	push_registers
	lea	WORD(R(ax)), R(bx)
	mov	R(ax), R(di)
	mov	R(dx), R(si)
	call_and_pop pmcpin_read_into_row
	end_thunk pmcpin_recorder_thunk

	begin_thunk pmcpin_empty_thunk
	end_thunk pmcpin_empty_thunk
