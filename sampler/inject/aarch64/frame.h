/* For the assembly: places in the frame that rt_sigreturn takes. cpu.c checks them. */
#pragma once

#define FRAME_SIGNAL_STACK 144
#define FRAME_X0 312
#define FRAME_SP_AND_PC 560
#define FRAME_PSTATE 576
#define FRAME_FPSR 600
#define FRAME_V0 608
